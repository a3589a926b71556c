#include "pvar/variable.h"

#define NAME_IN(names, index) ((index) < G_N_ELEMENTS(names) ? (names)[index] : NULL)
#define PVAR_ERROR g_quark_from_static_string("pvar")

const char *pvar__class_name(unsigned class)
{
    static const char *const names[] = {"state",          "level",         "size",    "percentage",
                                        "high watermark", "low watermark", "counter", "aggregate",
                                        "timer",          "generic"};

    return NAME_IN(names, class);
}

const char *pvar__type_name(unsigned type)
{
    static const char *const names[] = {
        "int",     "unsigned_int", "unsigned_long",  "unsigned_long_long",
        "size_t",  "string",       "version_string", "bool",
        "double",  "long",         "int32_t",        "uint32_t",
        "int64_t", "uint64_t"};

    return NAME_IN(names, type);
}

const char *pvar__bind_name(unsigned bind)
{
    static const char *const names[] = {
        "process",  "communicator", "datatype", "errhandler", "file",     "group",
        "op",       "request",      "window",   "message",    "info",     "session",
        "function", "handle kind",  "region",   "event",      "loss kind"};

    return NAME_IN(names, bind);
}

const char *pvar__quality_name(enum quality quality)
{
    static const char *const names[] = {NULL, "lower_bound", "estimate"};

    return NAME_IN(names, quality);
}

bool pvar__class_accepts(enum mpitrace_pvar_class class, enum mpitrace_pvar_type type)
{
    bool is_unsigned = type >= MPITRACE_PVAR_UNSIGNED && type <= MPITRACE_PVAR_UNSIGNED_LONG_LONG;

    switch (class) {
    case MPITRACE_PVAR_CLASS_STATE:
        return type == MPITRACE_PVAR_INT;
    case MPITRACE_PVAR_CLASS_PERCENTAGE:
        return type == MPITRACE_PVAR_DOUBLE;
    case MPITRACE_PVAR_CLASS_COUNTER:
        return is_unsigned;
    case MPITRACE_PVAR_CLASS_GENERIC:
        return true;
    default:
        return is_unsigned || type == MPITRACE_PVAR_DOUBLE;
    }
}

bool pvar__is_sum(const struct pvar *variable)
{
    return variable->class >= MPITRACE_PVAR_CLASS_COUNTER &&
           variable->class <= MPITRACE_PVAR_CLASS_TIMER;
}

bool pvar__is_watermark(const struct pvar *variable)
{
    return variable->class == MPITRACE_PVAR_CLASS_HIGHWATERMARK ||
           variable->class == MPITRACE_PVAR_CLASS_LOWWATERMARK;
}

bool pvar__has_labels(const struct pvar *variable)
{
    return variable->bind >= MPITRACE_PVAR_BIND_FUNCTION;
}

const char *pvar__enumerator_name(const struct pvar *variable, s64 value)
{
    for (guint i = 0; variable->enumeration && i < variable->enumeration->len; i++) {
        const struct pvar_enumerator *item =
            &g_array_index(variable->enumeration, struct pvar_enumerator, i);

        if (item->value == value)
            return item->name;
    }
    return NULL;
}

static void clear_enumerator(void *enumerator)
{
    g_free(((struct pvar_enumerator *)enumerator)->name);
}

GArray *pvar__new_enumeration(void)
{
    GArray *enumeration = g_array_new(FALSE, FALSE, sizeof(struct pvar_enumerator));

    g_array_set_clear_func(enumeration, clear_enumerator);
    return enumeration;
}

void pvar__add_enumerator(GArray *enumeration, int value, const char *name)
{
    struct pvar_enumerator enumerator = {value, g_strdup(name)};

    g_array_append_val(enumeration, enumerator);
}

bool pvar__check_readable(const struct pvar *variable, GError **error)
{
    if (!variable->valid)
        return pvar__fail(error, MPITRACE_PVAR_ERR_GONE,
                          "%s is no longer valid: its process or component has gone away",
                          variable->name);
    if (variable->unreadable)
        return pvar__fail(error, MPITRACE_PVAR_ERR_UNAVAILABLE, "%s cannot be read: %s",
                          variable->name, variable->unreadable);
    return true;
}

GArray *pvar__read(const struct pvar *variable, const char *object, GError **error)
{
    g_autoptr(GArray) values = g_array_new(FALSE, TRUE, sizeof(struct pvar_value));

    if (variable->bind == MPITRACE_PVAR_BIND_NO_OBJECT)
        object = NULL;
    if (!pvar__check_readable(variable, error) ||
        !variable->access->read(variable, object, values, error))
        return NULL;
    return g_steal_pointer(&values);
}

GArray *pvar__read_bound(const struct pvar *variable, const char *object, GError **error)
{
    struct pvar_value total = {0};

    if (object || !pvar__has_labels(variable))
        return pvar__read(variable, object, error);
    /* Regions nest, and events have different units. */
    if (pvar__is_watermark(variable) || variable->bind == MPITRACE_PVAR_BIND_REGION ||
        variable->bind == MPITRACE_PVAR_BIND_EVENT) {
        pvar__fail(error, MPITRACE_PVAR_ERR_INVALID_OBJECT, "%s has no total; name one %s",
                   variable->name, pvar__bind_name(variable->bind));
        return NULL;
    }

    GArray *values = pvar__read(variable, NULL, error);

    if (!values)
        return NULL;
    for (guint i = 0; i < values->len; i++) {
        struct pvar_value value = g_array_index(values, struct pvar_value, i);

        if (value.quality == QUALITY_UNKNOWN)
            value = (struct pvar_value){.quality = QUALITY_LOWER_BOUND};
        total.whole += value.whole;
        total.quality = MAX(total.quality, value.quality);
    }
    return g_array_append_val(g_array_set_size(values, 0), total);
}

bool pvar__fail(GError **error, int status, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(PVAR_ERROR, status, format, arguments));
    va_end(arguments);
    return false;
}

int pvar__status(const GError *error)
{
    return error->domain == PVAR_ERROR ? error->code : MPITRACE_PVAR_ERR_UNAVAILABLE;
}
