#include "parser/image.h"

#include <Zydis/Zydis.h>
#include <string.h>

#include "parser/loads.h"

const bool access__watchpoints_trap_after = true;

static bool has_mask(const ZydisDecodedInstruction *decoded)
{
    return decoded->avx.mask.mode == ZYDIS_MASK_MODE_MERGING ||
           decoded->avx.mask.mode == ZYDIS_MASK_MODE_ZEROING ||
           strstr(ZydisMnemonicGetString(decoded->mnemonic), "maskmov");
}

/* String functions load less than a vector with these, near the end of a page. */
static bool loads_part_of_vector(ZydisMnemonic mnemonic)
{
    return mnemonic == ZYDIS_MNEMONIC_MOVD || mnemonic == ZYDIS_MNEMONIC_VMOVD ||
           mnemonic == ZYDIS_MNEMONIC_MOVQ || mnemonic == ZYDIS_MNEMONIC_VMOVQ ||
           mnemonic == ZYDIS_MNEMONIC_MOVLPD || mnemonic == ZYDIS_MNEMONIC_MOVHPD;
}

/* With such a constant, arithmetic finds a zero among the bytes of a word. */
static bool finds_zero_bytes(u64 constant)
{
    return constant == 0xfefefefefefefeff || constant == 0x8080808080808080 ||
           constant == 0x7f7f7f7f7f7f7f7f;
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
    access.scans =
        access.loads && (access.bytes > sizeof(u64) || loads_part_of_vector(decoded.mnemonic));
    return access;
}

/* Instructions vary in length, so the one before an address is found from the function's start. */
struct access image__access_before(struct image *image, u64 address)
{
    struct access before = {0}, here = {0};
    ZydisDecodedInstruction decoded;
    bool compares_vectors = false, searches_words = false;
    ZydisDecoder decoder;
    u64 start, end, offset = 0;

    if (image__function_span(image, address - 1, &start, &end) || end - start > MAX_FUNCTION_BYTES)
        return before;

    g_autofree u8 *bytes = g_malloc(end - start);
    struct code function = code__read(image, start, bytes, end - start);

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    for (struct code code = function; ZYAN_SUCCESS(
             ZydisDecoderDecodeInstruction(&decoder, NULL, code.bytes, code.size, &decoded));
         code = code__after(code, decoded.length)) {
        compares_vectors |= strstr(ZydisMnemonicGetString(decoded.mnemonic), "pcmp") ||
                            strstr(ZydisMnemonicGetString(decoded.mnemonic), "ptest");
        searches_words |= finds_zero_bytes(decoded.raw.imm[0].value.u);
        if (code.address + decoded.length == address) {
            before = access_of(&decoder, code);
            offset = code.address - start;
        } else if (code.address == address) {
            here = access_of(&decoder, code);
        }
    }
    if (here.unfinished && !before.bytes)
        return here;
    before.unfinished = false;
    before.scans = (before.scans && compares_vectors) ||
                   (before.loads && before.bytes == sizeof(u64) && searches_words);
    before.is_at_argument = before.loads && loads__is_at_argument(&decoder, function, offset);
    before.uses_every_lane = before.loads && loads__uses_every_lane(&decoder, function, offset);
    return before;
}
