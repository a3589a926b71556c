/* The parser processes: what they may do, and what their failures cost. */
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "elf/module_private.h"
#include "elf/source_lines.h"
#include "elf_support.h"
#include "parser/confinement.h"

#define SOME_USER 61000

static struct module *build(const char *name, uid_t owner)
{
    g_autofree char *command = g_strdup_printf("gcc -g -shared -fPIC a.c -o %s", name);

    write_file("a.c", "int first(void) { return 1; }\nint second(void) { return 2; }\n");
    shell(command);
    if (chown(name, owner, -1) != 0) {
        print_message("giving a file away needs root\n");
        skip();
    }
    return open_module(name);
}

static char *proc_text(pid_t pid, const char *file)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, file);
    char *text = NULL;

    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

/* The names of what it has open, sorted, with "socket" for a socket. */
static char *open_files(pid_t pid)
{
    g_autofree char *command = g_strdup_printf(
        "sh -c 'readlink /proc/%d/fd/* | sed \"s|.*/||; s|:.*||\" | sort | xargs'", pid);
    char *names = NULL;

    assert_true(g_spawn_command_line_sync(command, &names, NULL, NULL, NULL));
    return g_strchomp(names);
}

static pid_t parser_with(const char *files)
{
    g_autofree char *file = g_strdup_printf("task/%d/children", getpid());
    g_autofree char *text = proc_text(getpid(), file);
    g_auto(GStrv) children = g_strsplit(g_strchomp(text), " ", 0);

    for (char **child = children; *child; child++) {
        pid_t pid = (pid_t)g_ascii_strtoll(*child, NULL, 10);
        g_autofree char *names = open_files(pid);

        if (g_str_equal(names, files))
            return pid;
    }
    return 0;
}

static bool has_ended(pid_t pid)
{
    for (int tries = 0; tries < 5000; tries++, g_usleep(1000)) {
        g_autofree char *status = proc_text(pid, "status");

        if (!*status || strstr(status, "zombie"))
            return true;
    }
    return false;
}

static u32 line_of(struct module *module, const struct viewer *viewer, const char *function)
{
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct frame));

    module__describe(module, viewer, module__find_symbol(module, function)->address, frames);
    assert_string_equal(g_array_index(frames, struct frame, 0).function, function);
    return g_array_index(frames, struct frame, 0).line;
}

TEST(a_parser_has_no_privilege_and_only_one_owners_files)
{
    int inheritable = open("/dev/null", O_RDONLY);
    struct module *modules[] = {build("a.so", SOME_USER), build("b.so", SOME_USER),
                                build("c.so", 0)};
    pid_t parser = parser_with("a.so b.so socket");
    g_autofree char *status = proc_text(parser, "status");

    assert_int_not_equal(parser_with("c.so socket"), 0);
    for (const char **line =
             (const char *[]){"Name:\tmpitrace-parser\n", "Uid:\t65534\t65534\t65534\t65534\n",
                              "Gid:\t65534\t65534\t65534\t65534\n", "Groups:\t \n",
                              "CapPrm:\t0000000000000000\n", "NoNewPrivs:\t1\n", "Seccomp:\t2\n",
                              NULL};
         *line; line++)
        if (!strstr(status, *line))
            fail_msg("no %s in %s", *line, status);
    module__free(modules[0]);
    assert_non_null(module__find_symbol(modules[1], "first"));
    assert_int_equal(parser_with("b.so socket"), parser);
    module__free(modules[1]);
    module__free(modules[2]);
    close(inheritable);
}

static bool is_refused(long result)
{
    return result == -1 && errno == EPERM;
}

TEST(a_confined_process_can_reach_nothing_new)
{
    int status = -1;
    pid_t child = fork();

    if (child == 0) {
        bool is_confined =
            confinement__enter() == 0 && is_refused(open("/dev/null", O_RDONLY)) &&
            is_refused(socket(AF_UNIX, SOCK_STREAM, 0)) && is_refused(syscall(SYS_getpid)) &&
            is_refused(syscall(SYS_execve, "/bin/false", NULL, NULL)) &&
            mmap(NULL, 3ULL << 30, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED;

        syscall(SYS_exit_group, !is_confined);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

TEST(a_killed_parser_is_replaced_and_costs_nothing)
{
    struct module *module = build("a.so", SOME_USER + 1);

    assert_int_equal(line_of(module, &NO_VIEWER, "first"), 1);

    pid_t parser = parser_with("a.so socket");

    assert_true(parser && kill(parser, SIGKILL) == 0);
    assert_int_equal(line_of(module, &NO_VIEWER, "second"), 2);
    assert_null(module__symbol_trouble(module));
    assert_null(module__line_trouble(module, &NO_VIEWER));
    module__free(module);
}

TEST(a_hang_costs_only_the_lines_of_that_file)
{
    struct module *module = build("a.so", SOME_USER + 2), *other = build("b.so", SOME_USER + 2);

    parsers__be_impatient();
    assert_non_null(module__symbol_at(module, module__find_symbol(module, "second")->address));
    assert_int_equal(line_of(module, &NO_VIEWER, "first"), 1);

    pid_t parser = parser_with("a.so b.so socket");

    assert_true(parser && kill(parser, SIGSTOP) == 0);
    assert_int_equal(line_of(module, &NO_VIEWER, "second"), 0);
    assert_string_equal(module__line_trouble(module, &NO_VIEWER), "reading the file took too long");
    assert_true(has_ended(parser));
    assert_int_equal(module__probe_point(module, module__find_symbol(module, "second"),
                                         &(struct probe_point){0}),
                     0);
    assert_int_equal(line_of(other, &NO_VIEWER, "second"), 2);
    module__free(module);
    module__free(other);
}

TEST(a_stuck_parser_dies_with_its_tracer)
{
    int ends[2];
    pid_t parser = 0;

    module__free(build("a.so", SOME_USER + 3));
    assert_int_equal(pipe(ends), 0);
    if (fork() == 0) {
        open_module("a.so");
        parser = parser_with("a.so socket");
        if (parser && kill(parser, SIGSTOP) == 0 && write(ends[1], &parser, sizeof(parser)) > 0)
            raise(SIGKILL);
        _exit(1);
    }
    close(ends[1]);
    assert_int_equal(read(ends[0], &parser, sizeof(parser)), sizeof(parser));
    assert_true(has_ended(parser));
    close(ends[0]);
}

TEST(a_debug_file_is_opened_with_the_users_rights)
{
    g_autoptr(GArray) none = g_array_new(FALSE, FALSE, sizeof(gid_t));
    g_autoptr(GArray) team = g_array_new(FALSE, FALSE, sizeof(gid_t));
    g_autofree char *path = g_canonicalize_filename("a.so", NULL);

    g_array_append_vals(team, &(gid_t){77}, 1);
    module__free(build("a.so", 0));
    shell("objcopy --only-keep-debug a.so a.debug; objcopy -g --add-gnu-debuglink=a.debug a.so;"
          "chmod 755 .; chgrp 77 a.debug; chmod 640 a.debug");

    struct module *module = open_module(path);
    struct viewer member = {{SOME_USER, SOME_USER, team}, -1};
    struct viewer outsider = {{SOME_USER + 1, SOME_USER + 1, none}, -1};

    assert_int_equal(line_of(module, &member, "second"), 2);
    assert_int_equal(line_of(module, &outsider, "second"), 0);
    assert_int_equal(truncate("a.debug", 0), 0);
    assert_int_equal(line_of(module, &member, "first"), 0);
    assert_string_equal(module__line_trouble(module, &member),
                        "the file was changed while it was in use");
    module__free(module);
}

static bool accepts_probe_at(u64 function, u64 size, u64 file_offset)
{
    static const struct segments segments = {
        {{0x1000, 0x100, 0x800, 0x800, 1}, {0x2000, 0x900, 0x800, 0x800, 2}}, 2};
    struct probe_point point = {.file_offset = file_offset};

    return answer__is_sound(
        &(struct answer){.items = &point, .item_bytes = sizeof(point)},
        &(struct question){.kind = ASK_PROBE_POINT, .address = function, .size = size}, &segments);
}

TEST(a_probe_is_accepted_only_at_the_start_of_its_function)
{
    assert_true(accepts_probe_at(0x1010, 8, 0x110));
    assert_true(accepts_probe_at(0x1010, 8, 0x117));
    assert_false(accepts_probe_at(0x1010, 8, 0x118));
    assert_false(accepts_probe_at(0x1010, 8, 0x10f));
    assert_false(accepts_probe_at(0x1010, 500, 0x110 + MAX_PROLOGUE_BYTES));
    assert_false(accepts_probe_at(0x17ff, 0, 0x900));
    assert_false(accepts_probe_at(0x2000, 8, 0x900));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_parser_has_no_privilege_and_only_one_owners_files),
        cmocka_unit_test(a_confined_process_can_reach_nothing_new),
        SCRATCH_TEST(a_killed_parser_is_replaced_and_costs_nothing),
        SCRATCH_TEST(a_hang_costs_only_the_lines_of_that_file),
        SCRATCH_TEST(a_stuck_parser_dies_with_its_tracer),
        SCRATCH_TEST(a_debug_file_is_opened_with_the_users_rights),
        cmocka_unit_test(a_probe_is_accepted_only_at_the_start_of_its_function),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
