/* The arm64 decoder is plain C, so it is held against clang's assembler on any machine. */
#include "elf_support.h"
#include "parser/arch_aarch64.c" // NOLINT(bugprone-suspicious-include)

#define BASE 0x100000

static const struct {
    const char *text;
    enum flow flow;
    int distance;
    bool is_emulated, is_harmless;
} cases[] = {
    {"bti c", FLOW_NEXT, 0, false, true},
    {"nop", FLOW_NEXT, 0, false, true},
    {"cmp w0, #3", FLOW_NEXT, 0, false, true},
    {"cmp x0, x1", FLOW_NEXT, 0, false, true},
    {"mov x9, x0", FLOW_NEXT, 0, false, true},
    {"mov w10, #7", FLOW_NEXT, 0, false, true},
    {"ldr x9, [x0, #8]", FLOW_NEXT, 0, false, true},
    {"ldr x9, [x0, #8]!", FLOW_NEXT, 0, false, false},
    {"mov x7, x0", FLOW_NEXT, 0, false, false},
    {"mov x29, sp", FLOW_NEXT, 0, false, false},
    {"sub sp, sp, #32", FLOW_NEXT, 0, false, false},
    {"stp x29, x30, [sp, #-16]!", FLOW_NEXT, 0, false, false},
    {"paciasp", FLOW_NEXT, 0, false, false},
    {"adrp x0, #4096", FLOW_NEXT, 0, true, false},
    {"b .-8", FLOW_JUMP, -8, true, false},
    {"bl .+4096", FLOW_CALL, 4096, true, false},
    {"b.ne .-12", FLOW_BRANCH, -12, true, false},
    {"cbnz x0, .+16", FLOW_BRANCH, 16, true, false},
    {"tbz x0, #40, .-20", FLOW_BRANCH, -20, true, false},
    {"br x3", FLOW_JUMP, 0, true, false},
    {"blr x3", FLOW_CALL, 0, true, false},
    {"ret", FLOW_RETURN, 0, true, false},
    {"retaa", FLOW_RETURN, 0, false, false},
};

static struct code assemble(const char *source)
{
    char *bytes;
    size_t size;

    write_file("a.s", source);
    shell("clang --target=aarch64-linux-gnu -march=armv8.5-a -c a.s;"
          "objcopy -I elf64-little -O binary -j .text a.o a.bin");
    assert_true(g_file_get_contents("a.bin", &bytes, &size, NULL));
    return (struct code){(u8 *)bytes, size, BASE};
}

TEST(classifies_instructions)
{
    g_autoptr(GString) source = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_string_append_printf(source, "%s\n", cases[i].text);

    struct code all = assemble(source->str);

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct code code = code__after(all, i * WORD_BYTES);
        struct instruction decoded;

        assert_true(arch__decode(code, &decoded));
        if (decoded.flow != cases[i].flow || decoded.is_emulated != cases[i].is_emulated ||
            decoded.target != (cases[i].distance ? code.address + cases[i].distance : 0) ||
            is_harmless(code) != cases[i].is_harmless)
            fail_msg("misread: %s", cases[i].text);
    }
    g_free((void *)all.bytes);
}

TEST(finds_the_slot_of_a_stub)
{
    struct code code = assemble("bti c; adrp x16, #-20480; ldr x17, [x16, #24]; br x17\n");

    assert_int_equal(arch__stub_slot(code), BASE - 20480 + 24);
    assert_int_equal(arch__stub_slot(code__after(code, 8)), 0);
    g_free((void *)code.bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(classifies_instructions),
        SCRATCH_TEST(finds_the_slot_of_a_stub),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
