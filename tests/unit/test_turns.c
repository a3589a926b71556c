/* The order in which users' work is done. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/turns.h"

enum {
    ALICE = 1,
    BOB
};

static GString *done;

/* A capital stands for work that takes long. */
static void note(void *subject, void *name)
{
    (void)subject;
    g_string_append(done, name);
    g_usleep(g_ascii_isupper(*(char *)name) ? 500000 : 1);
}

static void add(struct turns *turns, uid_t user, const char *name, bool is_urgent)
{
    turns__add(turns, user, (struct turn){note, (void *)name, g_strdup(name), g_free, is_urgent});
}

static void assert_order(struct turns *turns, const char *expected)
{
    while (g_main_context_iteration(NULL, FALSE))
        continue;
    assert_string_equal(done->str, expected);
    g_string_truncate(done, 0);
    turns__free(turns);
}

static void a_users_work_is_in_order_with_the_urgent_first(void **state)
{
    struct turns *turns = turns__new();
    const char *cancelled = "x";

    (void)state;
    add(turns, ALICE, "a", false);
    add(turns, ALICE, cancelled, false);
    add(turns, ALICE, "b", false);
    add(turns, ALICE, "u", true);
    turns__cancel(turns, cancelled);
    assert_int_equal(turns__waiting(turns, ALICE), 2);
    assert_int_equal(turns__waiting(turns, BOB), 0);
    assert_order(turns, "uab");
}

static void urgent_work_goes_first_until_its_user_has_had_much_more(void **state)
{
    struct turns *turns = turns__new();

    (void)state;
    add(turns, ALICE, "a", false);
    add(turns, BOB, "U", true);
    add(turns, BOB, "u", true);
    assert_order(turns, "Uau");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_users_work_is_in_order_with_the_urgent_first),
        cmocka_unit_test(urgent_work_goes_first_until_its_user_has_had_much_more),
    };

    done = g_string_new(NULL);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
