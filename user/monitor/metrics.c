#include "monitor/metrics.h"

#include "base/clock.h"
#include "monitor/job_series.h"

#define MAX_RUNNING_JOBS 128
#define MAX_ENDED_JOBS 32
#define LINGER_NS (METRICS_LINGER_S * SECOND_NS)

struct ended_job {
    struct job_series *series;
    u64 ended_ns;
};

struct metrics {
    const struct service *service;
    GPtrArray *running; /* struct job_series */
    GArray *ended;      /* oldest first */
};

static void clear_ended_job(gpointer job)
{
    job_series__free(((struct ended_job *)job)->series);
}

struct metrics *metrics__new(const struct service *service)
{
    struct metrics *metrics = g_new(struct metrics, 1);

    metrics->service = service;
    metrics->running = g_ptr_array_new_with_free_func((GDestroyNotify)job_series__free);
    metrics->ended = g_array_new(FALSE, FALSE, sizeof(struct ended_job));
    g_array_set_clear_func(metrics->ended, clear_ended_job);
    return metrics;
}

void metrics__free(struct metrics *metrics)
{
    g_ptr_array_unref(metrics->running);
    g_array_unref(metrics->ended);
    g_free(metrics);
}

static gboolean is_for(gconstpointer series, gconstpointer data)
{
    const struct identity *identity = data;

    return job_series__is_for(series, identity->job_key, identity->uid);
}

/* Takes the job's series out of the running ones, or makes new ones. */
static struct job_series *take_series(struct metrics *metrics, const struct identity *identity)
{
    guint index;

    if (g_ptr_array_find_with_equal_func(metrics->running, identity, is_for, &index))
        return g_ptr_array_steal_index(metrics->running, index);
    /* Two series with the same labels would spoil the whole scrape. */
    for (index = metrics->ended->len; index-- > 0;) {
        if (is_for(g_array_index(metrics->ended, struct ended_job, index).series, identity))
            g_array_remove_index(metrics->ended, index);
    }
    return job_series__new(identity);
}

static struct rank *give_rank(void *slot)
{
    return g_steal_pointer((struct rank **)slot);
}

void metrics__note_end(struct metrics *metrics, struct record *record)
{
    static const struct pvar_source source = {.measure = give_rank};
    struct identity identity = {.job_id = record->job_id,
                                .job_key = record->job_key,
                                .program = ((struct rank *)record->ranks->pdata[0])->program,
                                .uid = record->origin.uid};
    struct ended_job job = {take_series(metrics, &identity), clock__now_ns()};

    job_series__begin(job.series);
    for (guint i = 0; i < record->ranks->len; i++) {
        struct subject *rank =
            subject__new(&(struct subject){.source = &source, .traced = &record->ranks->pdata[i]});

        job_series__add(job.series, rank);
        subject__unref(rank);
    }
    job_series__end(job.series, false);
    g_array_append_val(metrics->ended, job);
    if (metrics->ended->len > MAX_ENDED_JOBS)
        g_array_remove_index(metrics->ended, 0);
}

static guint count_jobs_of(const GPtrArray *jobs, uid_t user)
{
    guint count = 0;

    for (guint i = 0; i < jobs->len; i++)
        count += ((const struct identity *)jobs->pdata[i])->uid == user;
    return count;
}

static gboolean is_same_job(gconstpointer left, gconstpointer right)
{
    const struct identity *a = left, *b = right;

    return a->job_key == b->job_key && a->uid == b->uid;
}

/* Every user's first job, then their second, and so on, so that nobody crowds out the others. */
static GPtrArray *choose_jobs(const GPtrArray *ranks)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_autoptr(GArray) turns = g_array_new(FALSE, FALSE, sizeof(guint));
    GPtrArray *chosen = g_ptr_array_new();

    for (guint i = 0; i < ranks->len; i++) {
        struct identity *job = &((struct subject *)ranks->pdata[i])->identity;

        if (g_ptr_array_find_with_equal_func(all, job, is_same_job, NULL))
            continue;
        g_array_append_vals(turns, &(guint){count_jobs_of(all, job->uid)}, 1);
        g_ptr_array_add(all, job);
    }
    for (guint turn = 0; turn < MAX_RUNNING_JOBS; turn++) {
        for (guint i = 0; i < all->len && chosen->len < MAX_RUNNING_JOBS; i++)
            if (g_array_index(turns, guint, i) == turn)
                g_ptr_array_add(chosen, all->pdata[i]);
    }
    return chosen;
}

/* Returns how many ranks found no room. */
static unsigned read_running_jobs(struct metrics *metrics)
{
    const GPtrArray *ranks = service__subjects(metrics->service);
    GPtrArray *running = g_ptr_array_new_with_free_func((GDestroyNotify)job_series__free);
    g_autoptr(GPtrArray) chosen = choose_jobs(ranks);
    unsigned omitted = 0;

    for (guint i = 0; i < chosen->len; i++) {
        g_ptr_array_add(running, take_series(metrics, chosen->pdata[i]));
        job_series__begin(running->pdata[i]);
    }
    for (guint i = 0; i < ranks->len; i++) {
        struct subject *rank = ranks->pdata[i];
        guint index;

        if (!g_ptr_array_find_with_equal_func(running, &rank->identity, is_for, &index)) {
            omitted++;
            continue;
        }
        subject__refresh(rank);
        job_series__add(running->pdata[index], rank);
    }
    g_ptr_array_unref(metrics->running);
    metrics->running = running;
    return omitted;
}

void metrics__write(struct metrics *metrics, struct exposition *page)
{
    static const struct metric omitted = {"monitor_omitted_ranks", "gauge",
                                          "Ranks left off this page by the limit on jobs."};
    GArray *ended = metrics->ended;

    exposition__add(page, &omitted, "", "", read_running_jobs(metrics));
    for (guint i = 0; i < metrics->running->len; i++) {
        job_series__end(metrics->running->pdata[i], true);
        job_series__write(metrics->running->pdata[i], page);
    }
    while (ended->len &&
           g_array_index(ended, struct ended_job, 0).ended_ns + LINGER_NS < clock__now_ns())
        g_array_remove_index(ended, 0);
    for (guint i = 0; i < ended->len; i++)
        job_series__write(g_array_index(ended, struct ended_job, i).series, page);
}
