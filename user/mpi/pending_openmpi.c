/* The ob1 layer takes every request from one of two free lists, whose blocks are searched whole. */
#include "mpi/pending.h"

#define COMPONENT_NAME_AT 84
#define REQUEST_ACTIVE 2
#define REQUEST_COMPLETED 1
#define REQUEST_OF_COLLECTIVE 4
#define MAX_REQUESTS 65536
#define MAX_BLOCK_HEADER_BYTES 256

struct free_list {
    u64 lifo[10];
    u64 max, allocated, per_block, waiting, item_bytes, alignment, payload[2], item_class;
    u64 pools_and_locks[13];
    struct {
        u64 class, references, sentinel[2], first;
    } blocks;
};

/* mca_pml_base_request_t. */
struct request {
    u64 class, item[6];
    u32 kind;
    u64 status[3];
    u64 complete;
    u32 state;
    u64 functions[6];
    u64 object, flags, type, comm;
    u64 datatype_and_convertor[36];
    u64 tails[5]; /* a struct request_tail, two words later in version 5 */
};

struct request_tail {
    s32 peer, tag;
    u64 process, sequence;
};

struct search {
    const struct target *target;
    const struct mpi_layout *layout;
    struct free_list list;
    GArray *found;
    bool sends, is_version_5;
};

static bool add_if_pending(const struct search *search, u64 address, const struct request *request)
{
    const struct mpi_layout *layout = search->layout;
    struct request_tail tail;
    bool is_inter;

    if (request->state != REQUEST_ACTIVE || request->complete == REQUEST_COMPLETED)
        return true;
    memcpy(&tail, &request->tails[search->is_version_5 ? 2 : 0], sizeof(tail));
    if (request->object != request->comm || search->found->len == MAX_PENDING ||
        tail.peer >= (s64)pending__peer_count(search->target, layout, request->comm, &is_inter) ||
        tail.peer < layout->any_source ||
        (tail.peer >= 0 && target__pointer(search->target, tail.process) !=
                               target__variable(search->target, "ompi_proc_t_class")))
        return false;
    g_array_append_vals(
        search->found,
        &(struct pending){address, request->comm, search->sends ? 0 : tail.sequence + 1, tail.peer,
                          tail.tag, search->sends, tail.tag < layout->any_tag, false},
        1);
    return true;
}

/* Returns how many requests the block has, or -1. */
static s64 search_block(const struct search *search, u64 block)
{
    const struct free_list *list = &search->list;
    u64 stride = (list->item_bytes + list->alignment - 1) / list->alignment * list->alignment;
    u64 address = block;
    struct request request;
    s64 count = 0;

    while (address < block + MAX_BLOCK_HEADER_BYTES + list->alignment &&
           target__pointer(search->target, address) != list->item_class)
        address += sizeof(u64);
    for (; count < (s64)list->allocated &&
           !space__read(search->target->space, address, &request, sizeof(request)) &&
           request.class == list->item_class;
         address += stride, count++)
        if (!add_if_pending(search, address, &request))
            return -1;
    return count;
}

static bool search_list(struct search *search, const char *name)
{
    const struct target *target = search->target;
    u64 address = target__variable(target, name), seen = 0;
    u64 end = address + offsetof(struct free_list, blocks.sentinel);
    struct free_list *list = &search->list;

    if (space__read(target->space, address, list, sizeof(*list)) ||
        list->allocated > MAX_REQUESTS ||
        list->blocks.class != target__variable(target, "opal_list_t_class") ||
        list->alignment - 1 >= 4096)
        return false;
    for (u64 block = list->blocks.first; block != end && seen < list->allocated;
         block = target__pointer(target, block + 2 * sizeof(u64))) {
        s64 count = search_block(search, block);

        if (count <= 0)
            return false;
        seen += count;
    }
    return seen == list->allocated;
}

bool pending__of_open_mpi(const struct target *target, const struct mpi_layout *layout,
                          GArray *found)
{
    struct search search = {target, layout, .found = found,
                            .is_version_5 = layout->null_handle[HANDLE_SESSION]};
    char name[4];

    if (space__read(target->space,
                    target__variable(target, "mca_pml_base_selected_component") + COMPONENT_NAME_AT,
                    name, sizeof(name)) ||
        memcmp(name, "ob1", sizeof(name)) != 0 ||
        !search_list(&search, "mca_pml_base_recv_requests"))
        return false;
    search.sends = true;
    return search_list(&search, "mca_pml_base_send_requests");
}

struct request_facts pending__open_mpi_request(const struct target *target,
                                               const struct mpi_layout *layout G_GNUC_UNUSED,
                                               u64 address)
{
    struct request request;

    if (space__read(target->space, address, &request, offsetof(struct request, flags)))
        return (struct request_facts){0};
    return (struct request_facts){
        true, request.complete == REQUEST_COMPLETED || request.state != REQUEST_ACTIVE,
        request.kind == REQUEST_OF_COLLECTIVE, request.object};
}
