#include "record/merge.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/progress.h"
#include "record/ownership.h"
#include "record/parts.h"
#include "record/scheduler_ids.h"
#include "record/unreceived.h"

#define JOBS_LISTED 50
#define MOST_THREADS 8
#define UNPACKED_NAME "\\.(mpitrace\\.[^/]*|jsonl?|ndjson|txt)$|/[^./]+$"
#define UNPACKED_START "^{ *\"format\" *: *\"mpitrace\""

struct input {
    char *path;
    bool was_named;
    struct record *header; /* NULL if it could not be read */
    const char *job;       /* of the header */
    struct record *node;
    GError *error;
};

struct merge {
    GArray *inputs;
    guint skipped;
    bool offers_no_choice;
};

static void clear_input(void *element)
{
    struct input *input = element;

    g_free(input->path);
    record__free(input->header);
    record__free(input->node);
    g_clear_error(&input->error);
}

static int compare_inputs(gconstpointer a, gconstpointer b)
{
    return strcmp(((const struct input *)a)->path, ((const struct input *)b)->path);
}

/* Whoever unpacks a record picks its name, which reports and other files may have as well. */
bool merge__is_record_file(const char *path)
{
    char start[64] = "";

    if (g_str_has_suffix(path, RECORD_SUFFIX))
        return true;
    if (!g_regex_match_simple(UNPACKED_NAME, path, G_REGEX_CASELESS | G_REGEX_RAW, 0) ||
        !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return false;

    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

    if (fd < 0)
        return false;

    bool has_start = read(fd, start, sizeof(start) - 1) > 0;

    close(fd);
    return has_start && g_regex_match_simple(UNPACKED_START, start, G_REGEX_RAW, 0);
}

/* A monitor's directory holds everyone's records, each closed to the other users. */
static bool is_anothers(const char *path)
{
    struct stat file;

    return access(path, R_OK) != 0 && stat(path, &file) == 0 && file.st_uid != getuid();
}

static bool add_directory(GArray *inputs, const char *path, GError **error)
{
    g_autoptr(GDir) directory = g_dir_open(path, 0, error);
    guint before = inputs->len;
    const char *name;

    if (!directory)
        return false;
    while ((name = g_dir_read_name(directory))) {
        g_autofree char *file = g_build_filename(path, name, NULL);

        if (merge__is_record_file(file) && !is_anothers(file))
            g_array_append_vals(inputs, &(struct input){.path = g_steal_pointer(&file)}, 1);
    }
    return inputs->len > before || fail(error,
                                        "%s holds no file ending in " RECORD_SUFFIX
                                        " that is open to you; name the records themselves",
                                        path);
}

struct merge *merge__new(char *const *paths, GError **error)
{
    struct merge *merge = g_new0(struct merge, 1);

    merge->inputs = g_array_new(FALSE, FALSE, sizeof(struct input));
    g_array_set_clear_func(merge->inputs, clear_input);
    for (; *paths; paths++) {
        if (!g_file_test(*paths, G_FILE_TEST_IS_DIR)) {
            g_array_append_vals(merge->inputs,
                                &(struct input){.path = g_strdup(*paths), .was_named = true}, 1);
        } else if (!add_directory(merge->inputs, *paths, error)) {
            merge__free(merge);
            return NULL;
        }
    }
    /* The result must not depend on the order of arguments or directory entries. */
    g_array_sort(merge->inputs, compare_inputs);
    return merge;
}

void merge__free(struct merge *merge)
{
    g_array_unref(merge->inputs);
    g_free(merge);
}

static struct input *input_at(const struct merge *merge, guint index)
{
    return &g_array_index(merge->inputs, struct input, index);
}

guint merge__skipped(const struct merge *merge)
{
    return merge->skipped;
}

char *merge__describe_skipped(const struct merge *merge)
{
    return merge->skipped ? g_strdup_printf("Files left out because they could not be read: %u.",
                                            merge->skipped)
                          : NULL;
}

bool merge__has_input(const struct merge *merge, const char *path)
{
    struct stat wanted, found;

    if (stat(path, &wanted) != 0)
        return false;
    for (guint i = 0; i < merge->inputs->len; i++)
        if (stat(input_at(merge, i)->path, &found) == 0 && found.st_dev == wanted.st_dev &&
            found.st_ino == wanted.st_ino)
            return true;
    return false;
}

/* Deals with the input's error, if it has one. */
static bool skip_or_fail(struct merge *merge, struct input *input, GError **error)
{
    if (!input->error)
        return true;
    if (input->was_named) {
        g_propagate_error(error, g_steal_pointer(&input->error));
        return false;
    }
    log__warning("%s", input->error->message);
    g_clear_error(&input->error);
    merge->skipped++;
    return true;
}

static bool is_job(const struct input *input, const char *job, bool with_steps)
{
    const struct record *header = input->header;

    return !job || !g_strcmp0(header->job_id, job) || !g_strcmp0(header->job_key, job) ||
           !strcmp(input->job, job) || !strcmp(ownership__launch_of(header), job) ||
           (with_steps && ownership__names_job(job, header->job_id, header->job_key));
}

static bool read_headers(struct merge *merge, GError **error)
{
    g_autoptr(scheduler_ids_t) ids = scheduler_ids__new();
    bool ok = true;

    progress__begin("finding jobs", merge->inputs->len);
    for (guint i = 0; i < merge->inputs->len && ok; i++) {
        struct input *input = input_at(merge, i);

        input->header = (input->was_named ? record__load_header : ownership__load_found_header)(
            input->path, &input->error);
        if (input->header)
            scheduler_ids__learn(ids, input->header, input->path);
        ok = skip_or_fail(merge, input, error);
        progress__step();
    }
    for (guint i = 0; i < merge->inputs->len && ok; i++) {
        struct input *input = input_at(merge, i);

        if (!input->header)
            continue;
        scheduler_ids__supply(ids, input->header, input->path);
        input->job = ownership__job_of(input->header);
    }
    progress__end();
    return ok;
}

/* One header for each job that matches. */
static GPtrArray *find_jobs(const struct merge *merge, const char *job, bool with_steps)
{
    g_autoptr(GHashTable) keys = g_hash_table_new(NULL, NULL);
    GPtrArray *headers = g_ptr_array_new();

    for (guint i = 0; i < merge->inputs->len; i++) {
        const struct input *input = input_at(merge, i);

        if (input->header && is_job(input, job, with_steps) &&
            g_hash_table_add(keys, (gpointer)input->job))
            g_ptr_array_add(headers, input->header);
    }
    return headers;
}

/* The id is what people know, but only the key with its user is sure to pick one job. */
static const char *name_to_choose_by(const struct merge *merge, const struct record *header)
{
    const char *const names[] = {header->job_id, header->job_key, ownership__launch_of(header)};

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(GPtrArray) namesakes = find_jobs(merge, names[i], false);

        if (names[i] && namesakes->len == 1)
            return names[i];
    }
    return ownership__job_of(header);
}

static void list_jobs(const struct merge *merge, const GPtrArray *headers)
{
    for (guint i = 0; i < MIN(headers->len, JOBS_LISTED); i++) {
        const struct record *header = headers->pdata[i];

        log__info("--job %s  (size %u) %.60s", name_to_choose_by(merge, header), header->size,
                  header->command ? header->command : "");
    }
    if (headers->len > JOBS_LISTED)
        log__info("and %u more", headers->len - JOBS_LISTED);
}

static bool choose_job(const struct merge *merge, const char *job, const char **key, GError **error)
{
    g_autoptr(GPtrArray) all = find_jobs(merge, NULL, false);
    g_autoptr(GPtrArray) exact = find_jobs(merge, job, false);
    g_autoptr(GPtrArray) matching = find_jobs(merge, job, !exact->len);

    if (all->len == 0)
        return fail(error, "none of the records could be read");
    if (matching->len == 1) {
        *key = ownership__job_of(matching->pdata[0]);
        return true;
    }
    if (merge->offers_no_choice)
        return fail(error, "%s lies among the records of %u jobs; give each job its own directory",
                    input_at(merge, 0)->path, all->len);
    list_jobs(merge, matching->len ? matching : all);
    if (matching->len == 0)
        return fail(error, "no record is of job '%s'; choose one of those above with --job", job);
    return fail(error, "the records are of %u different jobs; choose one of those above with --job",
                matching->len);
}

static void add_missing_strings(GPtrArray *into, const GPtrArray *from)
{
    g_autoptr(GHashTable) present = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < into->len; i++)
        g_hash_table_add(present, into->pdata[i]);
    for (guint i = 0; i < from->len; i++)
        if (g_hash_table_add(present, from->pdata[i]))
            g_ptr_array_add(into, from->pdata[i]);
}

static void take_ranks_and_notes(struct record *job, struct record *node)
{
    if (job->leaks_listed != node->leaks_listed)
        record__add_note(job, "Only some nodes were traced with --leaks, so the list is partial.");
    if (job->mode != node->mode)
        record__add_note(job, "The nodes were not all traced in the same mode.");
    job->size = MAX(job->size, node->size);
    job->leaks_listed |= node->leaks_listed;
    job->suppressed_leaks += node->suppressed_leaks;
    job->suppressed_findings += node->suppressed_findings;
    add_missing_strings(job->unprobed, node->unprobed);
    add_missing_strings(job->notes, node->notes);
    g_array_append_vals(job->builds, node->builds->data, node->builds->len);
    g_ptr_array_extend(job->seen_nodes, node->seen_nodes, NULL, NULL);
    for (guint i = 0; i < node->ranks->len; i++)
        g_ptr_array_add(job->ranks, g_steal_pointer(&node->ranks->pdata[i]));
}

/* A process whose world rank is unknown is told apart by its host and PID. */
static char *identity_of(const struct rank *rank)
{
    if (rank->rank != RANK_UNKNOWN)
        return g_strdup_printf("%d", rank->rank);
    return g_strdup_printf("%u@%s", rank->pid, rank->host ? rank->host : "");
}

static bool covers_more(const struct rank *a, const struct rank *b)
{
    return a->wall_ns != b->wall_ns ? a->wall_ns > b->wall_ns : a->end > b->end;
}

void merge__drop_duplicates(struct record *job)
{
    g_autoptr(GHashTable) slots = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct rank **ranks = (struct rank **)job->ranks->pdata;
    guint kept = 0;

    parts__join(job);
    for (guint i = 0; i < job->ranks->len; i++) {
        struct rank *rank = g_steal_pointer(&ranks[i]);
        g_autofree char *identity = identity_of(rank);
        struct rank **slot = g_hash_table_lookup(slots, identity);

        if (!slot) {
            slot = &ranks[kept++];
            g_hash_table_insert(slots, g_steal_pointer(&identity), slot);
        } else if (rank->pid != (*slot)->pid || rank->host != (*slot)->host) {
            record__add_note(
                job, "Different processes had the same rank; the one seen longest is shown.");
        }
        if (*slot && !covers_more(rank, *slot)) {
            rank__free(rank);
        } else {
            rank__free(*slot);
            *slot = rank;
        }
    }
    g_ptr_array_set_size(job->ranks, (gint)kept);
}

static void load_node(void *element, void *unused G_GNUC_UNUSED)
{
    struct input *input = element;

    input->node = record__load(input->path, &input->error);
    progress__step();
}

/* Parsing takes nearly all the time of a large report, so several files are read at once. */
static bool load_nodes(struct merge *merge, const char *key, GError **error)
{
    int threads = (int)MIN(MIN(g_get_num_processors(), MOST_THREADS), merge->inputs->len);
    g_autoptr(GError) cause = NULL;
    GThreadPool *pool = g_thread_pool_new(load_node, NULL, threads, TRUE, &cause);

    progress__begin("reading records", merge->inputs->len);
    for (guint i = 0; i < merge->inputs->len && !cause; i++) {
        struct input *input = input_at(merge, i);

        if (input->job == key)
            g_thread_pool_push(pool, input, NULL);
        else
            progress__step();
    }
    if (pool)
        g_thread_pool_free(pool, FALSE, TRUE);
    progress__end();
    return !cause || fail(error, "cannot start threads to read the records: %s", cause->message);
}

static bool join_nodes(struct merge *merge, struct record **job, GError **error)
{
    for (guint i = 0; i < merge->inputs->len; i++) {
        struct input *input = input_at(merge, i);
        g_autoptr(record_t) node = g_steal_pointer(&input->node);

        if (!skip_or_fail(merge, input, error))
            return false;
        if (node)
            node->job_id = input->header->job_id;
        if (node && *job)
            take_ranks_and_notes(*job, node);
        else if (node)
            *job = g_steal_pointer(&node);
    }
    return true;
}

/* Leaves *job NULL if all its files were left out. */
static bool load_job(struct merge *merge, const char *key, struct record **job, GError **error)
{
    if (!load_nodes(merge, key, error) || !join_nodes(merge, job, error))
        return false;
    if (*job) {
        merge__drop_duplicates(*job);
        builds__join((*job)->builds);
        record__sort_ranks(*job);
        record__join_commands(*job);
        unreceived__find(*job);
    }
    return true;
}

struct record *merge__load(struct merge *merge, const char *job, GError **error)
{
    g_autoptr(record_t) record = NULL;
    const char *key = NULL;

    if (!read_headers(merge, error) || !choose_job(merge, job, &key, error) ||
        !load_job(merge, key, &record, error))
        return NULL;
    if (!record) {
        fail(error, "none of the job's records could be read");
        return NULL;
    }

    g_autofree char *note = merge__describe_skipped(merge);

    if (note)
        record__add_note(record, "%s", note);
    return g_steal_pointer(&record);
}

GPtrArray *merge__load_all(struct merge *merge, GError **error)
{
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func((GDestroyNotify)record__free);

    if (!read_headers(merge, error))
        return NULL;

    g_autoptr(GPtrArray) headers = find_jobs(merge, NULL, false);

    FOR_EACH (const struct record, header, headers) {
        g_autoptr(record_t) job = NULL;

        if (!load_job(merge, ownership__job_of(header), &job, error))
            return NULL;
        if (job)
            g_ptr_array_add(jobs, g_steal_pointer(&job));
    }
    if (!jobs->len) {
        fail(error, "none of the records could be read");
        return NULL;
    }
    return g_steal_pointer(&jobs);
}

struct record *merge__load_only(struct merge *merge, GError **error)
{
    merge->offers_no_choice = true;
    return merge__load(merge, NULL, error);
}
