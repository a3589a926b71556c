/*
 * Watches on a program's own memory, served by mpitrace --check-buffers. Without it, every call
 * here does nothing and returns 0. Include mpitrace.h, not this file.
 */
#ifndef MPITRACE_WATCH_H
#define MPITRACE_WATCH_H

#include <signal.h>
#include <stdio.h>
#include <string.h>

/* Accesses; a watch takes either or both. */
#define MPITRACE_READ 1
#define MPITRACE_WRITE 2

/* How much of a watch's range is covered. */
#define MPITRACE_NOT_WATCHED 0
#define MPITRACE_PARTLY_WATCHED 1
#define MPITRACE_FULLY_WATCHED 2

/* Runs in the accessing thread just after the access, as a signal handler does. */
typedef void mpitrace_watch_callback(const void *word, int access, void *argument);

struct mpitrace_watch_info {
    const void *address;
    size_t bytes;
    size_t watched_bytes; /* from the address on */
    unsigned long hits;
    mpitrace_watch_callback *callback;
    void *argument;
    int accesses;
};

/* What follows, up to mpitrace_is_watching, is between this file and the tracer. */

/* These numbers are stored in programs, so they never change. */
#define MPITRACE_ASK_PRESENCE 1
#define MPITRACE_ASK_WATCH 2
#define MPITRACE_ASK_UPDATE 3
#define MPITRACE_ASK_FIND 4
#define MPITRACE_ASK_UNWATCH 5
#define MPITRACE_ASK_UNWATCH_ALL 6
#define MPITRACE_ASK_STACK 7    /* text goes to the address, which has room for so many bytes */
#define MPITRACE_ASK_CALLBACK 8 /* the next that is due in this thread */

/* Ignored by default, so it cannot end a program that has no handler for it. */
#define MPITRACE_WATCH_SIGNAL SIGURG
#define MPITRACE_STACK_TEXT_BYTES 8192

struct mpitrace_question {
    int ask, answer;
    struct mpitrace_watch_info watch;
};

MPITRACE_INLINE int mpitrace_ask(struct mpitrace_question *question, int ask, const void *address,
                                 size_t bytes, int accesses, mpitrace_watch_callback *callback,
                                 void *argument)
{
    int (*ask_agent)(struct mpitrace_question *);

    memset(question, 0, sizeof(*question));
    question->ask = ask;
    question->watch.address = address;
    question->watch.bytes = bytes;
    question->watch.accesses = accesses;
    question->watch.callback = callback;
    question->watch.argument = argument;
    MPITRACE_FIND_AGENT(ask_agent, MPITRACE_AGENT_ASK);
    if (!ask_agent || !ask_agent(question))
        MPITRACE_MARK(MPITRACE_OP_WATCH, question, 0, 0, 0);
    return question->answer;
}

MPITRACE_INLINE int mpitrace_tell(int ask, const void *address, size_t bytes, int accesses)
{
    struct mpitrace_question question;

    return mpitrace_ask(&question, ask, address, bytes, accesses, NULL, NULL);
}

/* Whether mpitrace --check-buffers is tracing this process. */
MPITRACE_INLINE int mpitrace_is_watching(void)
{
    return mpitrace_tell(MPITRACE_ASK_PRESENCE, NULL, 0, 0);
}

/*
 * Reports the program's accesses to the range, and returns how much of it is watched. A watch that
 * starts at the same address is replaced; one that would overlap another is refused.
 * Accesses within MPI calls are not reported. Under attach, only 32 aligned bytes are watched in
 * all, from the start of the oldest watches.
 */
MPITRACE_INLINE int mpitrace_watch(const void *address, size_t bytes, int accesses)
{
    return mpitrace_tell(MPITRACE_ASK_WATCH, address, bytes, accesses);
}

/* Changes the length and accesses of the watch that starts at the address; returns as above. */
MPITRACE_INLINE int mpitrace_update_watch(const void *address, size_t bytes, int accesses)
{
    return mpitrace_tell(MPITRACE_ASK_UPDATE, address, bytes, accesses);
}

/* Whether a watch's range holds the address. If so, and info is not NULL, describes it. */
MPITRACE_INLINE int mpitrace_find_watch(const void *address, struct mpitrace_watch_info *info)
{
    struct mpitrace_question question;

    if (mpitrace_ask(&question, MPITRACE_ASK_FIND, address, 0, 0, NULL, NULL) && info)
        *info = question.watch;
    return question.answer;
}

/* Removes the watch that starts at the address, and returns whether there was one. */
MPITRACE_INLINE int mpitrace_unwatch(const void *address)
{
    return mpitrace_tell(MPITRACE_ASK_UNWATCH, address, 0, 0);
}

/* Returns how many there were. */
MPITRACE_INLINE int mpitrace_unwatch_all(void)
{
    return mpitrace_tell(MPITRACE_ASK_UNWATCH_ALL, NULL, 0, 0);
}

/* Writes the calling thread's stack, a frame to a line, and returns how many were written. */
MPITRACE_INLINE int mpitrace_print_stack(FILE *stream)
{
    char text[MPITRACE_STACK_TEXT_BYTES];
    int frames;

    text[0] = '\0';
    frames = mpitrace_tell(MPITRACE_ASK_STACK, text, sizeof(text), 0);
    return frames && fputs(text, stream) >= 0 ? frames : 0;
}

/* The same, appending to a file. */
MPITRACE_INLINE int mpitrace_print_stack_to_file(const char *path)
{
    FILE *stream = mpitrace_is_watching() ? fopen(path, "a") : NULL;
    int frames = stream ? mpitrace_print_stack(stream) : 0;

    return stream && fclose(stream) == 0 ? frames : 0;
}

/* A strict -std=c99 hides sigaction, unless _POSIX_C_SOURCE is defined. */
#if defined(SA_SIGINFO) && defined(SA_RESTART) && defined(__GNUC__)

MPITRACE_INLINE struct sigaction *mpitrace_earlier_action(void)
{
    static struct sigaction action;

    return &action;
}

static __inline__ void mpitrace_run_callbacks(int number, siginfo_t *info, void *context)
{
    const struct sigaction *earlier = mpitrace_earlier_action();
    struct mpitrace_question due;
    int was_ours = 0;

    while (mpitrace_ask(&due, MPITRACE_ASK_CALLBACK, NULL, 0, 0, NULL, NULL)) {
        if (due.watch.callback)
            due.watch.callback(due.watch.address, due.watch.accesses, due.watch.argument);
        was_ours = 1;
    }
    if (was_ours || earlier->sa_handler == SIG_DFL || earlier->sa_handler == SIG_IGN)
        return;
    if (earlier->sa_flags & SA_SIGINFO)
        earlier->sa_sigaction(number, info, context);
    else
        earlier->sa_handler(number);
}

/*
 * As mpitrace_watch, and calls back at each access. The callback's own accesses do not count. Under
 * the checker this installs a handler for SIGURG, which passes other such signals to the earlier.
 */
MPITRACE_INLINE int mpitrace_watch_with_callback(const void *address, size_t bytes, int accesses,
                                                 mpitrace_watch_callback *callback, void *argument)
{
    static int installed;
    struct mpitrace_question question;
    struct sigaction action;

    if (!mpitrace_is_watching())
        return MPITRACE_NOT_WATCHED;
    if (!__atomic_exchange_n(&installed, 1, __ATOMIC_SEQ_CST)) {
        memset(&action, 0, sizeof(action));
        action.sa_sigaction = mpitrace_run_callbacks;
        action.sa_flags = SA_SIGINFO | SA_RESTART;
        sigaction(MPITRACE_WATCH_SIGNAL, &action, mpitrace_earlier_action());
    }
    return mpitrace_ask(&question, MPITRACE_ASK_WATCH, address, bytes, accesses, callback,
                        argument);
}

#endif
#endif
