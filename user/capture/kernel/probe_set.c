#include "capture/kernel/probe_set.h"

#include <errno.h>

#include "base/log.h"
#include "mpi/library.h"

/* Probes in one module that are attached, or not, together. */
struct group {
    struct module *module;
    GArray *probes;
    GArray *links; /* int; none while it is detached */
};

struct probe_set {
    const struct kernel *kernel;
    pid_t pid;
    GPtrArray *groups;
    bool covered[MAX_FUNCTIONS];
    bool off[MAX_FUNCTIONS];
};

bool probes__append_entry(GArray *probes, struct module *module, const struct symbol *function,
                          union probe_cookie cookie)
{
    struct probe_point point;

    if (!function || !function->is_function || module__probe_point(module, function, &point))
        return false;
    cookie.single_stepped = point.single_stepped;
    cookie.frame_bytes = point.frame_bytes;
    if (!cookie.detail)
        cookie.detail = point.saved_fp_at;
    g_array_append_vals(probes, &(struct probe){point.file_offset, cookie, false}, 1);
    return true;
}

void probes__append_exit(GArray *probes, const struct exit_point *exit, unsigned function)
{
    union probe_cookie cookie = {
        .function = function,
        .single_stepped = exit->single_stepped,
        .leaves = exit->leaves,
        .from_fp = exit->from_fp,
        .condition = exit->condition,
        .result_kind = exit->result_kind,
        .frame_bytes = exit->frame_bytes,
        .detail = exit->result,
    };

    g_array_append_vals(probes, &(struct probe){exit->file_offset, cookie, true}, 1);
}

static bool is_in_other_mpi_function(struct module *module, const struct symbol *function,
                                     u64 address)
{
    const struct symbol *other =
        address - function->address < function->size ? NULL : module__symbol_at(module, address);

    return other && other->address != function->address && library__wrapped_function(other->name);
}

bool probes__append_call(GArray *probes, struct module *module, const struct symbol *function,
                         union probe_cookie cookie)
{
    guint entry = probes->len;

    if (!probes__append_entry(probes, module, function, cookie))
        return false;

    g_autoptr(GArray) exits = module__exit_points(module, function);

    for (guint i = 0; i < exits->len; i++) {
        const struct exit_point *exit = &g_array_index(exits, struct exit_point, i);

        probes__append_exit(probes, exit, cookie.function);
        g_array_index(probes, struct probe, entry).cookie.leaves |=
            exit->leaves || is_in_other_mpi_function(module, function, exit->address);
    }
    return true;
}

static void group__free(gpointer data)
{
    struct group *group = data;

    links__close_all_later(group->links);
    g_array_unref(group->links);
    module__free(group->module);
    g_array_unref(group->probes);
    g_free(group);
}

static int compare_probes(const void *left, const void *right)
{
    const struct probe *a = left, *b = right;

    if (a->file_offset != b->file_offset)
        return a->file_offset < b->file_offset ? -1 : 1;
    return a->cookie.condition - b->cookie.condition;
}

/* Functions that end in the same code, such as an error handler's, get one probe there. */
static GArray *select_probes(GArray *probes, bool exits)
{
    GArray *selected = g_array_new(FALSE, FALSE, sizeof(struct probe));
    struct probe *last = NULL;

    g_array_sort(probes, compare_probes);
    for (guint i = 0; i < probes->len; i++) {
        const struct probe *probe = &g_array_index(probes, struct probe, i);

        if (probe->is_exit != exits)
            continue;
        if (last && !compare_probes(last, probe)) {
            last->cookie.shared |= last->cookie.function != probe->cookie.function;
        } else {
            g_array_append_vals(selected, probe, 1);
            last = &g_array_index(selected, struct probe, selected->len - 1);
        }
    }
    return selected;
}

static bool attach_program(const struct probe_set *set, struct group *group, int program_fd,
                           const GArray *probes, GError **error)
{
    if (!probes->len)
        return true;

    int link = links__attach(program_fd, module__fd(group->module), probes, set->pid);

    if (link < 0)
        return fail(error, "cannot attach probes to %s: %s%s", module__path(group->module),
                    g_strerror(-link),
                    link == -EMFILE ? "; raise ulimit -n, or choose fewer functions with --only"
                                    : "");
    g_array_append_val(group->links, link);
    return true;
}

/*
 * Exits first, so that no call is entered whose end would go unseen. The kernel runs the newest
 * program of a probe first, and counters must be read before a call's state changes.
 */
static bool attach_group(const struct probe_set *set, struct group *group, GError **error)
{
    g_autoptr(GArray) exits = select_probes(group->probes, true);
    g_autoptr(GArray) entries = select_probes(group->probes, false);

    if (!attach_program(set, group, set->kernel->exit_program_fd, exits, error) ||
        !attach_program(set, group, set->kernel->entry_program_fd, entries, error))
        return false;
    g_array_append_vals(exits, entries->data, entries->len);
    return !set->kernel->reads_counters ||
           attach_program(set, group, PROGRAM_FD(set->kernel, read_counters), exits, error);
}

/* Appends a group of the probes whose function's flag equals wanted, if there are any. */
static bool add_group(const struct probe_set *set, GPtrArray *groups, struct module *module,
                      const GArray *probes, const bool *flags, bool wanted, bool attach,
                      GError **error)
{
    struct group *group = g_new(struct group, 1);

    *group = (struct group){module__ref(module), g_array_new(FALSE, FALSE, sizeof(struct probe)),
                            g_array_new(FALSE, FALSE, sizeof(int))};
    for (guint i = 0; i < probes->len; i++) {
        if (flags[g_array_index(probes, struct probe, i).cookie.function] == wanted)
            g_array_append_val(group->probes, g_array_index(probes, struct probe, i));
    }
    if (!group->probes->len) {
        group__free(group);
        return true;
    }
    g_ptr_array_add(groups, group);
    return !attach || attach_group(set, group, error);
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
        set->covered[g_array_index(probes, struct probe, i).cookie.function] = true;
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
        if (functions[g_array_index(group->probes, struct probe, i).cookie.function])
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

        if ((group->links->len > 0) == on || !has_any(group, functions))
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
