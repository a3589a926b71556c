/* Mappings and memory, as processes load libraries, exec and exit. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "elf_support.h"

int elf_test_marker = 1234;

static void build_library(const char *name)
{
    write_file("a.c", "int elf_test_marker = 5, in_library = 6; int code(void) { return 7; }");
    shell("gcc -g -shared -fPIC a.c -o built");
    assert_int_equal(rename("built", name), 0);
}

static pid_t start_child(void (*body)(void))
{
    pid_t pid = fork();

    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        body();
        _exit(1);
    }
    assert_true(pid > 0);
    return pid;
}

static void end_child(pid_t pid)
{
    kill(pid, SIGKILL);
    assert_int_equal(waitpid(pid, NULL, 0), pid);
}

static void sleep_for_ever(void)
{
    while (true)
        pause();
}

static int read_marker(struct space *space)
{
    int value = 0;
    int error = space__read(space, (u64)&elf_test_marker, &value, sizeof(value));

    return error ? error : value;
}

TEST(follows_dlopen_and_dlclose_under_an_odd_name)
{
    g_autofree char *directory = g_get_current_dir();
    g_autofree char *path = g_build_filename(directory, "a b\n<c> (deleted)", NULL);
    struct space *space = space_of(getpid());

    build_library(path);

    void *library = dlopen(path, RTLD_NOW);
    u64 code = (u64)dlsym(library, "code");

    assert_null(space__mapping_at(space, code));
    assert_int_equal(space__refresh(space), 0);
    assert_string_equal(module__path(space__mapping_at(space, code)->module), path);
    assert_int_equal(space__lookup(space, "in_library"), (u64)dlsym(library, "in_library"));
    assert_int_equal(space__lookup(space, "elf_test_marker"), (u64)&elf_test_marker);
    dlclose(library);
    assert_int_equal(space__refresh(space), 0);
    assert_true(space__mapping_at(space, code)->gone);
    assert_int_equal(space__lookup(space, "in_library"), 0);
    space__free(space);
}

TEST(opens_a_deleted_library)
{
    if (geteuid() != 0) {
        print_message("only root may open a deleted file through map_files\n");
        skip();
    }
    build_library("a.so");

    void *library = dlopen("./a.so", RTLD_NOW);

    unlink("a.so");

    struct space *space = space_of(getpid());
    const struct mapping *mapping = space__mapping_at(space, space__lookup(space, "code"));

    assert_true(g_str_has_suffix(module__path(mapping->module), "/a.so"));
    space__free(space);
    dlclose(library);
}

TEST(sees_a_library_of_which_only_the_code_is_mapped)
{
    build_library("a.so");

    struct module *module = open_module("a.so");
    u64 offset, page = getpagesize();

    module__file_offset(module, module__find_symbol(module, "code")->address, &offset);

    char *start = mmap(NULL, page, PROT_READ | PROT_EXEC, MAP_PRIVATE, module__fd(module),
                       (off_t)(offset - offset % page));
    struct space *space = space_of(getpid());

    assert_int_equal(space__lookup(space, "code"), (u64)start + offset % page);
    assert_ptr_equal(space__mapping_at(space, (u64)start)->module, module);
    munmap(start, page);
    space__free(space);
    module__free(module);
}

TEST(outlives_the_process_and_its_files)
{
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct frame));

    build_library("a.so");

    void *library = dlopen("./a.so", RTLD_NOW);
    pid_t child = start_child(sleep_for_ever);
    struct space *space = space_of(child);

    dlclose(library);
    assert_int_equal(read_marker(space), 1234);
    assert_int_equal(space__read(space, 8, &(u64){0}, 8), -EFAULT);
    end_child(child);
    unlink("a.so");
    assert_int_equal(space__refresh(space), -ESRCH);
    assert_int_equal(read_marker(space), -ESRCH);
    space__describe_call(space, space__lookup(space, "code") + 1, frames);
    assert_string_equal(g_array_index(frames, struct frame, 0).function, "code");
    assert_int_equal(g_array_index(frames, struct frame, 0).line, 1);
    space__describe_call(space, space__lookup(space, "code") + 1, frames);
    assert_ptr_equal(g_array_index(frames, struct frame, 1).file,
                     g_array_index(frames, struct frame, 0).file);
    space__free(space);

    space = space__new(child);
    assert_int_equal(space__refresh(space), -ESRCH);
    space__free(space);
}

static void wait_for_proc_text(pid_t pid, const char *file, const char *expected)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, file);

    for (int tries = 0; tries < 10000; tries++, g_usleep(1000)) {
        g_autofree char *text = NULL;

        if (g_file_get_contents(path, &text, NULL, NULL) && strstr(text, expected))
            return;
    }
    fail_msg("%s never held %s", path, expected);
}

static void *sleeping_thread(void *unused)
{
    sleep_for_ever();
    return unused;
}

static void end_first_thread(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, sleeping_thread, NULL);
    syscall(SYS_exit, 0);
}

TEST(reads_a_process_whose_first_thread_has_exited)
{
    pid_t child = start_child(end_first_thread);

    wait_for_proc_text(child, "status", "zombie");

    struct space *space = space_of(child);

    assert_int_equal(space__lookup(space, "elf_test_marker"), (u64)&elf_test_marker);
    assert_int_equal(read_marker(space), 1234);
    end_child(child);
    space__free(space);
}

static void exec_when_continued(void)
{
    raise(SIGSTOP);
    execl("/bin/sh", "sh", "-c", "kill -STOP $$", NULL);
}

TEST(forgets_the_old_program_after_exec)
{
    pid_t child = start_child(exec_when_continued);
    char **environment = NULL;

    waitpid(child, NULL, WUNTRACED);

    struct space *space = space_of(child);

    kill(child, SIGCONT);
    waitpid(child, NULL, WUNTRACED);
    assert_int_equal(space__refresh(space), 0);
    assert_int_equal(space__lookup(space, "elf_test_marker"), 0);
    assert_int_equal(space__read(space, space__lookup(space, "environ"), &environment, 8), 0);
    assert_non_null(environment);
    end_child(child);
    space__free(space);
}

static void become_user_and_exec(void)
{
    if (setuid(61000) == 0 && prctl(PR_SET_DUMPABLE, 1) == 0 && raise(SIGSTOP) == 0)
        execl("./unreadable", "sh", "-c", "kill -STOP $$", NULL);
}

TEST(does_not_follow_exec_into_a_program_that_its_user_may_not_read)
{
    if (geteuid() != 0) {
        print_message("changing the user needs root\n");
        skip();
    }
    shell("install -m 711 /bin/sh unreadable; chmod 755 .");

    pid_t child = start_child(become_user_and_exec);

    waitpid(child, NULL, WUNTRACED);

    struct space *space = space_of(child);

    assert_int_equal(read_marker(space), 1234);
    kill(child, SIGCONT);
    waitpid(child, NULL, WUNTRACED);
    assert_int_equal(read_marker(space), -EPERM);
    assert_int_equal(space__refresh(space), -EPERM);
    end_child(child);
    space__free(space);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(follows_dlopen_and_dlclose_under_an_odd_name),
        SCRATCH_TEST(opens_a_deleted_library),
        SCRATCH_TEST(sees_a_library_of_which_only_the_code_is_mapped),
        SCRATCH_TEST(outlives_the_process_and_its_files),
        cmocka_unit_test(reads_a_process_whose_first_thread_has_exited),
        cmocka_unit_test(forgets_the_old_program_after_exec),
        SCRATCH_TEST(does_not_follow_exec_into_a_program_that_its_user_may_not_read),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
