#include "parser/image.h"

#include <Zydis/Zydis.h>
#include <string.h>

#include "parser/code.h"

const bool access__watchpoints_trap_after = true;

static bool has_mask(const ZydisDecodedInstruction *decoded)
{
    return decoded->avx.mask.mode == ZYDIS_MASK_MODE_MERGING ||
           decoded->avx.mask.mode == ZYDIS_MASK_MODE_ZEROING ||
           strstr(ZydisMnemonicGetString(decoded->mnemonic), "maskmov");
}

static struct access access_of(const ZydisDecoder *decoder, struct code code)
{
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecodedInstruction decoded;
    struct access access = {0};

    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(decoder, code.bytes, code.size, &decoded, operands)) ||
        decoded.mnemonic == ZYDIS_MNEMONIC_NOP)
        return access;
    for (unsigned i = 0; i < decoded.operand_count; i++) {
        /* Pushing a word of the buffer stores to the stack, not to the buffer. */
        if (i == decoded.operand_count_visible && access.bytes)
            break;
        if (operands[i].type != ZYDIS_OPERAND_TYPE_MEMORY ||
            operands[i].mem.type == ZYDIS_MEMOP_TYPE_AGEN)
            continue;
        access.bytes = operands[i].size / 8;
        access.loads |= (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
        access.stores |= (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
    }
    access.copies =
        decoded.meta.category == ZYDIS_CATEGORY_STRINGOP && access.loads && access.stores;
    access.unfinished = (decoded.attributes & ZYDIS_ATTRIB_HAS_REP) != 0;
    access.masked = access.bytes && has_mask(&decoded);
    return access;
}

/* Instructions vary in length, so the one before an address is found from the function's start. */
struct access image__access_before(struct image *image, u64 address)
{
    struct access before = {0}, here = {0};
    ZydisDecodedInstruction decoded;
    bool compares_vectors = false;
    ZydisDecoder decoder;
    u64 start, end;

    if (image__function_span(image, address - 1, &start, &end) || end - start > MAX_FUNCTION_BYTES)
        return before;

    g_autofree u8 *bytes = g_malloc(end - start);
    struct code code = code__read(image, start, bytes, end - start);

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    for (; ZYAN_SUCCESS(
             ZydisDecoderDecodeInstruction(&decoder, NULL, code.bytes, code.size, &decoded));
         code = code__after(code, decoded.length)) {
        compares_vectors |= strstr(ZydisMnemonicGetString(decoded.mnemonic), "pcmp") ||
                            strstr(ZydisMnemonicGetString(decoded.mnemonic), "ptest");
        if (code.address + decoded.length == address)
            before = access_of(&decoder, code);
        else if (code.address == address)
            here = access_of(&decoder, code);
    }
    if (here.unfinished && !before.bytes)
        return here;
    before.unfinished = false;
    before.scans = compares_vectors && before.loads && before.bytes > sizeof(u64);
    return before;
}
