#include "agent/guard/transfers.h"

#include <sys/socket.h>
#include <sys/uio.h>

#include "agent/guard/pages.h"

enum shape {
    SHAPE_NONE,
    SHAPE_BYTES,    /* an address and a length */
    SHAPE_VECTOR,   /* an array of struct iovec and its length */
    SHAPE_MESSAGE,  /* a struct msghdr */
    SHAPE_MESSAGES, /* an array of struct mmsghdr */
};

/* The memory is named from the second argument on. */
static const struct transfer {
    u8 shape;
    bool stores;
} transfers[] = {
    [SYS_read] = {SHAPE_BYTES, true},        [SYS_write] = {SHAPE_BYTES, false},
    [SYS_pread64] = {SHAPE_BYTES, true},     [SYS_pwrite64] = {SHAPE_BYTES, false},
    [SYS_recvfrom] = {SHAPE_BYTES, true},    [SYS_sendto] = {SHAPE_BYTES, false},
    [SYS_readv] = {SHAPE_VECTOR, true},      [SYS_writev] = {SHAPE_VECTOR, false},
    [SYS_preadv] = {SHAPE_VECTOR, true},     [SYS_pwritev] = {SHAPE_VECTOR, false},
    [SYS_preadv2] = {SHAPE_VECTOR, true},    [SYS_pwritev2] = {SHAPE_VECTOR, false},
    [SYS_recvmsg] = {SHAPE_MESSAGE, true},   [SYS_sendmsg] = {SHAPE_MESSAGE, false},
    [SYS_recvmmsg] = {SHAPE_MESSAGES, true}, [SYS_sendmmsg] = {SHAPE_MESSAGES, false},
};

bool transfers__is_one(long number)
{
    return (u64)number < sizeof(transfers) / sizeof(*transfers) && transfers[number].shape;
}

/* A truncated datagram counts for more bytes than there was room for. */
static void judge_parts(struct touch touch, const struct iovec *parts, u64 count, u64 moved)
{
    for (const struct iovec *part = parts; part < parts + count && moved; part++) {
        touch.address = (u64)part->iov_base;
        touch.bytes = part->iov_len < moved ? part->iov_len : moved;
        moved -= touch.bytes;
        if (touch.bytes && pages__meet(0, touch.address, touch.address + touch.bytes))
            guard.client->judge(&touch);
    }
}

static void judge_vector(struct touch touch, const struct iovec *parts, u64 count, u64 moved)
{
    if (count && count <= UIO_MAXIOV && kernel__can_read((u64)parts, count * sizeof(*parts)))
        judge_parts(touch, parts, count, moved);
}

void transfers__judge(long number, const struct context *context)
{
    const u64 *registers = context->registers;
    u64 address = registers[REG_RSI], count = registers[REG_RDX], result = registers[REG_RAX];
    const struct mmsghdr *messages = (const void *)address;
    const struct msghdr *message = (const void *)address;
    struct transfer transfer = transfers[number];
    struct touch touch = context__touch_by_kernel(context);

    touch.stores = transfer.stores;
    touch.loads = !transfer.stores;
    if (transfer.shape == SHAPE_BYTES) {
        judge_parts(touch, &(struct iovec){(void *)address, count}, 1, result);
    } else if (transfer.shape == SHAPE_VECTOR) {
        judge_vector(touch, (const void *)address, count, result);
    } else if (transfer.shape == SHAPE_MESSAGE) {
        if (kernel__can_read(address, sizeof(*message)))
            judge_vector(touch, message->msg_iov, message->msg_iovlen, result);
    } else if (kernel__can_read(address, result * sizeof(*messages))) {
        for (const struct mmsghdr *one = messages; one < messages + result; one++)
            judge_vector(touch, one->msg_hdr.msg_iov, one->msg_hdr.msg_iovlen, one->msg_len);
    }
}
