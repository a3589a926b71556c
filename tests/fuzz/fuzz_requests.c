/* The bytes that a caller sends to a tracer's socket, after a request that opens this process. */
#include "fuzz_support.h"
#include "pvar/protocol.h"
#include "pvar/service.h"
#include "socket/address.h"
#include "socket/server_private.h"

static struct rank *measure(void *traced G_GNUC_UNUSED)
{
    struct rank *rank = rank__new();
    struct call call = {.name = g_intern_string("MPI_Send"), .class_name = g_intern_string("p2p")};

    g_array_append_val(rank->calls, call);
    return rank;
}

static void add_regions(void *traced G_GNUC_UNUSED, struct rank *rank G_GNUC_UNUSED)
{
}

static enum quality coverage(void *traced G_GNUC_UNUSED, unsigned function)
{
    return function % (QUALITY_UNKNOWN + 1);
}

static u64 take_extreme(void *traced G_GNUC_UNUSED, const char *kind, bool most, u64 *live)
{
    return (*live = strlen(kind)) + most;
}

static void open_own_process(int fd)
{
    SCOPED_MESSAGE(request);
    struct process_key key;

    g_assert(address__process_key(0, &key) == 0);
    message__add_text(&request, REQUEST_OPEN);
    message__add_text(&request, key.text);
    send(fd, &(u32){request.length}, sizeof(u32), 0);
    send(fd, request.bytes, request.length, 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct pvar_source source = {measure, add_regions, coverage, take_extreme};
    struct service *service = service__new(NULL);
    struct space *space = space__new(-1);
    struct subject *subject = service__add(
        service, &(struct subject){.pid = getpid(), .source = &source, .space = space});
    char replies[4096];
    int ends[2];

    g_assert(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    g_assert(connection__open(service__server(service), ends[1]));
    open_own_process(ends[0]);
    send(ends[0], data, size, 0);
    while (g_main_context_iteration(NULL, FALSE))
        while (recv(ends[0], replies, sizeof(replies), 0) > 0)
            continue;
    service__remove(service, subject);
    service__free(service);
    space__free(space);
    close(ends[0]);
    return 0;
}
