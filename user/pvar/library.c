#include "pvar/library.h"

#include "base/log.h"
#include "mpi/ob1.h"
#include "mpi/opal_monitoring.h"
#include "mpi/opal_variables.h"
#include "pvar/types.h"

/* Of all variables together, so that a hostile registry cannot hold the tracer up. */
#define MAX_ENUMERATORS 4096

struct library_variables {
    struct opal *opal;
    unsigned enumerators_left;
};

enum queue_kind {
    UNEXPECTED,
    POSTED,
    POSTED_TO_ANY_SOURCE
};

static bool read_queue(struct opal *opal, u64 getter G_GNUC_UNUSED, u64 comm, unsigned kind,
                       GArray *values, GError **error)
{
    struct ob1_comm state;

    if (!ob1__read_comm(opal, comm, &state, error))
        return false;
    if (kind == POSTED_TO_ANY_SOURCE)
        return g_array_append_val(values, state.any_source_posted);

    g_autofree struct ob1_peer *peers = g_new(struct ob1_peer, state.peer_count);

    if (!ob1__read_peers(opal, &state, 0, state.peer_count, peers, error))
        return false;
    for (u32 i = 0; i < state.peer_count; i++)
        g_array_append_vals(values, kind == POSTED ? &peers[i].posted : &peers[i].unexpected, 1);
    return true;
}

/* The variables that the library computes, and how to do the same from outside. */
static const struct reader {
    const char *name;
    bool (*read)(struct opal *opal, u64 getter, u64 comm, unsigned which, GArray *values,
                 GError **error);
    unsigned which;
} readers[] = {
    {"pml_ob1_unexpected_msgq_length", read_queue, UNEXPECTED},
    {"pml_ob1_posted_recvq_length", read_queue, POSTED},
    {OWN_FRAMEWORK "_queues_any_source_posted", read_queue, POSTED_TO_ANY_SOURCE},
    {"pml_monitoring_messages_count", monitoring__read_peers, PML_MESSAGES},
    {"pml_monitoring_messages_size", monitoring__read_peers, PML_BYTES},
    {"osc_monitoring_messages_sent_count", monitoring__read_peers, OSC_SENT_MESSAGES},
    {"osc_monitoring_messages_sent_size", monitoring__read_peers, OSC_SENT_BYTES},
    {"osc_monitoring_messages_recv_count", monitoring__read_peers, OSC_RECEIVED_MESSAGES},
    {"osc_monitoring_messages_recv_size", monitoring__read_peers, OSC_RECEIVED_BYTES},
    {"coll_monitoring_messages_count", monitoring__read_peers, COLL_MESSAGES},
    {"coll_monitoring_messages_size", monitoring__read_peers, COLL_BYTES},
    {"coll_monitoring_o2a_count", monitoring__read_comm, ONE_TO_ALL_COUNT},
    {"coll_monitoring_o2a_size", monitoring__read_comm, ONE_TO_ALL_BYTES},
    {"coll_monitoring_a2o_count", monitoring__read_comm, ALL_TO_ONE_COUNT},
    {"coll_monitoring_a2o_size", monitoring__read_comm, ALL_TO_ONE_BYTES},
    {"coll_monitoring_a2a_count", monitoring__read_comm, ALL_TO_ALL_COUNT},
    {"coll_monitoring_a2a_size", monitoring__read_comm, ALL_TO_ALL_BYTES},
};

static const struct reader *find_reader(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(readers); i++) {
        if (!strcmp(readers[i].name, name))
            return &readers[i];
    }
    return NULL;
}

/* Open MPI 4 closes its monitoring component, and so its variables, but goes on counting. */
static bool is_valid(const struct opal *opal, const struct opal_variable *variable)
{
    const struct reader *reader = find_reader(variable->name);

    return !(variable->raw.flags & OPAL_INVALID) ||
           (reader && reader->read != read_queue &&
            monitoring__is_enabled(opal, variable->raw.getter));
}

static bool read_plain(const struct opal *opal, const struct pvar *variable, u64 address,
                       GArray *numbers, GError **error)
{
    u64 bits;

    if (space__read(opal->mpi.space, address, &bits, pvar_type__bytes(variable->type)))
        return fail(error, "its memory is not mapped");
    bits = pvar_type__widen(variable->type, &bits);
    return g_array_append_val(numbers, bits);
}

/* The key is the library's index, which is looked at anew since its component may have closed. */
static bool read_variable(const struct pvar *variable, const char *object, GArray *values,
                          GError **error)
{
    struct opal *opal = ((struct library_variables *)variable->source)->opal;
    const struct reader *reader = find_reader(variable->name);
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(u64));
    g_autoptr(GError) cause = NULL;
    struct opal_variable now;

    if (!opal_variables__describe(opal, variable->key, &now) || !is_valid(opal, &now))
        return pvar__fail(error, MPITRACE_PVAR_ERR_GONE,
                          "%s is no longer valid: its process or component has gone away",
                          variable->name);

    u64 comm = reader ? opal__find_comm(opal, object, &cause) : 0;

    if (cause)
        return pvar__fail(error, MPITRACE_PVAR_ERR_INVALID_OBJECT, "%s", cause->message);
    if (reader)
        reader->read(opal, now.raw.getter, comm, reader->which, numbers, &cause);
    else
        read_plain(opal, variable, now.raw.context, numbers, &cause);
    if (cause)
        return pvar__fail(error, MPITRACE_PVAR_ERR_UNAVAILABLE, "%s cannot be read: %s",
                          variable->name, cause->message);
    for (guint i = 0; i < numbers->len; i++)
        g_array_append_vals(values, &(struct pvar_value){.whole = g_array_index(numbers, u64, i)},
                            1);
    return true;
}

static const char *why_unreadable(const struct opal *opal, const struct opal_variable *variable,
                                  u64 plain_getter)
{
    const struct opal_pvar *raw = &variable->raw;
    const struct reader *reader = find_reader(variable->name);

    if (reader && reader->read != read_queue && !monitoring__is_enabled(opal, raw->getter))
        return "monitoring is off; start the job with --mca pml_monitoring_enable 1";
    if (!reader && (!plain_getter || raw->getter != plain_getter))
        return "only code in the process can compute it";
    if (raw->type == MPITRACE_PVAR_STRING || raw->type == MPITRACE_PVAR_VERSION_STRING)
        return "it is text, and only numbers are read";
    return NULL;
}

static GArray *read_enumeration(struct library_variables *library,
                                const struct opal_variable *variable)
{
    GArray *enumeration = variable->raw.enumerator ? pvar__new_enumeration() : NULL;
    struct opal_enumerator item;

    for (u32 i = 0;
         library->enumerators_left && opal_variables__enumerator(library->opal, variable, i, &item);
         i++, library->enumerators_left--)
        pvar__add_enumerator(enumeration, item.value, item.name);
    return enumeration;
}

/* MPI_T's variable leaves these receives out. */
static void add_any_source_queue(struct registry *registry, struct pvar posted)
{
    posted.name = readers[POSTED_TO_ANY_SOURCE].name;
    posted.framework = OWN_FRAMEWORK;
    posted.component = "queues";
    posted.description = "Receives from MPI_ANY_SOURCE that wait for a message";
    registry__add(registry, &posted, NULL);
}

static void add(struct library_variables *library, struct registry *registry,
                const struct opal_variable *found, u64 plain_getter)
{
    const struct pvar *namesake = registry__find(registry, found->name, NULL);
    static const struct pvar_access access = {.read = read_variable, .can_restart = true};
    const struct opal_pvar *raw = &found->raw;
    g_autoptr(GArray) enumeration = read_enumeration(library, found);
    struct pvar variable = {
        .name = found->name,
        .framework = found->framework,
        .component = found->component,
        .description = found->description,
        .verbosity = (int)MIN(raw->verbosity, 9) + 1,
        .class = raw->variable_class,
        .type = raw->type,
        .bind = raw->bind,
        .flags = (raw->flags & OPAL_READ_ONLY ? PVAR_READ_ONLY : 0) |
                 (raw->flags & OPAL_CONTINUOUS ? PVAR_CONTINUOUS : 0) |
                 (raw->flags & OPAL_ATOMIC ? PVAR_ATOMIC : 0),
        .enumeration = enumeration,
        .unreadable = why_unreadable(library->opal, found, plain_getter),
        .access = &access,
        .source = library,
        .key = raw->index,
    };

    /* The process must not be able to pass its own figures off as ours. */
    if (!is_valid(library->opal, found) || pvar__has_labels(&variable) ||
        !g_ascii_strncasecmp(found->name, OWN_FRAMEWORK, strlen(OWN_FRAMEWORK)) ||
        (namesake && namesake->source != library))
        return;
    if (registry__add(registry, &variable, NULL) && !strcmp(variable.name, readers[POSTED].name))
        add_any_source_queue(registry, variable);
}

bool library_variables__register(struct library_variables *library, struct registry *registry,
                                 GError **error)
{
    u32 count = opal_variables__count(library->opal, error), corrupt = 0;
    u64 plain_getter = opal_variables__plain_getter(library->opal);
    struct opal_variable found;

    registry__invalidate(registry, library);
    library->enumerators_left = MAX_ENUMERATORS;
    for (u32 i = 0; i < count; i++) {
        if (opal_variables__describe(library->opal, i, &found))
            add(library, registry, &found, plain_getter);
        else
            corrupt++;
    }
    if (corrupt)
        return fail(error, "%u of the %u entries in Open MPI's registry are corrupt", corrupt,
                    count);
    return count > 0;
}

struct library_variables *library_variables__new(struct space *space, GError **error)
{
    struct library_variables library = {.opal = opal__new(space, error)};

    return library.opal ? g_memdup2(&library, sizeof(library)) : NULL;
}

void library_variables__free(struct library_variables *library, struct registry *registry)
{
    if (!library)
        return;
    registry__invalidate(registry, library);
    g_free(library->opal);
    g_free(library);
}
