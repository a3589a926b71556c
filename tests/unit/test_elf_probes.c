/* Where probes go, in hand-written x86-64 functions. */
#include "elf_support.h"

#define PUSH "push %rbx; .cfi_adjust_cfa_offset 8;"
#define POP "pop %rbx; .cfi_adjust_cfa_offset -8;"

static const struct {
    const char *body;
    unsigned moved_bytes;
    bool single_stepped, entry_is_loop_target;
} cases[] = {
    {"push %r12; pop %r12; ret", 0, false, false},
    {"endbr64; push %rbp; pop %rbp; ret", 4, false, false},
    {"endbr64; mov f0(%rip), %rax; mov %rdi, %r11;" PUSH POP "ret", 14, false, false},
    {"test %edi, %edi; je 1f; nop; 1: ret", 2, false, false},
    {"xchg %ax, %ax;" PUSH POP "ret", 2, false, false},
    {"endbr64; jmp f0", 4, false, false},
    {"sub $8, %rsp;" PUSH "ret", 0, true, false},
    {"mov %esi, %edi;" PUSH "ret", 0, true, false},
    {"mov $1, %r9b;" PUSH "ret", 0, true, false},
    {"mul %r11;" PUSH "ret", 0, true, false},
    {"mov %rsp, %rbp;" PUSH "ret", 0, true, false},
    {"mov %rax, (%rsp);" PUSH "ret", 0, true, false},
    {"push $1; ret", 0, true, false},
    {"xor %eax, %eax; ret;" PUSH, 0, true, false},
    {"xor %eax, %eax; 1: inc %eax; cmp %eax, %edi; jne 1b; ret", 0, true, false},
    {"endbr64; 1:" PUSH POP "jne 1b; ret", 0, true, false},
    {"1: cmpl $0, (%rdi); je 1b; ret", 0, true, true},
    {"test %edi, %edi; je 1f; jmp *%rsi; 1: ret", 0, true, false},
    {"endbr64;" PUSH "jmp *%rsi", 4, false, false},
    {"endbr64;" PUSH POP "jmp *%rsi", 4, false, false},
    {"endbr64;" PUSH POP "ret; .byte 6", 0, true, false},
};

static struct module *assemble(void)
{
#ifndef __x86_64__
    print_message("the functions are written for x86-64\n");
    skip();
#endif
    g_autoptr(GString) source = g_string_new(".section .note.GNU-stack; .text\n");

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_string_append_printf(source,
                               ".type f%zu, @function; f%zu: .cfi_startproc; %s; .cfi_endproc;"
                               ".size f%zu, . - f%zu\n",
                               i, i, cases[i].body, i, i);
    g_string_append(source, "forward: endbr64; jmp f1\nleave: jmp getpid@PLT\n");
    write_file("a.s", source->str);
    shell("gcc -shared a.s -o a.so");
    return open_module("a.so");
}

TEST(moves_a_probe_only_where_it_is_safe)
{
    struct module *module = assemble();

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = g_strdup_printf("f%zu", i);
        const struct symbol *function = module__find_symbol(module, name);
        struct probe_point point;
        u64 entry;

        assert_int_equal(module__file_offset(module, function->address, &entry), 0);
        assert_int_equal(module__probe_point(module, function, &point), 0);
        if (point.file_offset - entry != cases[i].moved_bytes ||
            point.single_stepped != cases[i].single_stepped ||
            point.entry_is_loop_target != cases[i].entry_is_loop_target)
            fail_msg("%s: moved %llu, stepped %d, loop %d", cases[i].body,
                     point.file_offset - entry, point.single_stepped, point.entry_is_loop_target);
    }
    module__free(module);
}

TEST(follows_only_a_jump_within_the_module)
{
    struct module *module = assemble();
    const struct symbol *body = module__find_symbol(module, "f1");

    assert_int_equal(module__jump_target(module, module__find_symbol(module, "forward")),
                     body->address);
    assert_int_equal(module__jump_target(module, module__find_symbol(module, "leave")), 0);
    assert_int_equal(module__jump_target(module, body), 0);
    module__free(module);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(moves_a_probe_only_where_it_is_safe),
        SCRATCH_TEST(follows_only_a_jump_within_the_module),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
