/* What the tests of user/elf share. */
#pragma once

#include <fcntl.h>
#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

#include <cmocka.h>

#include "elf/space.h"

static inline struct space *space_of(pid_t pid)
{
    struct space *space = space__new(pid);

    assert_int_equal(space__refresh(space), 0);
    return space;
}

static inline struct module *open_module(const char *path)
{
    return module__new(open(path, O_RDONLY), path);
}

static inline void write_file(const char *path, const char *text)
{
    assert_true(g_file_set_contents(path, text, -1, NULL));
}

static inline void shell(const char *command)
{
    char *arguments[] = {"/bin/sh", "-ec", (char *)command, NULL};
    int status = -1;

    g_spawn_sync(NULL, arguments, NULL, 0, NULL, NULL, NULL, NULL, &status, NULL);
    assert_int_equal(status, 0);
}

static inline int enter_scratch_directory(void **state)
{
    *state = g_dir_make_tmp("mpitrace-elf-XXXXXX", NULL);
    return *state ? chdir(*state) : -1;
}

static inline int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                               G_GNUC_UNUSED int kind, G_GNUC_UNUSED struct FTW *position)
{
    return remove(path);
}

static inline int remove_scratch_directory(void **state)
{
    g_autofree char *directory = *state;

    return chdir("/") || nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

#define TEST(name) static void name(G_GNUC_UNUSED void **state)
#define SCRATCH_TEST(name)                                                                         \
    cmocka_unit_test_setup_teardown(name, enter_scratch_directory, remove_scratch_directory)
