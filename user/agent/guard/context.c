#include "agent/guard/context.h"

#include <cpuid.h>
#include <string.h>

/* Offsets in the area of xsave. */
#define CONTROL_AT 24
#define XMM_AT 160
#define MAGIC_AT 464
#define SIZE_AT 468
#define LEGACY_BYTES 512 /* followed by the bits of the components that are in use */

#define EXTENDED_MAGIC 0x46505853
#define INITIAL_CONTROL 0x1f80
#define XSAVE_LEAF 0xd

enum component {
    XMM = 1,
    YMM_HALVES,
    BIT_MASKS = 5,
    ZMM_HALVES,
    UPPER_ZMM,
    KEY_RIGHTS = 9,
    COMPONENT_COUNT
};

static u32 offsets[COMPONENT_COUNT];

void context__start(void)
{
    for (u32 component = YMM_HALVES, unused; component < COMPONENT_COUNT; component++)
        __cpuid_count(XSAVE_LEAF, component, unused, offsets[component], unused, unused);
    offsets[XMM] = XMM_AT;
}

u64 *context__register(struct context *context, u8 number)
{
    static const u8 places[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                REG_R12, REG_R13, REG_R14, REG_R15};

    return &context->registers[places[number % sizeof(places)]];
}

static u64 *components_in_use(const struct context *context)
{
    return (u64 *)(context->extended + LEGACY_BYTES);
}

/* One that is not in use is all zeros. */
static void read_part(const struct context *context, enum component component, u32 index, void *to,
                      u32 bytes)
{
    if (*components_in_use(context) >> component & 1)
        memcpy(to, context->extended + offsets[component] + index * bytes, bytes);
    else
        memset(to, 0, bytes);
}

void context__vector(const struct context *context, u8 number, u8 value[VECTOR_BYTES])
{
    if (number >= 16) {
        read_part(context, UPPER_ZMM, number - 16, value, VECTOR_BYTES);
        return;
    }
    read_part(context, XMM, number, value, 16);
    read_part(context, YMM_HALVES, number, value + 16, 16);
    read_part(context, ZMM_HALVES, number, value + 32, 32);
}

u64 context__bit_mask(const struct context *context, u8 number)
{
    u64 mask;

    read_part(context, BIT_MASKS, number, &mask, sizeof(mask));
    return mask;
}

struct touch context__touch_by_kernel(const struct context *context)
{
    return (struct touch){.pc = context->registers[REG_RIP] - CALL_INSTRUCTION_BYTES,
                          .sp = context->registers[REG_RSP],
                          .fp = context->registers[REG_RBP],
                          .is_by_kernel = true};
}

void context__set_key_rights(struct context *context, u32 bits, u32 value)
{
    u32 rights;

    if (!bits)
        return;
    read_part(context, KEY_RIGHTS, 0, &rights, sizeof(rights));
    *(u32 *)(context->extended + offsets[KEY_RIGHTS]) = (rights & ~bits) | value;
    *components_in_use(context) |= 1 << KEY_RIGHTS;
}

static u32 extended_bytes(const u8 *extended)
{
    return *(const u32 *)(extended + MAGIC_AT) == EXTENDED_MAGIC
               ? *(const u32 *)(extended + SIZE_AT)
               : LEGACY_BYTES;
}

static u8 *place_extended(const struct context *context, u64 top)
{
    return (u8 *)((top - extended_bytes(context->extended)) & -64ULL);
}

/* Aligned as after a call. */
struct signal_frame *context__place_frame(const struct context *context, u64 top)
{
    return (void *)((((u64)place_extended(context, top) - sizeof(struct signal_frame)) & -16ULL) -
                    sizeof(u64));
}

struct signal_frame *context__copy_frame(const struct context *context, const siginfo_t *info,
                                         u64 top)
{
    struct signal_frame *frame = context__place_frame(context, top);

    frame->context = *context;
    frame->info = *info;
    frame->context.extended =
        memcpy(place_extended(context, top), context->extended, extended_bytes(context->extended));
    return frame;
}

bool context__restore(struct context *context, const struct context *saved)
{
    u32 bytes = extended_bytes(context->extended);

    if (!kernel__can_read((u64)saved, sizeof(*saved)) ||
        (saved->extended && !kernel__can_read((u64)saved->extended, LEGACY_BYTES)))
        return false;
    if (saved->extended && extended_bytes(saved->extended) < bytes)
        bytes = extended_bytes(saved->extended);
    if (saved->extended && !kernel__can_read((u64)saved->extended, bytes))
        return false;
    memcpy(context->registers, saved->registers, sizeof(saved->registers));
    if (saved->extended)
        memcpy(context->extended, saved->extended, bytes);
    else
        context__reset_extended(context);
    return true;
}

void context__reset_extended(struct context *context)
{
    *components_in_use(context) &= 1 << KEY_RIGHTS;
    *(u32 *)(context->extended + CONTROL_AT) = INITIAL_CONTROL;
}
