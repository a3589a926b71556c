/* Turns the rows of the table into variables, and finds the objects that they are bound to. */
#include "pvar/figures.h"

#include "base/spelling.h"
#include "mpi/calls.h"
#include "pvar/figure_table.h"
#include "report/layout/finding_text.h"

/* Each begins with its name. */
union item {
    const char *name;
    struct call call;
    struct handle_use handle_use;
    struct region region;
    struct counter counter;
    struct loss loss;
};

static const union item *item_at(const GArray *items, guint index)
{
    return (const void *)(items->data + (size_t)index * g_array_get_element_size((GArray *)items));
}

static const GArray *items_of(const struct pvar *variable)
{
    const struct rank *rank = subject__rank(variable->source);

    switch (variable->bind) {
    case MPITRACE_PVAR_BIND_FUNCTION:
        return rank->calls;
    case MPITRACE_PVAR_BIND_HANDLE_KIND:
        return rank->handles;
    case MPITRACE_PVAR_BIND_REGION:
        return subject__rank_with_regions(variable->source)->regions;
    case MPITRACE_PVAR_BIND_EVENT:
        return subject__rank_with_regions(variable->source)->counters;
    default:
        return rank->losses;
    }
}

/* The names that an object may have: those in use, and those that MPI or the tracer has. */
static GPtrArray *known_names(const GArray *items, enum mpitrace_pvar_bind bind)
{
    GPtrArray *names = g_ptr_array_new();

    for (guint i = 0; i < items->len; i++)
        g_ptr_array_add(names, *(char *const *)item_at(items, i));
    for (unsigned id = 1; bind == MPITRACE_PVAR_BIND_FUNCTION && id < FIRST_UNLISTED_ID; id++) {
        if (call_table[id].name)
            g_ptr_array_add(names, (char *)call_table[id].name);
    }
    for (int kind = HANDLE_REQUEST; bind == MPITRACE_PVAR_BIND_HANDLE_KIND && kind < HANDLE_PAIR;
         kind++)
        g_ptr_array_add(names, (char *)calls__handle_kind_name(kind));
    if (bind == MPITRACE_PVAR_BIND_LOSS_KIND)
        finding_text__add_loss_kinds(names);
    g_ptr_array_add(names, NULL);
    return names;
}

static const char *spell_name(const GArray *items, enum mpitrace_pvar_bind bind, const char *typed,
                              GError **error)
{
    g_autoptr(GPtrArray) known = known_names(items, bind);
    g_autofree char *name = g_strstrip(g_strdup(typed));
    const char *const *names = (const char *const *)known->pdata;

    for (size_t i = 0; names[i]; i++) {
        if (!g_ascii_strcasecmp(names[i], name) ||
            (g_str_has_prefix(names[i], "MPI_") && !g_ascii_strcasecmp(names[i] + 4, name)))
            return g_intern_string(names[i]);
    }

    const char *nearest = spelling__nearest(name, names);

    pvar__fail(error, MPITRACE_PVAR_ERR_INVALID_OBJECT, "the process has %s %s '%s'%s%s%s",
               bind == MPITRACE_PVAR_BIND_REGION ? "not entered a" : "no", pvar__bind_name(bind),
               typed, nearest ? "; did you mean " : "", nearest ?: "", nearest ? "?" : "");
    return NULL;
}

static struct pvar_value evaluate(const struct pvar *variable, const void *item)
{
    const struct figure *figure = &figure_table[variable->key];
    struct figure_input input = {variable->source, subject__rank(variable->source), item, 0};
    struct pvar_value value;

    memcpy(&input.field, (const char *)item + figure->field_at, sizeof(input.field));
    value = figure->get(&input);
    value.label = pvar__has_labels(variable) ? *(const char *const *)item : NULL;
    return value;
}

/* An object that nothing has happened to yet. */
static struct pvar_value evaluate_unused(const struct pvar *variable, const char *name)
{
    const struct subject *subject = variable->source;
    union item item;
    struct pvar_value value;

    memset(&item, 0, sizeof(item));
    item.name = name;
    if (variable->bind == MPITRACE_PVAR_BIND_HANDLE_KIND)
        item.handle_use.tracked = true;
    value = evaluate(variable, &item);
    if (variable->bind == MPITRACE_PVAR_BIND_FUNCTION) {
        enum quality coverage = subject->source->coverage(subject->traced, calls__find(name));

        value.quality = MAX(value.quality, coverage);
    }
    return value;
}

static bool read_one(const struct pvar *variable, const char *object, struct pvar_value *value,
                     GError **error)
{
    const GArray *items = items_of(variable);
    const void *item = subject__find_item(items, object);

    if (!item) {
        object = spell_name(items, variable->bind, object, error);
        if (!object)
            return false;
        item = subject__find_item(items, object);
    }
    *value = item ? evaluate(variable, item) : evaluate_unused(variable, object);
    return true;
}

static bool read_figure(const struct pvar *variable, const char *object, GArray *values,
                        GError **error)
{
    const struct rank *rank = subject__rank(variable->source);
    const GArray *items = items_of(variable);
    struct pvar_value value;

    if (pvar__has_labels(variable) && !object) {
        for (guint i = 0; i < items->len; i++) {
            value = evaluate(variable, item_at(items, i));
            g_array_append_val(values, value);
        }
        return true;
    }
    if (!object)
        value = evaluate(variable, rank);
    else if (!read_one(variable, object, &value, error))
        return false;
    g_array_append_val(values, value);
    return true;
}

static bool take_swing(const struct pvar *variable, const char *object, struct pvar_swing *swing,
                       GError **error)
{
    const struct subject *subject = variable->source;
    g_autoptr(GArray) values = pvar__read_bound(variable, object, error);

    if (!values)
        return false;
    swing->level = swing->extreme = g_array_index(values, struct pvar_value, 0);
    swing->extreme.whole = subject->source->take_extreme(
        subject->traced, swing->level.label, variable->class == MPITRACE_PVAR_CLASS_HIGHWATERMARK,
        &swing->level.whole);
    return true;
}

static GArray *function_enumeration(void)
{
    static GArray *enumeration;

    if (!enumeration) {
        enumeration = pvar__new_enumeration();
        pvar__add_enumerator(enumeration, 0, "none");
        for (int id = 1; id < FIRST_UNLISTED_ID; id++) {
            if (call_table[id].name)
                pvar__add_enumerator(enumeration, id, call_table[id].name);
        }
        pvar__add_enumerator(enumeration, FIRST_UNLISTED_ID, "other");
    }
    return enumeration;
}

static enum mpitrace_pvar_type type_of(enum mpitrace_pvar_class class)
{
    if (class == MPITRACE_PVAR_CLASS_STATE || class == MPITRACE_PVAR_CLASS_GENERIC)
        return MPITRACE_PVAR_INT;
    return class == MPITRACE_PVAR_CLASS_PERCENTAGE ? MPITRACE_PVAR_DOUBLE
                                                   : MPITRACE_PVAR_UNSIGNED_LONG_LONG;
}

void figures__register(struct registry *registry, const struct pvar_access *access, void *source)
{
    static const struct pvar_access from_subject = {.read = read_figure, .take_swing = take_swing};

    for (const struct figure *row = figure_table; row->name; row++) {
        g_autofree char *name = g_strjoin("_", OWN_FRAMEWORK, row->component, row->name, NULL);
        struct pvar variable = {
            .name = name,
            .framework = OWN_FRAMEWORK,
            .component = row->component,
            .description = row->description,
            .verbosity = row->verbosity,
            .class = row->class,
            .type = type_of(row->class),
            .bind = row->bind,
            .enumeration = row->class == MPITRACE_PVAR_CLASS_STATE ? function_enumeration() : NULL,
            .access = access ?: &from_subject,
            .source = source,
            .key = row - figure_table,
        };

        variable.flags = pvar__is_sum(&variable) || pvar__is_watermark(&variable)
                             ? PVAR_ATOMIC
                             : PVAR_READ_ONLY | PVAR_CONTINUOUS;
        registry__add(registry, &variable, NULL);
    }
}
