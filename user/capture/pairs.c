#include "capture/pairs.h"

#include <string.h>

#include "elf/hooks.h"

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

static const char *find_hook(struct space *space, struct module *module, const struct pair *pair)
{
    const char *const names[] = {pair->make.name, pair->free.name};

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (hooks__is_on(space, module, module__find_symbol(module, names[i])))
            return sentence("the process has overwritten the start of %s with a hook", names[i]);
    }
    return NULL;
}

static void probe_pair(struct tracee *tracee, struct module *module, unsigned number)
{
    const struct pair *pair = &tracee->session->options.pairs[number];
    g_autoptr(GArray) probes = g_array_new(FALSE, FALSE, sizeof(struct probe));
    struct pair_watch *watch = &tracee->pairs[number];
    unsigned make = FIRST_PAIR_FUNCTION + 2 * number;
    g_autoptr(GError) error = NULL;

    if (!probes__append_call(probes, module, module__find_symbol(module, pair->make.name),
                             (union probe_cookie){.function = make}) ||
        !probes__append_call(probes, module, module__find_symbol(module, pair->free.name),
                             (union probe_cookie){.function = make + 1}))
        return;
    watch->module = module;
    /* A breakpoint in the middle of a hook's jump would crash the process. */
    watch->problem = watch->problem ?: find_hook(tracee->space, module, pair);
    if (watch->problem)
        return;
    if (!tracee->pair_probes)
        tracee->pair_probes = probe_set__new(tracee->session->kernel, tracee->pid);
    tracee->process->has_pairs = true;
    if (probe_set__add(tracee->pair_probes, module, probes, &error))
        tracee->covered[make] = tracee->covered[make + 1] = true;
    else
        watch->problem = g_intern_string(error->message);
}

void pairs__probe(struct tracee *tracee, struct module *module)
{
    const struct capture_options *options = &tracee->session->options;

    for (unsigned i = 0; i < options->pair_count; i++) {
        if (is_named(module, options->pairs[i].library))
            probe_pair(tracee, module, i);
    }
}

void pairs__check(struct tracee *tracee)
{
    const struct capture_options *options = &tracee->session->options;

    for (unsigned i = 0; i < options->pair_count; i++) {
        struct pair_watch *watch = &tracee->pairs[i];

        if (watch->module && !watch->problem)
            watch->problem = find_hook(tracee->space, watch->module, &options->pairs[i]);
    }
}

/* A function that was never reached, and that another file has too, has been replaced by that. */
static const char *find_replacement(const struct tracee *tracee, unsigned number)
{
    const struct pair *pair = &tracee->session->options.pairs[number];
    const char *const names[] = {pair->make.name, pair->free.name};

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const struct mapping *first =
            space__mapping_at(tracee->space, space__lookup(tracee->space, names[i]));

        if (first && first->module != tracee->pairs[number].module &&
            !module__find_symbol(first->module, names[i])->is_local &&
            !tracee->process->hits[FIRST_PAIR_FUNCTION + 2 * number + i])
            return sentence("%s has its own %s", module__path(first->module), names[i]);
    }
    return NULL;
}

const char *pairs__problem(const struct tracee *tracee, unsigned number)
{
    const struct pair *pair = &tracee->session->options.pairs[number];

    if (!tracee->pairs[number].module)
        return sentence("no library named %s defines both %s and %s", pair->library,
                        pair->make.name, pair->free.name);
    if (tracee->process->unseen_kinds >> (HANDLE_PAIR + number) & 1)
        return "the end of a call was not seen";
    return tracee->pairs[number].problem ?: find_replacement(tracee, number);
}
