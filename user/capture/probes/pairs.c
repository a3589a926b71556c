#include "capture/probes/pairs.h"

#include <string.h>

#include "elf/hooks.h"

/* Where a process has the functions of one --pair. */
struct pair_state {
    struct module *module; /* the inspection has the reference; NULL if none defines both */
    struct body probed[2]; /* of the first and second: the function itself, or its hook */
    const char *problem;   /* why calls may have gone unseen; else NULL */
};

struct pair_probes {
    struct probe_set *set;
    struct pair_state states[MAX_PAIRS];
};

static const char *G_GNUC_PRINTF(1, 2) sentence(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    g_autofree char *text = g_strdup_vprintf(format, arguments);

    va_end(arguments);
    return g_intern_string(text);
}

static bool is_named(const struct module *module, const char *library)
{
    g_autofree char *file_name = g_path_get_basename(module__path(module));

    return g_str_has_prefix(file_name, library) && strchr(".-", file_name[strlen(library)]);
}

static const char *name_of(const struct tracee *tracee, unsigned number, bool frees)
{
    const struct pair *pair = &tracee->session->options.pairs[number];

    return frees ? pair->free.name : pair->make.name;
}

/* Probes the function, or what its hook jumps to: a breakpoint would break that jump. */
static const char *probe_function(struct tracee *tracee, unsigned number, bool frees)
{
    g_autoptr(GArray) probes = g_array_new(FALSE, FALSE, sizeof(struct probe));
    union probe_cookie cookie = {.function = FIRST_PAIR_FUNCTION + 2 * number + frees};
    struct body *body = &tracee->pairs->states[number].probed[frees];
    const char *name = name_of(tracee, number, frees);
    g_autoptr(GError) error = NULL;

    if (hooks__is_on(tracee->space, body->module, &body->symbol) &&
        !hooks__follow(tracee->space, body))
        return sentence("the process has overwritten %s with code that cannot be followed", name);
    if (!probes__append_call(probes, body->module, &body->symbol, cookie))
        return sentence("the code of %s cannot be probed", name);
    if (!probe_set__add(tracee->pairs->set, body->module, probes, &error))
        return g_intern_string(error->message);
    tracee->process->has_pairs = true;
    tracee->coverage.covered[cookie.function] = true;
    return NULL;
}

static void probe_pair(struct tracee *tracee, struct module *module, unsigned number)
{
    const struct symbol *functions[] = {module__find_symbol(module, name_of(tracee, number, false)),
                                        module__find_symbol(module, name_of(tracee, number, true))};
    struct pair_state *state = &tracee->pairs->states[number];

    if (!functions[0] || !functions[1])
        return;
    state->module = module;
    for (int frees = 0; frees < 2 && !state->problem; frees++) {
        state->probed[frees] = (struct body){module, *functions[frees]};
        state->problem = probe_function(tracee, number, frees);
    }
}

void pairs__probe(struct tracee *tracee, struct module *module)
{
    const struct capture_options *options = &tracee->session->options;

    for (unsigned i = 0; i < options->pair_count; i++) {
        if (!is_named(module, options->pairs[i].library))
            continue;
        if (!tracee->pairs) {
            tracee->pairs = g_new0(struct pair_probes, 1);
            tracee->pairs->set = probe_set__new(tracee->session->kernel, tracee->pid);
        }
        probe_pair(tracee, module, i);
    }
}

static const char *check_function(struct tracee *tracee, unsigned number, bool frees)
{
    const struct body *body = &tracee->pairs->states[number].probed[frees];

    if (!hooks__is_on(tracee->space, body->module, &body->symbol))
        return NULL;
    /* Until MPI_Init returns, no call that counts can have been missed. */
    if (!tracee->process->start_ns)
        return probe_function(tracee, number, frees);
    return sentence("the process overwrote %s while it was being tracked",
                    name_of(tracee, number, frees));
}

void pairs__check(struct tracee *tracee)
{
    for (unsigned i = 0; pairs__probe_set(tracee) && i < tracee->session->options.pair_count; i++) {
        struct pair_state *state = &tracee->pairs->states[i];

        for (int frees = 0; frees < 2 && state->module && !state->problem; frees++)
            state->problem = check_function(tracee, i, frees);
    }
}

/* A function that was never reached, and that another file has too, has been replaced by that. */
static const char *find_replacement(const struct tracee *tracee, unsigned number)
{
    for (int frees = 0; frees < 2; frees++) {
        const char *name = name_of(tracee, number, frees);
        const struct mapping *first =
            space__mapping_at(tracee->space, space__lookup(tracee->space, name));

        if (first && first->module != tracee->pairs->states[number].module &&
            !module__find_symbol(first->module, name)->is_local &&
            !tracee->process->hits[FIRST_PAIR_FUNCTION + 2 * number + frees])
            return sentence("%s has its own %s", module__path(first->module), name);
    }
    return NULL;
}

const char *pairs__problem(const struct tracee *tracee, unsigned number)
{
    const struct pair *pair = &tracee->session->options.pairs[number];

    if (!tracee->pairs || !tracee->pairs->states[number].module)
        return sentence("no library named %s defines both %s and %s", pair->library,
                        pair->make.name, pair->free.name);
    if (tracee->process->unseen_kinds >> (HANDLE_PAIR + number) & 1)
        return "the end of a call was not seen";
    return tracee->pairs->states[number].problem ?: find_replacement(tracee, number);
}

struct probe_set *pairs__probe_set(const struct tracee *tracee)
{
    return tracee->pairs ? tracee->pairs->set : NULL;
}

void pairs__detach(struct tracee *tracee)
{
    if (tracee->pairs)
        g_clear_pointer(&tracee->pairs->set, probe_set__free);
}
