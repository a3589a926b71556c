#include "capture/kernel/shares.h"

#include <bpf/bpf.h>

/* A thread keeps its view after its job has ended, if it goes on as another program. */
static bool is_in_use(const struct kernel *kernel, u32 account)
{
    const struct room *rooms = kernel->state->rooms;

    return rooms[processes_room].held[account] || rooms[views_room].held[account];
}

/* Account 0 is for the users that find no other. */
static u32 account_of(struct kernel *kernel, uid_t user)
{
    u32 spare = 0;

    for (u32 account = 1; account < MAX_ACCOUNTS; account++) {
        if (!is_in_use(kernel, account))
            spare = spare ?: account;
        else if (kernel->account_users[account] == user)
            return account;
    }
    kernel->account_users[spare] = user;
    return spare;
}

u32 shares__new_id(struct kernel *kernel, uid_t user)
{
    static u32 count;

    count++;
    if (!kernel->user_share)
        return count;
    return (count % (G_MAXUINT32 / MAX_ACCOUNTS) + 1) * MAX_ACCOUNTS + account_of(kernel, user);
}

bool shares__take(const struct kernel *kernel, enum room_index room, u32 id)
{
    if (!kernel->user_share)
        return true;
    if (!has_room(&kernel->state->rooms[room], id, kernel->user_share))
        return false;
    count_in_room(&kernel->state->rooms[room], id, 1);
    return true;
}

void shares__give_back(const struct kernel *kernel, enum room_index room, u32 id)
{
    shares__give_back_bytes(kernel, room, id, 1);
}

void shares__give_back_bytes(const struct kernel *kernel, enum room_index room, u32 id, s32 bytes)
{
    if (kernel->user_share)
        count_in_room(&kernel->state->rooms[room], id, -bytes);
}

bool shares__put(const struct kernel *kernel, int map_fd, enum room_index room, const void *key,
                 const void *value)
{
    u32 id = *(const u32 *)key;

    if (!bpf_map_update_elem(map_fd, key, value, BPF_EXIST))
        return true;
    if (!shares__take(kernel, room, id))
        return false;
    if (!bpf_map_update_elem(map_fd, key, value, BPF_NOEXIST))
        return true;
    shares__give_back(kernel, room, id);
    return false;
}
