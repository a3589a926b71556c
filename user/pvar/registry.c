#include "pvar/registry.h"

#include "base/loops.h"
#include "base/spelling.h"

#define MAX_SUGGESTIONS 4

struct registry {
    GPtrArray *variables;
    GHashTable *by_name; /* in lower case */
};

static void clear_description(struct pvar *variable)
{
    g_free((char *)variable->name);
    g_free((char *)variable->framework);
    g_free((char *)variable->component);
    g_free((char *)variable->description);
    g_free((char *)variable->unreadable);
    g_clear_pointer(&variable->enumeration, g_array_unref);
}

static void free_variable(gpointer data)
{
    struct pvar *variable = data;

    clear_description(variable);
    g_ptr_array_unref(variable->handles);
    g_free(variable);
}

struct registry *registry__new(void)
{
    struct registry *registry = g_new0(struct registry, 1);

    registry->variables = g_ptr_array_new_with_free_func(free_variable);
    registry->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return registry;
}

void registry__free(struct registry *registry)
{
    if (!registry)
        return;
    g_hash_table_unref(registry->by_name);
    g_ptr_array_unref(registry->variables);
    g_free(registry);
}

static const char *find_fault(const struct pvar *variable, const struct pvar *known)
{
    if (!*variable->name)
        return "it has no name";
    if (!pvar__class_name(variable->class) || !pvar__type_name(variable->type) ||
        !pvar__bind_name(variable->bind))
        return "its class, type or kind of object is unknown";
    if (!pvar__class_accepts(variable->class, variable->type))
        return "its class does not accept its type";
    if (variable->verbosity < 1 || variable->verbosity > 9)
        return "its verbosity is not from 1 to 9";
    if (!variable->access && !variable->unreadable)
        return "nothing reads it";
    if (known && known->handles->len &&
        (known->class != variable->class || known->type != variable->type ||
         known->bind != variable->bind || known->flags != variable->flags))
        return "handles are bound to a variable of that name and another kind";
    return NULL;
}

struct pvar *registry__add(struct registry *registry, const struct pvar *variable, GError **error)
{
    g_autofree char *key = g_ascii_strdown(variable->name, -1);
    struct pvar *entry = g_hash_table_lookup(registry->by_name, key);
    const char *fault = find_fault(variable, entry);
    struct pvar copy = *variable;

    if (fault || (!entry && registry->variables->len == MAX_VARIABLES)) {
        pvar__fail(error, MPITRACE_PVAR_ERR_REFUSED, "cannot register '%s': %s", variable->name,
                   fault ?: "the registry is full");
        return NULL;
    }
    if (!entry) {
        entry = g_new0(struct pvar, 1);
        entry->index = (int)registry->variables->len;
        entry->handles = g_ptr_array_new();
        g_ptr_array_add(registry->variables, entry);
        g_hash_table_insert(registry->by_name, g_steal_pointer(&key), entry);
    }
    copy.name = g_strdup(variable->name);
    copy.framework = g_strdup(variable->framework);
    copy.component = g_strdup(variable->component);
    copy.description = g_strdup(variable->description);
    copy.unreadable = g_strdup(variable->unreadable);
    if (copy.enumeration)
        g_array_ref(copy.enumeration);
    copy.index = entry->index;
    copy.handles = entry->handles;
    copy.valid = true;
    clear_description(entry);
    *entry = copy;
    return entry;
}

void registry__invalidate(struct registry *registry, const void *source)
{
    FOR_EACH (struct pvar, variable, registry->variables)
        variable->valid &= variable->source != source;
}

int registry__count(const struct registry *registry)
{
    return (int)registry->variables->len;
}

struct pvar *registry__at(const struct registry *registry, s64 index, GError **error)
{
    if (index >= 0 && index < registry->variables->len)
        return registry->variables->pdata[index];
    pvar__fail(error, MPITRACE_PVAR_ERR_INVALID_INDEX, "there is no variable %lld; there are %u",
               index, registry->variables->len);
    return NULL;
}

/* The nearest spelling, then names that hold the typed one. */
static char *suggest(const struct registry *registry, const char *typed)
{
    g_autofree const char **names = g_new0(const char *, registry->variables->len + 1);
    const char *near[MAX_SUGGESTIONS + 1] = {NULL};

    for (guint i = 0; i < registry->variables->len; i++)
        names[i] = ((struct pvar *)registry->variables->pdata[i])->name;
    near[0] = spelling__nearest(typed, names);
    for (size_t i = 0, count = near[0] != NULL; names[i] && count < MAX_SUGGESTIONS; i++) {
        if (*typed && names[i] != near[0] && strstr(names[i], typed))
            near[count++] = names[i];
    }
    return near[0] ? g_strjoinv(" or ", (char **)near) : NULL;
}

struct pvar *registry__find(const struct registry *registry, const char *name, GError **error)
{
    g_autofree char *key = g_strstrip(g_ascii_strdown(name, -1));
    struct pvar *variable = g_hash_table_lookup(registry->by_name, key);

    if (variable || !error)
        return variable;

    g_autofree char *near = suggest(registry, key);

    if (near)
        pvar__fail(error, MPITRACE_PVAR_ERR_INVALID_NAME,
                   "there is no variable '%s'; did you mean %s?", name, near);
    else
        pvar__fail(error, MPITRACE_PVAR_ERR_INVALID_NAME,
                   "there is no variable '%s'; `mpitrace pvar list PID` lists them", name);
    return NULL;
}
