/*
 * Each operation takes one reading of the source, brings the handle up to it, and then acts, so
 * nothing falls between the two halves of a read-and-reset.
 */
#include "pvar/handle.h"

#include "base/loops.h"

struct element {
    struct pvar_value value; /* the handle's */
    struct pvar_value last;  /* the source's, at the last reading */
};

struct pvar_handle {
    struct pvar *variable;
    char *object;
    bool running;
    bool fresh; /* not run or written since it was made or reset */
    guint count;
    struct element elements[];
};

static bool is_below(const struct pvar *variable, struct pvar_value left, struct pvar_value right)
{
    return variable->type == MPITRACE_PVAR_DOUBLE ? left.real < right.real
                                                  : left.whole < right.whole;
}

static void stretch(const struct pvar *variable, struct pvar_value *mark, struct pvar_value seen)
{
    if (variable->class == MPITRACE_PVAR_CLASS_HIGHWATERMARK ? is_below(variable, *mark, seen)
                                                             : is_below(variable, seen, *mark))
        mark->whole = seen.whole;
    mark->quality = MAX(mark->quality, seen.quality);
}

static void accumulate(const struct pvar *variable, struct element *element, struct pvar_value now)
{
    struct pvar_value *sum = &element->value, last = element->last;

    sum->quality = last.quality == QUALITY_UNKNOWN ? last.quality : MAX(sum->quality, now.quality);
    if (variable->type == MPITRACE_PVAR_UNSIGNED) {
        sum->whole = (u32)(sum->whole + now.whole - last.whole);
        return;
    }
    /* The application reset the source; what it had counted since the last reading is lost. */
    if (is_below(variable, now, last)) {
        last.whole = 0;
        sum->quality = MAX(sum->quality, QUALITY_LOWER_BOUND);
    }
    if (variable->type == MPITRACE_PVAR_DOUBLE)
        sum->real += now.real - last.real;
    else
        sum->whole += now.whole - last.whole;
}

/* Asking for a swing uses it up, so every running handle on that object gets it now. */
static GArray *take_level(const struct pvar *variable, const char *object, GError **error)
{
    struct pvar_swing swing;

    if (!pvar__check_readable(variable, error) ||
        !variable->access->take_swing(variable, object, &swing, error))
        return NULL;
    FOR_EACH (struct pvar_handle, other, variable->handles)
        if (other->running && other->elements[0].last.label == swing.level.label)
            stretch(variable, &other->elements[0].value, swing.extreme);
    return g_array_append_val(g_array_new(FALSE, FALSE, sizeof(swing.level)), swing.level);
}

static GArray *take_reading(const struct pvar *variable, const char *object, GError **error)
{
    if (pvar__is_watermark(variable) && variable->access && variable->access->take_swing)
        return take_level(variable, object, error);
    return pvar__read_bound(variable, object, error);
}

/* A handle may be bound to a region, and started, before the region is first entered. */
static GArray *take_reading_or_zero(const struct pvar *variable, const char *object, GError **error)
{
    GError *cause = NULL;
    GArray *reading = take_reading(variable, object, &cause);

    if (reading)
        return reading;
    if (!object || variable->bind != MPITRACE_PVAR_BIND_REGION ||
        pvar__status(cause) != MPITRACE_PVAR_ERR_INVALID_OBJECT) {
        g_propagate_error(error, cause);
        return NULL;
    }
    g_error_free(cause);
    return g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct pvar_value)), 1);
}

/* To read a region that was never entered is an error, or a misspelled one would read 0. */
static bool catch_up(struct pvar_handle *handle, bool to_read, GError **error)
{
    const struct pvar *variable = handle->variable;
    g_autoptr(GArray) reading =
        (to_read ? take_reading : take_reading_or_zero)(variable, handle->object, error);

    if (!reading)
        return false;
    if (reading->len != handle->count)
        return pvar__fail(error, MPITRACE_PVAR_ERR_INVALID_OBJECT,
                          "the object that %s was bound to has been replaced", variable->name);
    for (guint i = 0; i < handle->count; i++) {
        struct element *element = &handle->elements[i];
        struct pvar_value now = g_array_index(reading, struct pvar_value, i);

        /* Any other sum that falls was read in the middle of a change. */
        if (pvar__is_sum(variable) && !variable->access->can_restart &&
            variable->type != MPITRACE_PVAR_UNSIGNED && is_below(variable, now, element->last))
            now.whole = element->last.whole;
        if (handle->running && pvar__is_sum(variable))
            accumulate(variable, element, now);
        else if (handle->running && pvar__is_watermark(variable))
            stretch(variable, &element->value, now);
        else if (handle->running)
            element->value = now;
        element->last = now;
    }
    return true;
}

static void reset(struct pvar_handle *handle)
{
    for (guint i = 0; i < handle->count; i++) {
        struct element *element = &handle->elements[i];

        element->value = pvar__is_sum(handle->variable) ? (struct pvar_value){0} : element->last;
    }
    handle->fresh = !handle->running;
}

static void start(struct pvar_handle *handle)
{
    if (handle->fresh)
        reset(handle);
    for (guint i = 0; pvar__is_watermark(handle->variable) && i < handle->count; i++)
        stretch(handle->variable, &handle->elements[i].value, handle->elements[i].last);
    handle->running = true;
    handle->fresh = false;
}

struct pvar_handle *pvar_handle__new(struct pvar *variable, const char *object, GError **error)
{
    g_autoptr(GArray) reading = take_reading_or_zero(variable, object, error);

    if (!reading)
        return NULL;

    struct pvar_handle *handle = g_malloc0(sizeof(*handle) + reading->len * sizeof(struct element));

    handle->variable = variable;
    handle->object = g_strdup(object);
    handle->running = variable->flags & PVAR_CONTINUOUS;
    handle->count = reading->len;
    for (guint i = 0; i < handle->count; i++)
        handle->elements[i].last = g_array_index(reading, struct pvar_value, i);
    reset(handle);
    g_ptr_array_add(variable->handles, handle);
    return handle;
}

void pvar_handle__free(struct pvar_handle *handle)
{
    g_ptr_array_remove_fast(handle->variable->handles, handle);
    g_free(handle->object);
    g_free(handle);
}

const struct pvar *pvar_handle__variable(const struct pvar_handle *handle)
{
    return handle->variable;
}

guint pvar_handle__count(const struct pvar_handle *handle)
{
    return handle->count;
}

bool pvar_handle__allows(const struct pvar_handle *handle, enum handle_operation operation,
                         GError **error)
{
    const struct pvar *variable = handle->variable;

    if (operation == OPERATION_START || operation == OPERATION_STOP) {
        if (variable->flags & PVAR_CONTINUOUS)
            return pvar__fail(error, MPITRACE_PVAR_ERR_NO_STARTSTOP,
                              "%s is continuous: it cannot be started or stopped", variable->name);
        return handle->running == (operation == OPERATION_STOP) ||
               pvar__fail(error, MPITRACE_PVAR_ERR_NO_STARTSTOP, "the handle of %s is %s already",
                          variable->name, handle->running ? "started" : "stopped");
    }
    if (operation != OPERATION_READ && (variable->flags & PVAR_READ_ONLY))
        return pvar__fail(error, MPITRACE_PVAR_ERR_NO_WRITE,
                          "%s is read-only: it cannot be written or reset", variable->name);
    if (operation == OPERATION_READ_RESET && !(variable->flags & PVAR_ATOMIC))
        return pvar__fail(error, MPITRACE_PVAR_ERR_NO_ATOMIC,
                          "%s is not atomic: read it, then reset it", variable->name);
    if (operation == OPERATION_WRITE && !pvar__is_sum(variable) && !pvar__is_watermark(variable))
        return pvar__fail(error, MPITRACE_PVAR_ERR_NO_WRITE,
                          "%s lives in the process, which is never written to", variable->name);
    return true;
}

static bool awaits_region(const struct pvar_handle *handle)
{
    return handle->variable->bind == MPITRACE_PVAR_BIND_REGION && !handle->elements[0].last.label;
}

bool pvar_handle__apply(struct pvar_handle *handle, enum handle_operation operation,
                        struct pvar_value *values, GError **error)
{
    if (!pvar__check_readable(handle->variable, error) ||
        !pvar_handle__allows(handle, operation, error))
        return false;
    if ((handle->running || operation != OPERATION_READ || awaits_region(handle)) &&
        !catch_up(handle, operation == OPERATION_READ || operation == OPERATION_READ_RESET, error))
        return false;
    for (guint i = 0; operation >= OPERATION_READ && i < handle->count; i++) {
        if (operation == OPERATION_WRITE)
            handle->elements[i].value = (struct pvar_value){.whole = values[i].whole};
        else
            values[i] = handle->elements[i].value;
    }
    if (operation == OPERATION_START)
        start(handle);
    else if (operation == OPERATION_STOP)
        handle->running = false;
    else if (operation == OPERATION_WRITE)
        handle->fresh = false;
    else if (operation != OPERATION_READ)
        reset(handle);
    return true;
}
