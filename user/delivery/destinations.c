#include "delivery/destinations.h"

#include <string.h>
#include <sys/stat.h>

#define SUFFIX ".mpitrace"
#define MAX_NAME_PART 64

static void free_destination(gpointer data)
{
    struct destination *destination = data;

    g_free(destination->path);
    g_free(destination->checkpoint_path);
    g_free(destination);
}

void destinations__init(struct destinations *destinations, const char *given)
{
    *destinations = (struct destinations){
        .given = given, .by_job = g_hash_table_new_full(NULL, NULL, NULL, free_destination)};
}

void destinations__clear(struct destinations *destinations)
{
    g_hash_table_unref(destinations->by_job);
}

static char *name_part(const char *text)
{
    char *part = g_strndup(text && *text ? text : "job", MAX_NAME_PART);

    g_strcanon(part, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-", '_');
    if (strchr(".-", part[0]))
        part[0] = '_';
    return part;
}

static gboolean uses_path(gpointer job_key, gpointer data, gpointer path)
{
    const struct destination *destination = data;

    (void)job_key;
    return !strcmp(destination->path, path) || !g_strcmp0(destination->checkpoint_path, path);
}

/* Of the name itself: a link counts even if it leads nowhere. 0 if there is no such name. */
static mode_t mode_of(const char *path)
{
    struct stat status;

    return lstat(path, &status) == 0 ? status.st_mode : 0;
}

static bool is_taken(const struct destinations *destinations, char *path)
{
    return mode_of(path) || g_hash_table_find(destinations->by_job, uses_path, path);
}

/* The job's other tracers may be writing to the same folder, with the same name in mind. */
static char *share_label(const struct destinations *destinations, const struct record *record)
{
    const struct rank *first = record->ranks->pdata[0];
    g_autofree char *host = name_part(first->host);

    if (!destinations->wrappers || (record->size && destinations->wrappers >= record->size))
        return g_strdup("");
    return g_strdup_printf(".%s.rank%d", host, first->rank);
}

char *destinations__path(const struct destinations *destinations, const struct record *record,
                         const char *label)
{
    const char *given = destinations->given;
    g_autofree char *program = name_part(((const struct rank *)record->ranks->pdata[0])->program);
    g_autofree char *job = name_part(record->job_id);
    g_autofree char *share = share_label(destinations, record);
    g_autofree char *stem = given ? g_strdup(given) : g_strdup_printf("%s.%s" SUFFIX, program, job);
    const char *suffix = g_str_has_suffix(stem, SUFFIX) ? SUFFIX : "";
    char *path;

    if (given && ((!*label && !*share) || !strcmp(given, "/dev/null")))
        return g_steal_pointer(&stem);
    stem[strlen(stem) - strlen(suffix)] = '\0';
    path = g_strconcat(stem, share, label, suffix, NULL);
    if (given && !*label)
        return path;
    for (unsigned copy = 2; is_taken(destinations, path); copy++) {
        g_free(path);
        path = g_strdup_printf("%s%s%s-%u%s", stem, share, label, copy, suffix);
    }
    return path;
}

const struct destination *destinations__of(struct destinations *destinations,
                                           const struct record *record)
{
    struct destination *destination = g_hash_table_lookup(destinations->by_job, record->job_key);
    g_autofree char *label = NULL;

    if (destination)
        return destination;
    destination = g_new0(struct destination, 1);
    /* A spawned job may end, or reach a checkpoint, before the job that spawned it. */
    destination->number =
        destinations->has_first || record->has_elder ? 2 + destinations->others++ : 1;
    destinations->has_first |= destination->number == 1;
    label = destination->number > 1 && destinations->given
                ? g_strdup_printf(".%u", destination->number)
                : g_strdup("");
    destination->serial = record->serial;
    destination->path = destinations__path(destinations, record, label);
    /* An earlier run's file stays until there is a final record to take its place. */
    if (!mode_of(destination->path))
        destination->checkpoint_path = g_strdup(destination->path);
    else if (S_ISREG(mode_of(destination->path)))
        destination->checkpoint_path = destinations__path(destinations, record, ".checkpoint");
    g_hash_table_insert(destinations->by_job, (gpointer)record->job_key, destination);
    return destination;
}

void destinations__give_back(struct destinations *destinations,
                             const struct destination *destination)
{
    if (destination->number == 1)
        destinations->has_first = false;
    else
        destinations->others--;
}
