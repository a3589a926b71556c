#include "base/emit.h"
#include "report/perfetto.h"

/* The format counts in microseconds. */
static void write_time(GString *json, const char *key, u64 ns)
{
    char fraction[] = {'.', (char)('0' + ns / 100 % 10), (char)('0' + ns / 10 % 10),
                       (char)('0' + ns % 10)};

    emit__u64(json, key, ns / 1000);
    g_string_append_len(json, fraction, sizeof(fraction));
}

void perfetto__begin(struct perfetto *out, const struct perfetto_event *event)
{
    GString *json = g_string_assign(out->json, out->events++ ? ",\n" : "\n");

    emit__open(json, NULL, '{');
    emit__string(json, "ph", (char[]){event->phase, 0});
    emit__string(json, "name", event->name ?: "unknown");
    if (event->category)
        emit__string(json, "cat", event->category);
    emit__u64(json, "pid", event->track);
    emit__u64(json, "tid", event->tid);
    if (event->phase != 'M')
        write_time(json, "ts", event->unix_ns - MIN(event->unix_ns, out->origin_unix_ns));
    if (event->phase == 'X')
        write_time(json, "dur", event->duration_ns);
    else if (event->phase == 'i')
        emit__string(json, "s", "t");
    else if (event->phase == 'f')
        emit__string(json, "bp", "e");
    else if (event->phase == 'b' || event->phase == 'e')
        g_string_append_printf(json, ",\"id2\":{\"local\":\"0x%llx\"}", event->id);
    if (event->phase == 's' || event->phase == 'f')
        emit__u64(json, "id", event->id);
    emit__open(json, "args", '{');
}

void perfetto__end(struct perfetto *out)
{
    g_string_append(out->json, "}}");
    fwrite(out->json->str, 1, out->json->len, out->stream);
}

void perfetto__name_thread(struct perfetto *out, u32 track, u32 tid, const char *name)
{
    perfetto__begin(out, &(struct perfetto_event){
                             .phase = 'M', .name = "thread_name", .track = track, .tid = tid});
    emit__string(out->json, "name", name);
    perfetto__end(out);
}

void perfetto__partner(struct perfetto *out, s32 peer, s32 tag)
{
    if (peer == RANK_ANY)
        emit__string(out->json, "peer", "any");
    else if (peer >= 0)
        emit__s32(out->json, "peer", peer);
    if (tag == TAG_ANY)
        emit__string(out->json, "tag", "any");
    else if (tag >= 0)
        emit__s32(out->json, "tag", tag);
}
