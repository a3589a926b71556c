/* The registry's rules, and the session rules against a model that follows every change. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "pvar/registry.h"
#include "pvar/session.h"

#define SEEDS 400
#define STEPS 400
#define HANDLES 6
#define SESSIONS 3
#define CLASS(name) MPITRACE_PVAR_CLASS_##name

/* The source's one quantity, and what a kernel would keep of it between reads. */
static u64 level, furthest;

static bool read_level(const struct pvar *variable, const char *object, GArray *values,
                       GError **error)
{
    struct pvar_value value = {.whole = level};

    (void)object, (void)error;
    if (variable->type == MPITRACE_PVAR_DOUBLE)
        value.real = (double)level;
    return g_array_append_val(values, value);
}

static bool take_swing(const struct pvar *variable, const char *object, struct pvar_swing *swing,
                       GError **error)
{
    (void)variable, (void)object, (void)error;
    *swing = (struct pvar_swing){{.whole = level}, {.whole = furthest}};
    furthest = level;
    return true;
}

static const struct pvar_access source = {.read = read_level, .take_swing = take_swing};

static struct pvar example(const char *name, int class, int type)
{
    return (struct pvar){.name = name,
                         .verbosity = 1,
                         .class = class,
                         .type = type,
                         .access = &source,
                         .source = &level};
}

static void classes_accept_only_their_types(void **state)
{
    static const char *const expected[] = {"i",  "ud", "ud", "d",  "ud",
                                           "ud", "u",  "ud", "ud", "iuds"};
    static const int types[] = {MPITRACE_PVAR_INT, MPITRACE_PVAR_UNSIGNED_LONG,
                                MPITRACE_PVAR_DOUBLE, MPITRACE_PVAR_STRING};
    struct registry *registry = registry__new();

    (void)state;
    for (int class = 0; class <= CLASS(GENERIC); class ++) {
        for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
            struct pvar variable = example("a_b_c", class, types[i]);

            assert_int_equal(registry__add(registry, &variable, NULL) != NULL,
                             strchr(expected[class], "iuds"[i]) != NULL);
        }
    }
    for (int verbosity = 0; verbosity <= 10; verbosity++) {
        struct pvar variable = example("a_b_c", CLASS(STATE), MPITRACE_PVAR_INT);

        variable.verbosity = verbosity;
        assert_int_equal(registry__add(registry, &variable, NULL) != NULL, verbosity % 10 != 0);
    }
    registry__free(registry);
}

static void an_index_outlives_its_source(void **state)
{
    struct pvar first = example("a_b_first", CLASS(LEVEL), MPITRACE_PVAR_UNSIGNED);
    struct pvar second = example("a_b_second", CLASS(LEVEL), MPITRACE_PVAR_UNSIGNED);
    struct registry *registry = registry__new();
    struct pvar_value value;
    GError *error = NULL;

    (void)state;
    first.source = NULL;
    registry__add(registry, &first, NULL);

    struct pvar_handle *handle =
        pvar_handle__new(registry__add(registry, &second, NULL), NULL, NULL);

    registry__invalidate(registry, &level);
    assert_true(registry__at(registry, 0, NULL)->valid);
    assert_int_equal(registry__find(registry, " A_B_Second", NULL)->index, 1);
    assert_false(pvar_handle__apply(handle, OPERATION_READ, &value, &error));
    assert_int_equal(pvar__status(error), MPITRACE_PVAR_ERR_GONE);
    g_clear_error(&error);
    assert_int_equal(registry__add(registry, &second, NULL)->index, 1);
    assert_int_equal(registry__count(registry), 2);
    assert_true(pvar_handle__apply(handle, OPERATION_READ, &value, NULL));
    assert_null(registry__find(registry, "a_b_frist", &error));
    assert_string_equal(error->message,
                        "there is no variable 'a_b_frist'; did you mean a_b_first?");
    g_clear_error(&error);
    pvar_handle__free(handle);
    registry__free(registry);
}

struct model {
    struct pvar_session *session;
    int number; /* 0 while it is not bound */
    bool running, untouched;
    u64 value;
};

static u64 further(const struct pvar *variable, u64 mark)
{
    return variable->class == CLASS(HIGHWATERMARK) ? MAX(mark, level) : MIN(mark, level);
}

static void change_source(const struct pvar *variable, struct model *models, GRand *chance)
{
    u64 step = g_rand_int_range(chance, 0, 100);

    level = pvar__is_sum(variable) ? level + step : step;
    furthest = further(variable, furthest);
    for (struct model *model = models; model < models + HANDLES; model++) {
        if (model->running && pvar__is_sum(variable))
            model->value += step;
        else if (model->running)
            model->value = pvar__is_watermark(variable) ? further(variable, model->value) : level;
    }
}

static int expected_status(const struct pvar *variable, const struct model *model, int operation)
{
    if (operation == OPERATION_START || operation == OPERATION_STOP)
        return (variable->flags & PVAR_CONTINUOUS) ||
                       model->running == (operation == OPERATION_START)
                   ? MPITRACE_PVAR_ERR_NO_STARTSTOP
                   : 0;
    if (operation == OPERATION_READ)
        return 0;
    if ((variable->flags & PVAR_READ_ONLY) ||
        (operation == OPERATION_WRITE && variable->class == CLASS(LEVEL)))
        return MPITRACE_PVAR_ERR_NO_WRITE;
    return operation == OPERATION_READ_RESET && !(variable->flags & PVAR_ATOMIC)
               ? MPITRACE_PVAR_ERR_NO_ATOMIC
               : 0;
}

static void apply_to_model(const struct pvar *variable, struct model *model, int operation,
                           u64 written)
{
    if (operation == OPERATION_START && !pvar__is_sum(variable))
        model->value = pvar__is_watermark(variable) && !model->untouched
                           ? further(variable, model->value)
                           : level;
    if (operation == OPERATION_START || operation == OPERATION_STOP)
        model->running = operation == OPERATION_START;
    if (operation == OPERATION_WRITE)
        model->value =
            model->running && pvar__is_watermark(variable) ? further(variable, written) : written;
    if (operation == OPERATION_RESET || operation == OPERATION_READ_RESET) {
        model->value = pvar__is_sum(variable) ? 0 : level;
        model->untouched = !model->running;
    } else if (operation != OPERATION_READ) {
        model->untouched = false;
    }
}

static void try_operation(const struct pvar *variable, struct model *model, GRand *chance)
{
    int operation = g_rand_int_range(chance, 0, OPERATION_COUNT);
    bool is_real = variable->type == MPITRACE_PVAR_DOUBLE;
    u64 written = g_rand_int_range(chance, 0, 100);
    struct pvar_value value = {.whole = written};
    GError *error = NULL;

    if (is_real)
        value.real = (double)written;

    bool done = pvar_handle__apply(pvar_session__handle(model->session, model->number, NULL),
                                   operation, &value, &error);

    assert_int_equal(done ? 0 : pvar__status(error), expected_status(variable, model, operation));
    g_clear_error(&error);
    if (done && (operation == OPERATION_READ || operation == OPERATION_READ_RESET))
        assert_int_equal(is_real ? (u64)value.real : value.whole, model->value);
    if (done)
        apply_to_model(variable, model, operation, written);
}

static void try_on_session(const struct pvar *variable, struct model *models,
                           struct pvar_session *session, int operation)
{
    assert_true(pvar_session__apply_to_all(session, operation, NULL));
    for (struct model *model = models; model < models + HANDLES; model++) {
        if (model->number && model->session == session &&
            !expected_status(variable, model, operation))
            apply_to_model(variable, model, operation, 0);
    }
}

static void rebind(struct pvar *variable, struct model *model)
{
    if (model->number) {
        assert_true(pvar_session__unbind(model->session, model->number, NULL));
        assert_null(pvar_session__handle(model->session, model->number, NULL));
    }
    model->number = pvar_session__bind(model->session, variable, NULL, NULL);
    model->running = variable->flags & PVAR_CONTINUOUS;
    apply_to_model(variable, model, OPERATION_RESET, 0);
}

static void try_seed(guint32 seed)
{
    static const int classes[] = {CLASS(COUNTER), CLASS(TIMER), CLASS(HIGHWATERMARK),
                                  CLASS(LOWWATERMARK), CLASS(LEVEL)};
    int class = classes[seed % G_N_ELEMENTS(classes)];
    struct pvar wanted = example(
        "a_b_c", class, class == CLASS(TIMER) ? MPITRACE_PVAR_DOUBLE : MPITRACE_PVAR_UNSIGNED_LONG);
    struct registry *registry = registry__new();
    GRand *chance = g_rand_new_with_seed(seed);
    struct model models[HANDLES] = {0};

    wanted.flags = seed / G_N_ELEMENTS(classes) % 8;

    struct pvar *variable = registry__add(registry, &wanted, NULL);

    level = furthest = 50;
    for (int i = 0; i < HANDLES; i++)
        models[i].session = i < SESSIONS ? pvar_session__new() : models[i - SESSIONS].session;
    for (int step = 0; step < STEPS; step++) {
        struct model *model = &models[g_rand_int_range(chance, 0, HANDLES)];
        int dice = g_rand_int_range(chance, 0, 40);

        if (dice < 16)
            change_source(variable, models, chance);
        else if (dice == 16 || !model->number)
            rebind(variable, model);
        else if (dice < 20)
            try_on_session(variable, models, model->session, dice - 17);
        else
            try_operation(variable, model, chance);
    }
    for (int i = 0; i < SESSIONS; i++)
        pvar_session__free(models[i].session);
    assert_int_equal(variable->handles->len, 0);
    registry__free(registry);
    g_rand_free(chance);
}

static void sessions_follow_the_model(void **state)
{
    (void)state;
    for (guint32 seed = 0; seed < SEEDS; seed++)
        try_seed(seed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(classes_accept_only_their_types),
        cmocka_unit_test(an_index_outlives_its_source),
        cmocka_unit_test(sessions_follow_the_model),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
