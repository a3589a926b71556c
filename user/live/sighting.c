#include "live/sighting.h"

struct sighting *sighting__new(void)
{
    struct sighting *sighting = g_new0(struct sighting, 1);

    sighting->calls = g_array_new(FALSE, TRUE, sizeof(struct sighted_call));
    sighting->awaited = g_array_new(FALSE, TRUE, sizeof(struct operation));
    sighting->pending = g_array_new(FALSE, TRUE, sizeof(struct operation));
    sighting->members = g_array_new(FALSE, TRUE, sizeof(struct member_of));
    return sighting;
}

static void free_sighting(gpointer data)
{
    struct sighting *sighting = data;

    if (!sighting)
        return;
    g_array_unref(sighting->calls);
    g_array_unref(sighting->awaited);
    g_array_unref(sighting->pending);
    g_array_unref(sighting->members);
    g_free(sighting);
}

GPtrArray *sightings__new(void)
{
    return g_ptr_array_new_with_free_func(free_sighting);
}

static int compare(gconstpointer left, gconstpointer right)
{
    const struct sighting *a = *(void *const *)left, *b = *(void *const *)right;

    return strcmp(a->job_id, b->job_id) ?: strcmp(a->job_key, b->job_key) ?: strcmp(a->user, b->user) ?: (a->state.rank > b->state.rank) - (a->state.rank < b->state.rank);
}

void sightings__sort(GPtrArray *sightings)
{
    g_ptr_array_sort(sightings, compare);
}

bool sighting__is_same_job(const struct sighting *a, const struct sighting *b)
{
    return a->job_key == b->job_key && a->user == b->user;
}

struct sighting *sightings__find(const GPtrArray *sightings, u32 pid)
{
    for (guint i = 0; sightings && i < sightings->len; i++)
        if (((struct sighting *)sightings->pdata[i])->state.pid == pid)
            return sightings->pdata[i];
    return NULL;
}

void sighting__write(const struct sighting *sighting, struct message *message)
{
    const char *texts[] = {sighting->job_id, sighting->job_key, sighting->user, sighting->command};
    GArray *arrays[] = {sighting->calls, sighting->awaited, sighting->pending, sighting->members};

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        message__add_text(message, texts[i]);
    message__add_bytes(message, &sighting->state, sizeof(sighting->state));
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++) {
        message__add_number(message, g_array_get_element_size(arrays[i]));
        message__add_bytes(message, arrays[i]->data ?: "",
                           (size_t)arrays[i]->len * g_array_get_element_size(arrays[i]));
    }
}

struct sighting *sighting__read(struct message *message)
{
    struct sighting *sighting = sighting__new();
    const char **texts[] = {&sighting->job_id, &sighting->job_key, &sighting->user,
                            &sighting->command};
    GArray *arrays[] = {sighting->calls, sighting->awaited, sighting->pending, sighting->members};
    const void *bytes;
    size_t length;

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        *texts[i] = g_intern_string(message__text(message));
    bytes = message__bytes(message, &length);
    message->broken |= length != sizeof(sighting->state);
    if (!message->broken)
        memcpy(&sighting->state, bytes, length);
    for (size_t i = 0; i < G_N_ELEMENTS(arrays) && !message->broken; i++) {
        message->broken |= message__number(message) != g_array_get_element_size(arrays[i]);
        bytes = message__bytes(message, &length);
        g_array_append_vals(arrays[i], bytes, length / g_array_get_element_size(arrays[i]));
    }
    return sighting;
}

bool sighting__has_member(const struct sighting *sighting, const struct comm_view *comm, s32 rank)
{
    for (guint i = 0; i < sighting->members->len && comm->id != WORLD_ID; i++) {
        const struct member_of *member = &g_array_index(sighting->members, struct member_of, i);

        if (member->members == comm->members && member->rank == rank)
            return true;
    }
    return comm->id == WORLD_ID;
}
