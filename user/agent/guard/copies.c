#include "agent/guard/copies.h"

#include <string.h>

#include "agent/guard/routines.h"
#include "agent/guard/shadow.h"

#define CODE_BYTES (128ULL << 20)
#define MAX_POINTS (CODE_BYTES / 32)
#define MAX_BLOCK_INSTRUCTIONS 64ULL
/* More than one instruction can take. */
#define MOST_BYTES_EACH 512
#define MOST_POINTS_EACH 12
#define PROLOGUE_BYTES 27

enum {
    RAX,
    RCX,
    RDX,
    RSP = 4,
    RBP
};

/* Where the program's registers are, beside those that hold their own values. */
enum stage {
    STAGE_OWN,
    STAGE_SPILLED,   /* rax, rcx and rdx are in their slots */
    STAGE_AT_TARGET, /* and so is the address */
    STAGE_SPARE,     /* the spare register is in its slot */
};

/* It holds from its offset to that of the next. */
struct point {
    u64 pc;
    u32 offset;
    u32 checked; /* the offset of the struct copied_instruction that is being checked, or 0 */
    u8 stage, spare;
};

/* Neither is ever used again, since a thread may be anywhere in there. */
static u8 *code;
static struct point *points;
static u32 code_used = sizeof(u64), point_count;

/* For one more block. */
static bool make_room(void)
{
    static u64 code_bytes, point_bytes;
    u64 code_needed = code_used + MAX_BLOCK_INSTRUCTIONS * MOST_BYTES_EACH;
    u64 points_needed = point_count + MAX_BLOCK_INSTRUCTIONS * MOST_POINTS_EACH;

    return code_needed <= CODE_BYTES && points_needed <= MAX_POINTS &&
           kernel__extend(code, &code_bytes, code_needed, PROT_READ | PROT_WRITE | PROT_EXEC) &&
           kernel__extend(points, &point_bytes, points_needed * sizeof(*points),
                          PROT_READ | PROT_WRITE);
}

bool copies__start(void)
{
    code = kernel__reserve(CODE_BYTES, PROT_NONE);
    points = kernel__reserve(MAX_POINTS * sizeof(*points), PROT_NONE);
    return code && points && make_room();
}

static void put(const void *bytes, u32 count)
{
    memcpy(code + code_used, bytes, count);
    code_used += count;
}

#define PUT(...) put((const u8[]){__VA_ARGS__}, sizeof((const u8[]){__VA_ARGS__}))

static void put_u32(u32 value)
{
    put(&value, sizeof(value));
}

static void mark_point(struct point point)
{
    point.offset = code_used;
    points[point_count] = point;
    __atomic_store_n(&point_count, point_count + 1, __ATOMIC_RELEASE);
}

static void mark(u64 pc, enum stage stage)
{
    mark_point((struct point){.pc = pc, .stage = stage});
}

static void move_by_slot(u8 opcode, u8 number, u32 slot)
{
    PUT(0x65, 0x48 | number >> 3 << 2, opcode, (number & 7) << 3 | 4, 0x25);
    put_u32(slot);
}

static void save(u8 number, u32 slot)
{
    move_by_slot(0x89, number, slot);
}

static void load(u8 number, u32 slot)
{
    move_by_slot(0x8b, number, slot);
}

static void set(u8 number, u64 value)
{
    PUT(0x48 | number >> 3, 0xb8 | (number & 7));
    put(&value, sizeof(value));
}

static void spill(u64 pc, u32 checked)
{
    mark(pc, STAGE_OWN);
    save(RAX, SLOT_RAX);
    save(RCX, SLOT_RCX);
    save(RDX, SLOT_RDX);
    mark_point((struct point){.pc = pc, .checked = checked, .stage = STAGE_SPILLED});
}

static void unspill(void)
{
    load(RAX, SLOT_RAX);
    load(RCX, SLOT_RCX);
    load(RDX, SLOT_RDX);
}

/* Into rdx. It may change rcx. */
static void put_address(const struct copied_instruction *instruction, u64 next)
{
    bool has_base = instruction->base != NO_REGISTER, has_index = instruction->index != NO_REGISTER;
    u8 base = has_base ? instruction->base : RBP, index = has_index ? instruction->index : RSP;

    if (base == BASE_IS_RIP || (!has_base && !has_index)) {
        set(RDX, (has_base ? next : 0) + instruction->displacement);
    } else {
        /* lea displacement(base, index, scale), %rdx */
        PUT(0x48 | index >> 3 << 1 | base >> 3, 0x8d, has_base ? 0x94 : 0x14,
            __builtin_ctz(instruction->scale) << 6 | (index & 7) << 3 | (base & 7));
        put_u32(instruction->displacement);
    }
    if (instruction->flags & OPERAND_IS_NARROW)
        PUT(0x89, 0xd2); /* mov %edx, %edx */
    if (instruction->flags & OPERAND_IN_FS) {
        PUT(0xf3, 0x48, 0x0f, 0xae, 0xc1); /* rdfsbase %rcx */
        PUT(0x48, 0x8d, 0x14, 0x0a);       /* lea (%rdx, %rcx), %rdx */
    }
}

/* Traps if the table at rax has a count for up to 32 bytes, which lie so far after rdx. */
static void put_look(u32 offset, u32 bytes)
{
    _Static_assert(SHADOW_COUNTS == 1ULL << (32 - 5) && SHADOW_GRANULE_BYTES * 8 == 1 << 5,
                   "as below");
    PUT(0x8d, 0x0c, 0xd5); /* lea offset * 8(, %rdx, 8), %ecx */
    put_u32(offset * 8);
    PUT(0xc4, 0xe3, 0xfb, 0xf0, 0xc9, 5); /* rorx $5, %rcx, %rcx */
    PUT(0x89, 0xc9);                      /* mov %ecx, %ecx */
    if (bytes <= 2 * SHADOW_GRANULE_BYTES)
        PUT(0x0f, bytes <= SHADOW_GRANULE_BYTES ? 0xb6 : 0xb7); /* movzb or movzw */
    else
        PUT(bytes <= 4 * SHADOW_GRANULE_BYTES ? 0x40 : 0x48, 0x8b); /* movl or movq */
    PUT(0x0c, 0x08);                                                /* (%rax, %rcx), %rcx */
    PUT(0xe3, 1, 0xf4);                                             /* jrcxz over a hlt */
}

static void put_check(const struct copied_instruction *instruction, u64 pc)
{
    spill(pc, (const u8 *)instruction - code);
    if (instruction->flags & (OPERAND_IS_STRING | OPERAND_GATHERS)) {
        PUT(0xf4);
        return;
    }
    put_address(instruction, pc + instruction->length);
    for (int stores = 0; stores < 2; stores++) {
        if (!(instruction->flags & (stores ? OPERAND_STORES : OPERAND_LOADS)))
            continue;
        set(RAX, (u64)shadow__table(stores));
        for (u32 done = 0; done < instruction->bytes; done += 32)
            put_look(done, instruction->bytes - done);
        /* Where it is not aligned, it reaches into one granule more. */
        if (instruction->bytes > 1)
            put_look(instruction->bytes - 1, 1);
    }
    unspill();
}

static void put_plain(const struct copied_instruction *instruction, const u8 *bytes, u64 pc)
{
    u64 next = pc + instruction->length;
    u8 *modrm;

    mark(pc, STAGE_OWN);
    if (instruction->base != BASE_IS_RIP) {
        put(bytes, instruction->length);
        return;
    }
    save(instruction->spare, SLOT_SPARE);
    mark_point((struct point){.pc = pc, .stage = STAGE_SPARE, .spare = instruction->spare});
    set(instruction->spare, next);
    modrm = code + code_used + instruction->modrm_offset;
    put(bytes, instruction->length);
    *modrm = 0x80 | (*modrm & 0x38) | (instruction->spare & 7);
    mark_point((struct point){.pc = next, .stage = STAGE_SPARE, .spare = instruction->spare});
    load(instruction->spare, SLOT_SPARE);
}

/* To the address in rdx. Moving the stack pointer is the last that a call or return does. */
static void put_departure(s32 popped_bytes, u32 routine_slot)
{
    save(RDX, SLOT_TARGET);
    if (popped_bytes) {
        PUT(0x48, 0x8d, 0xa4, 0x24); /* lea popped_bytes(%rsp), %rsp */
        put_u32(popped_bytes);
    }
    mark(0, STAGE_AT_TARGET);
    PUT(0x65, 0xff, 0x24, 0x25); /* jmp *%gs:routine_slot */
    put_u32(routine_slot);
}

static void put_jump(u64 target, u32 routine_slot)
{
    spill(target, 0);
    set(RDX, target);
    put_departure(0, routine_slot);
}

static void put_branch(const struct copied_instruction *instruction, u64 pc, u32 routine_slot)
{
    u32 after;

    mark(pc, STAGE_OWN);
    PUT(0x70 | (instruction->condition ^ 1), 0);
    after = code_used;
    put_jump(pc + instruction->length + instruction->displacement, routine_slot);
    code[after - 1] = code_used - after;
}

static void put_transfer(const struct copied_instruction *instruction, u64 pc, u32 routine_slot)
{
    u64 next = pc + instruction->length;

    spill(pc, 0);
    if (instruction->flow == GOES_BY_RETURN) {
        PUT(0x48, 0x8b, 0x14, 0x24); /* mov (%rsp), %rdx */
        put_departure(sizeof(u64) + instruction->displacement, routine_slot);
        return;
    }
    if (!(instruction->flags & OPERAND_IS_TARGET)) {
        set(RDX, next + instruction->displacement);
    } else if (instruction->bytes) {
        put_address(instruction, next);
        PUT(0x48, 0x8b, 0x12); /* mov (%rdx), %rdx */
    } else {
        PUT(0x48 | instruction->base >> 3, 0x8b,
            0xd0 | (instruction->base & 7)); /* mov base, %rdx */
    }
    if (instruction->flow == GOES_BY_CALL) {
        set(RAX, next);
        PUT(0x48, 0x89, 0x44, 0x24, 0xf8); /* mov %rax, -8(%rsp) */
    }
    put_departure(instruction->flow == GOES_BY_CALL ? -(s32)sizeof(u64) : 0, routine_slot);
}

static bool goes_on(const struct copied_instruction *instruction)
{
    return instruction->flow == GOES_ON || instruction->flow == GOES_BY_CONDITION;
}

/* The copy outlives the chunk, so it begins with its own list of the instructions. */
static u32 list_instructions(const struct chunk *chunk, u64 offset, u32 most)
{
    u32 count = 0;

    for (bool more = true; more && count < most && offset < CODE_CHUNK_BYTES; count++) {
        const struct copied_instruction *instruction = &chunk->instructions[offset];

        put(instruction, sizeof(*instruction));
        more = goes_on(instruction);
        offset += instruction->length;
    }
    return count;
}

static u32 put_block(const struct chunk *chunk, u64 pc, bool is_alone)
{
    u32 routine_slot = is_alone ? SLOT_LEAVE : SLOT_LOOK_UP;

    code_used += -code_used % sizeof(u64);

    const struct copied_instruction *first = (const void *)(code + code_used), *instruction;
    u32 count =
        list_instructions(chunk, pc - chunk->address, is_alone ? 1 : MAX_BLOCK_INSTRUCTIONS);
    u32 start;

    put(&(u64){-pc}, sizeof(pc));
    start = code_used;
    mark(pc, STAGE_SPILLED);
    unspill();
    for (instruction = first; instruction < first + count; pc += instruction++->length) {
        if (instruction->flow == GOES_UNCOPIED) {
            put_jump(pc, SLOT_LEAVE);
            break;
        }
        if (instruction->bytes && !is_alone)
            put_check(instruction, pc);
        if (instruction->flow == GOES_ON)
            put_plain(instruction, chunk->code + (pc - chunk->address), pc);
        else if (instruction->flow == GOES_BY_CONDITION)
            put_branch(instruction, pc, routine_slot);
        else
            put_transfer(instruction, pc, routine_slot);
    }
    if (goes_on(&first[count - 1]))
        put_jump(pc, routine_slot);
    return start;
}

u64 copies__entry(u64 address, bool is_alone, bool may_ask)
{
    struct chunk *chunk = chunks__find(address, may_ask);
    u32 offset = address % CODE_CHUNK_BYTES, *copy;

    if (!chunk)
        return 0;
    copy = &chunk->copies[is_alone][offset];
    if (!*copy && !make_room()) {
        common__end(LIMIT_NO_MEMORY);
        return 0;
    }
    if (!*copy)
        *copy = put_block(chunk, address, is_alone);
    if (!is_alone && !chunk->may_change)
        __atomic_store_n(&routine_targets[address % TARGET_SLOTS], code + *copy, __ATOMIC_RELEASE);
    return chunk->instructions[offset].flow == GOES_UNCOPIED ? 0
                                                             : (u64)code + *copy + PROLOGUE_BYTES;
}

static bool is_in_routine(u64 address)
{
    return address >= (u64)routine_leave && address < (u64)routines_end;
}

bool copies__hold(u64 address)
{
    return address - (u64)code < CODE_BYTES || is_in_routine(address);
}

static const struct point *point_at(u32 offset)
{
    u32 low = 0, high = __atomic_load_n(&point_count, __ATOMIC_ACQUIRE);

    while (high - low > 1) {
        u32 middle = (low + high) / 2;

        if (points[middle].offset <= offset)
            low = middle;
        else
            high = middle;
    }
    return &points[low];
}

struct trapped_check copies__recover(const struct guard_thread *thread, struct context *context)
{
    static const struct point between = {.stage = STAGE_AT_TARGET};
    u64 *registers = context->registers, address = registers[REG_RIP];

    if (!copies__hold(address))
        return (struct trapped_check){0};

    const struct point *point = is_in_routine(address) ? &between : point_at(address - (u64)code);

    registers[REG_RIP] = point->stage == STAGE_AT_TARGET ? thread->target : point->pc;
    if (point->stage == STAGE_SPARE) {
        *context__register(context, point->spare) = thread->spare;
    } else if (point->stage != STAGE_OWN) {
        registers[REG_RAX] = thread->rax;
        registers[REG_RCX] = thread->rcx;
        registers[REG_RDX] = thread->rdx;
    }
    if (!point->checked)
        return (struct trapped_check){0};
    return (struct trapped_check){(const void *)(code + point->checked),
                                  (u64)code + point[1].offset};
}
