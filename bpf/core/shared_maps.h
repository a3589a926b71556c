/*
 * Every change to a hash map goes through these, which under the monitor keep each user to a share
 * of it. A map is written as &NAME, so pasting to it gives its enum room_index after an operator.
 */
#pragma once

INLINE bool is_shared_out(u32 room)
{
    return room < ROOM_COUNT && settings.user_share;
}

INLINE long update_within_share(void *map, u32 room, const void *key, const void *value, u64 mode)
{
    long status;

    if (!is_shared_out(room) || (mode == BPF_ANY && bpf_map_lookup_elem(map, key)))
        return bpf_map_update_elem(map, key, value, mode);
    if (!has_room(&tracer.rooms[room], *(const u32 *)key, settings.user_share))
        return -1;
    status = bpf_map_update_elem(map, key, value, BPF_NOEXIST);
    if (!status)
        count_in_room(&tracer.rooms[room], *(const u32 *)key, 1);
    else if (mode == BPF_ANY) /* another thread may have added it meanwhile */
        status = bpf_map_update_elem(map, key, value, BPF_EXIST);
    return status;
}

INLINE void delete_from_share(void *map, u32 room, const void *key)
{
    if (!bpf_map_delete_elem(map, key) && is_shared_out(room))
        count_in_room(&tracer.rooms[room], *(const u32 *)key, -1);
}

INLINE void *find_or_add_within_share(void *map, u32 room, const void *key)
{
    void *value = bpf_map_lookup_elem(map, key);

    if (value)
        return value;
    update_within_share(map, room, key, (const void *)zeros, BPF_NOEXIST);
    return bpf_map_lookup_elem(map, key);
}

INLINE bool has_room_in_ring(u32 room, u32 id)
{
    return !settings.user_share || has_room(&tracer.rooms[room], id, RING_SHARE);
}

INLINE void count_in_ring(u32 room, u32 id, s32 bytes)
{
    if (settings.user_share)
        count_in_room(&tracer.rooms[room], id, RING_ENTRY_BYTES(bytes));
}

#define bpf_map_update_elem(map, ...) update_within_share(map, ~0U map##_room, __VA_ARGS__)
#define bpf_map_delete_elem(map, ...) delete_from_share(map, ~0U map##_room, __VA_ARGS__)
#define find_or_add(map, ...) find_or_add_within_share(map, ~0U map##_room, __VA_ARGS__)
