#include "capture/probe_set.h"

#include <errno.h>

#include "base/log.h"
#include "capture/counters.h"

/* Probes in one module that are attached, or not, together. */
struct group {
    struct module *module;
    GArray *probes;
    int entry_link, return_link; /* negative while detached */
    int counter_links[2];        /* likewise; for entry and return */
};

struct probe_set {
    const struct kernel *kernel;
    pid_t pid;
    GPtrArray *groups;
    bool covered[MAX_FUNCTIONS];
    bool off[MAX_FUNCTIONS];
};

void probes__append(GArray *probes, struct module *module, const char *name, u16 function)
{
    const struct symbol *symbol = module__find_symbol(module, name);
    struct probe_point point;

    if (symbol && symbol->is_function && !module__probe_point(module, symbol, &point)) {
        struct probe probe = {.file_offset = point.file_offset, .function = function};

        g_array_append_val(probes, probe);
    }
}

static void group__free(gpointer data)
{
    struct group *group = data;

    links__close_later(group->entry_link);
    links__close_later(group->return_link);
    links__close_later(group->counter_links[0]);
    links__close_later(group->counter_links[1]);
    module__free(group->module);
    g_array_unref(group->probes);
    g_free(group);
}

static bool attach_counters(const struct probe_set *set, struct group *group, GError **error)
{
    for (int on_return = 0; on_return < 2 && set->kernel->reads_counters; on_return++) {
        int link = group->counter_links[on_return] = counters__attach(
            set->kernel, on_return, module__fd(group->module), group->probes, set->pid);

        if (link < 0)
            return fail(error, "cannot attach counters to %s: %s", module__path(group->module),
                        g_strerror(-link));
    }
    return true;
}

/* Appends a group of the probes whose function's flag equals wanted, if there are any. */
static bool add_group(const struct probe_set *set, GPtrArray *groups, struct module *module,
                      const GArray *probes, const bool *flags, bool wanted, bool attach,
                      GError **error)
{
    struct group *group = g_new(struct group, 1);

    *group = (struct group){
        module__ref(module), g_array_new(FALSE, FALSE, sizeof(struct probe)), -1, -1, {-1, -1}};
    for (guint i = 0; i < probes->len; i++) {
        if (flags[g_array_index(probes, struct probe, i).function] == wanted)
            g_array_append_val(group->probes, g_array_index(probes, struct probe, i));
    }
    if (!group->probes->len) {
        group__free(group);
        return true;
    }
    g_ptr_array_add(groups, group);
    if (!attach)
        return true;
    /* Returns first, so that no call is entered whose return would go unseen. */
    group->return_link = links__attach(kernel__program_fd(set->kernel, "on_return"), true,
                                       module__fd(module), group->probes, set->pid);
    group->entry_link = group->return_link < 0
                            ? group->return_link
                            : links__attach(kernel__program_fd(set->kernel, "on_entry"), false,
                                            module__fd(module), group->probes, set->pid);
    if (group->entry_link < 0)
        return fail(error, "cannot attach probes to %s: %s%s", module__path(module),
                    g_strerror(-group->entry_link),
                    group->entry_link == -EMFILE
                        ? "; raise ulimit -n, or choose fewer functions with --only"
                        : "");
    return attach_counters(set, group, error);
}

struct probe_set *probe_set__new(const struct kernel *kernel, pid_t pid)
{
    struct probe_set *set = g_new0(struct probe_set, 1);

    set->kernel = kernel;
    set->pid = pid;
    set->groups = g_ptr_array_new_with_free_func(group__free);
    return set;
}

void probe_set__free(struct probe_set *set)
{
    g_ptr_array_unref(set->groups);
    g_free(set);
}

bool probe_set__add(struct probe_set *set, struct module *module, const GArray *probes,
                    GError **error)
{
    g_autoptr(GPtrArray) added = g_ptr_array_new_with_free_func(group__free);
    bool hot[MAX_FUNCTIONS], cold[MAX_FUNCTIONS];

    for (unsigned function = 0; function < MAX_FUNCTIONS; function++) {
        bool often_hot = set->kernel->rules[function].flags & CALL_OFTEN_HOT;

        hot[function] = !set->off[function] && often_hot;
        cold[function] = !set->off[function] && !often_hot;
    }
    if (!add_group(set, added, module, probes, cold, true, true, error) ||
        !add_group(set, added, module, probes, hot, true, true, error))
        return false;
    add_group(set, added, module, probes, set->off, true, false, NULL);
    g_ptr_array_extend_and_steal(set->groups, g_steal_pointer(&added));
    for (guint i = 0; i < probes->len; i++)
        set->covered[g_array_index(probes, struct probe, i).function] = true;
    return true;
}

bool probe_set__is_off(const struct probe_set *set, unsigned function)
{
    return set->off[function];
}

bool probe_set__covers(const struct probe_set *set, unsigned function)
{
    return set->covered[function];
}

static bool has_any(const struct group *group, const bool *functions)
{
    for (guint i = 0; i < group->probes->len; i++) {
        if (functions[g_array_index(group->probes, struct probe, i).function])
            return true;
    }
    return false;
}

static bool switch_functions(struct probe_set *set, const bool *functions, bool on, GError **error)
{
    g_autoptr(GPtrArray) added = g_ptr_array_new_with_free_func(group__free);
    g_autoptr(GPtrArray) replaced = g_ptr_array_new();

    for (guint i = 0; i < set->groups->len; i++) {
        struct group *group = set->groups->pdata[i];

        if ((group->entry_link >= 0) == on || !has_any(group, functions))
            continue;
        if (!add_group(set, added, group->module, group->probes, functions, true, on, error) ||
            !add_group(set, added, group->module, group->probes, functions, false, !on, error))
            return false;
        g_ptr_array_add(replaced, group);
    }
    for (guint i = 0; i < replaced->len; i++)
        g_ptr_array_remove_fast(set->groups, replaced->pdata[i]);
    g_ptr_array_extend_and_steal(set->groups, g_steal_pointer(&added));
    for (unsigned function = 0; function < MAX_FUNCTIONS; function++) {
        if (functions[function])
            set->off[function] = !on;
    }
    return true;
}

bool probe_set__take_off(struct probe_set *set, const bool *functions, GError **error)
{
    return switch_functions(set, functions, false, error);
}

bool probe_set__put_back(struct probe_set *set, const bool *functions, GError **error)
{
    return switch_functions(set, functions, true, error);
}
