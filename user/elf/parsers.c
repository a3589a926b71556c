#include "elf/parsers.h"

#include <errno.h>

#include "base/clock.h"
#include "base/log.h"
#include "elf/parser_process.h"

#define MAX_RUNNING 16
#define IDLE_NS (10 * SECOND_NS)
#define PATROL_SECONDS 2

/*
 * The tracer waits for each answer, so slow ones are a debt of their parser, which shortens the
 * next wait. In the long run one parser's files can take a tenth of the tracer's time.
 */
#define FREE_NS (10 * MILLISECOND_NS)
#define SHORTEST_WAIT_NS (250 * MILLISECOND_NS)
#define REPAYMENT_FACTOR 10

/* Under the 5 s for which a held thread waits. */
static u64 patience_ns[TOPICS] = {[TOPIC_CODE] = 3 * SECOND_NS, [TOPIC_LINES] = 30 * SECOND_NS};

/* The device counts, since a file system that a user has made can name any owner. */
struct writers {
    dev_t device;
    uid_t user;
    gid_t group;
    mode_t rights;
};

struct parser {
    struct writers writers;
    struct parser_process process;
    u64 used_ns;
    u64 repaid_ns[TOPICS]; /* when its debt will be */
};

static GQueue parsers; /* the last used first */
static guint patrol_timer;

void parsers__be_impatient(void)
{
    patience_ns[TOPIC_LINES] = patience_ns[TOPIC_CODE];
}

void parsers__fit_patience(u64 hold_limit_ns)
{
    patience_ns[TOPIC_CODE] = hold_limit_ns / 5 * 3;
    patience_ns[TOPIC_LINES] = MAX(patience_ns[TOPIC_LINES], patience_ns[TOPIC_CODE]);
}

static struct writers writers_of(const struct stat *file)
{
    mode_t rights = file->st_mode & (S_IWGRP | S_IWOTH);

    return (struct writers){file->st_dev, file->st_uid, rights ? file->st_gid : 0, rights};
}

static bool are_same(struct writers a, struct writers b)
{
    return a.device == b.device && a.user == b.user && a.group == b.group && a.rights == b.rights;
}

bool parsers__is_shared(const struct stat *file, const struct stat *other)
{
    return are_same(writers_of(file), writers_of(other));
}

static struct parser *find_parser(const struct stat *file)
{
    for (GList *link = parsers.head; link; link = link->next)
        if (are_same(((struct parser *)link->data)->writers, writers_of(file)))
            return link->data;
    return NULL;
}

/* An idle parser is ended, which gives back all the memory of its tables. */
static gboolean patrol(gpointer unused G_GNUC_UNUSED)
{
    u64 now_ns = clock__now_ns();

    for (GList *link = parsers.head, *next; link; link = next) {
        struct parser *parser = link->data;

        next = link->next;
        if (now_ns < parser->used_ns + IDLE_NS)
            continue;
        parser_process__end(&parser->process);
        if (now_ns > MAX(parser->repaid_ns[TOPIC_CODE], parser->repaid_ns[TOPIC_LINES])) {
            g_queue_delete_link(&parsers, link);
            g_free(parser);
        }
    }
    if (parser_process__reap() && !parsers.length)
        patrol_timer = 0;
    return patrol_timer != 0;
}

static struct parser *take_parser(const struct stat *file)
{
    struct parser *parser = find_parser(file);

    if (parser) {
        g_queue_remove(&parsers, parser);
    } else {
        parser = g_new0(struct parser, 1);
        parser->writers = writers_of(file);
    }
    g_queue_push_head(&parsers, parser);
    if (parsers.length > MAX_RUNNING)
        parser_process__end(&((struct parser *)g_queue_peek_nth(&parsers, MAX_RUNNING))->process);
    if (!patrol_timer)
        patrol_timer = g_timeout_add_seconds(PATROL_SECONDS, patrol, NULL);
    return parser;
}

static int try_asking(struct parser *parser, const struct question *question, const char *name,
                      struct question_files files, struct answer *answer)
{
    enum topic topic = question__topic(question->kind);
    u64 began_ns = clock__now_ns(), repaid_ns = MAX(parser->repaid_ns[topic], began_ns);
    u64 debt_ns = (repaid_ns - began_ns) / REPAYMENT_FACTOR, allowed_ns = patience_ns[topic];
    int status;

    if (debt_ns > allowed_ns + SECOND_NS)
        return -EDQUOT;
    if (!parser_process__is_running(&parser->process)) {
        status = parser_process__start(&parser->process, began_ns + patience_ns[TOPIC_CODE]);
        if (status) {
            log__debug("cannot start %s: %s", parser__name, g_strerror(-status));
            return -EAGAIN;
        }
    }
    allowed_ns = MAX(allowed_ns - MIN(debt_ns, allowed_ns), SHORTEST_WAIT_NS);
    status = channel__ask(parser->process.socket_fd, question, name, files)
                 ?: channel__await_answer(parser->process.socket_fd, clock__now_ns() + allowed_ns,
                                          answer);
    if (status)
        parser_process__end(&parser->process);
    parser->used_ns = clock__now_ns();
    if (parser->used_ns > began_ns + FREE_NS)
        parser->repaid_ns[topic] =
            repaid_ns + (parser->used_ns - began_ns - FREE_NS) * REPAYMENT_FACTOR;
    return status;
}

int parsers__ask(const struct stat *file, const struct question *question, const char *name,
                 struct question_files files, struct answer *answer)
{
    struct parser *parser = take_parser(file);
    bool is_fresh = !parser_process__is_running(&parser->process);
    int status = try_asking(parser, question, name, files, answer);

    /* Other files may have used up its memory, or someone may have killed it. */
    if (status == -EPIPE && !is_fresh)
        status = try_asking(parser, question, name, files, answer);
    return status;
}

void parsers__forget(const struct stat *file, u64 file_number)
{
    struct parser *parser = find_parser(file);
    struct question question = {.kind = ASK_TO_FORGET, .file = file_number};

    if (parser && parser_process__is_running(&parser->process) &&
        channel__ask(parser->process.socket_fd, &question, "", (struct question_files){{-1, -1}}))
        parser_process__end(&parser->process);
}

void parsers__dismiss(const struct stat *file)
{
    struct parser *parser = find_parser(file);

    if (parser)
        parser_process__end(&parser->process);
}
