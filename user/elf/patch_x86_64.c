#include "elf/patch.h"

#include <string.h>

size_t patch__breakpoint_bytes(const u8 *live, const u8 *stored, size_t bytes)
{
    /* The kernel may turn a probe on this no-op into a call. */
    static const u8 nop[] = {0x0f, 0x1f, 0x44, 0, 0};

    if (*live == 0xe8 && !memcmp(stored, nop, MIN(bytes, sizeof(nop))))
        return sizeof(nop);
    return *live == 0xcc;
}

static s32 displacement_at(const u8 *code)
{
    s32 displacement;

    memcpy(&displacement, code, sizeof(displacement));
    return displacement;
}

/* movabs $target, %reg; jmp *%reg. The upper eight registers take a prefix in the jump. */
static bool is_jump_through_register(const u8 *code)
{
    bool is_upper = code[0] == 0x49;
    const u8 *jump = code + 10 + is_upper;

    return (is_upper ? code[10] == 0x41 : code[0] == 0x48) && (code[1] & ~7) == 0xb8 &&
           jump[0] == 0xff && jump[1] == (0xe0 | (code[1] & 7));
}

bool patch__follow_jump(struct space *space, u64 *address)
{
    static const u8 endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa};
    u8 code[13];

    if (!space__read(space, *address, code, sizeof(endbr64)) &&
        !memcmp(code, endbr64, sizeof(endbr64)))
        *address += sizeof(endbr64);
    if (space__read(space, *address, code, sizeof(code)))
        return false;
    if (code[0] == 0xff && code[1] == 0x25) /* jmp *slot(%rip) */
        return !space__read(space, *address + 6 + displacement_at(code + 2), address,
                            sizeof(*address));
    if (code[0] == 0xe9) /* jmp target */
        *address += 5 + displacement_at(code + 1);
    else if (is_jump_through_register(code))
        memcpy(address, code + 2, sizeof(*address));
    else
        return false;
    return true;
}
