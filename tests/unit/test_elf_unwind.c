/* A child is single-stepped through optimised code, and its stack walked at every instruction. */
#include <dlfcn.h>
#include <elf.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "elf_support.h"

/* clock_gettime would start again at each timer tick, and so never end when stepped. */
static const char source[] =
    "#include <signal.h>\n#include <time.h>\n"
    "#define APART __attribute__((noipa))\n"
    "volatile int n = 40;\n"
    "APART void use(char *p) { struct timespec t; clock_getres(CLOCK_MONOTONIC, &t); *p = 1; }\n"
    "APART void sized(void) { char a[n]; use(a); }\n"
    "APART void realigned(void) { _Alignas(64) char a[64]; char b[n]; use(a); use(b); }\n"
    "APART void plain(void) { int a = n, b = n, c = n; sized(); n = a + b - c; }\n"
    "APART void on_signal(int s) { plain(); n = 40; }\n"
    "APART void signalled(void) { signal(SIGUSR1, on_signal); raise(SIGUSR1); n = 40; }\n";

struct subject {
    void *library;
    pid_t pid;
    struct space *space;
    u64 root; /* the return address into the code that called the stepped function */
};

static struct thread_snapshot registers_of(pid_t pid)
{
    struct user_regs_struct r;

    assert_int_equal(ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &(struct iovec){&r, sizeof(r)}), 0);
#ifdef __x86_64__
    return (struct thread_snapshot){.pc = r.rip, .sp = r.rsp, .fp = r.rbp};
#else
    return (struct thread_snapshot){.pc = r.pc, .sp = r.sp, .fp = r.regs[29], .link = r.regs[30]};
#endif
}

static struct thread_snapshot step(pid_t pid)
{
    int status = 0;

    do {
        assert_int_equal(ptrace(PTRACE_SINGLESTEP, pid, NULL, (long)WSTOPSIG(status)), 0);
        assert_int_equal(waitpid(pid, &status, 0), pid);
        assert_true(WIFSTOPPED(status));
    } while (WSTOPSIG(status) != SIGTRAP);
    return registers_of(pid);
}

/* Leaves a child at the first instruction of the function. */
static struct subject start_subject(const char *flags, const char *name)
{
    g_autofree char *command = g_strdup_printf("gcc -O2 -shared -fPIC %s a.c -o a.so", flags);

    write_file("a.c", source);
    shell(command);

    struct subject subject = {.library = dlopen("./a.so", RTLD_NOW)};
    void (*function)(void) = (void (*)(void))dlsym(subject.library, name);

    subject.pid = fork();
    if (subject.pid == 0) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        raise(SIGSTOP);
        function();
        _exit(0);
    }
    waitpid(subject.pid, NULL, 0);
    ptrace(PTRACE_SETOPTIONS, subject.pid, NULL, PTRACE_O_EXITKILL);
    subject.space = space_of(subject.pid);

    struct thread_snapshot thread = step(subject.pid);

    while (thread.pc != (u64)function)
        thread = step(subject.pid);
    subject.root = thread.link;
    if (!subject.root)
        assert_int_equal(space__read(subject.space, thread.sp, &subject.root, sizeof(u64)), 0);
    return subject;
}

static void end_subject(struct subject *subject)
{
    kill(subject->pid, SIGKILL);
    waitpid(subject->pid, NULL, 0);
    space__free(subject->space);
    dlclose(subject->library);
}

static bool is_root(u64 pc, void *subject)
{
    return pc == ((struct subject *)subject)->root;
}

/* The live stack and a copy of it must give the same walk. */
static bool walk_reaches_root(struct subject *subject, struct thread_snapshot thread)
{
    struct backtrace live, copied;
    static u8 stack[32768];

    space__unwind(subject->space, &thread, is_root, subject, &live);
    thread.stack = stack;
    thread.stack_bytes = sizeof(stack);
    while (space__read(subject->space, thread.sp, stack, thread.stack_bytes) != 0)
        thread.stack_bytes -= 256;
    space__unwind(subject->space, &thread, is_root, subject, &copied);
    assert_int_equal(copied.depth, live.depth);
    assert_memory_equal(copied.pc, live.pc, live.depth * sizeof(u64));
    assert_int_equal(live.complete, live.pc[live.depth - 1] == subject->root);
    return live.complete;
}

/* Every walk must succeed, but for those that start in the excused function itself. */
static void assert_walks(const char *flags, const char *name, const char *excused)
{
    struct subject subject = start_subject(flags, name);
    bool saw_vdso = false;

    for (struct thread_snapshot thread = registers_of(subject.pid); thread.pc != subject.root;
         thread = step(subject.pid)) {
        const struct mapping *mapping = space__mapping_at(subject.space, thread.pc);
        const struct symbol *symbol = module__symbol_at(mapping->module, thread.pc - mapping->bias);

        saw_vdso |= strcmp(module__path(mapping->module), "[vdso]") == 0;
        if (!walk_reaches_root(&subject, thread) && !(symbol && !g_strcmp0(symbol->name, excused)))
            fail_msg("lost at %s+%#llx", module__path(mapping->module), thread.pc - mapping->bias);
    }
    assert_true(saw_vdso);
    end_subject(&subject);
}

TEST(walks_from_every_instruction)
{
    assert_walks("-fomit-frame-pointer", "plain", NULL);
    assert_walks("-fno-omit-frame-pointer", "plain", NULL);
    assert_walks("-Wl,--no-ld-generated-unwind-info", "plain", NULL);
}

TEST(walks_by_debug_frame)
{
    assert_walks("-g -fno-asynchronous-unwind-tables -fno-unwind-tables", "plain", NULL);
}

TEST(walks_out_of_a_signal_handler)
{
#ifndef __x86_64__
    print_message("the arm64 kernel does not describe its signal frames\n");
    skip();
#endif
    assert_walks("", "signalled", NULL);
}

/* While it realigns, a function keeps its frame address in a register that samples lack. */
TEST(walks_through_a_realigned_frame)
{
    assert_walks("", "realigned", "realigned");
}

TEST(tells_a_whole_walk_from_a_cut_one)
{
    struct subject subject = start_subject("", "plain");
    struct thread_snapshot thread = registers_of(subject.pid);
    struct backtrace trace;
    u64 nowhere = 0x1000;

    space__unwind(subject.space, &thread, NULL, NULL, &trace);
    assert_true(trace.complete);

    const struct mapping *mapping = space__mapping_at(subject.space, trace.pc[trace.depth - 1]);
    u64 outermost = trace.pc[trace.depth - 1] - 1 - mapping->bias;
    struct unwind_rule rule;

    assert_string_equal(module__symbol_at(mapping->module, outermost)->name, "_start");
    assert_int_equal(module__unwind_rule(mapping->module, outermost, &rule), 0);
    assert_int_equal(rule.base, UNWIND_END);

    thread.link = nowhere;
    thread.stack = (u8 *)&nowhere;
    thread.stack_bytes = sizeof(nowhere);
    space__unwind(subject.space, &thread, NULL, NULL, &trace);
    assert_false(trace.complete);
    assert_int_equal(trace.depth, 2);
    assert_int_equal(trace.pc[1], nowhere);
    end_subject(&subject);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(walks_from_every_instruction),
        SCRATCH_TEST(walks_by_debug_frame),
        SCRATCH_TEST(walks_out_of_a_signal_handler),
        SCRATCH_TEST(walks_through_a_realigned_frame),
        SCRATCH_TEST(tells_a_whole_walk_from_a_cut_one),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
