/* Where probes go, in hand-written x86-64 functions. */
#include <errno.h>

#include "elf_support.h"

#define PUSH "push %rbx; .cfi_adjust_cfa_offset 8;"
#define RBX 3
#define CONDITION_EQUAL 4
#define POP "pop %rbx; .cfi_adjust_cfa_offset -8;"

static const struct {
    const char *body;
    unsigned moved_bytes;
    bool single_stepped, entry_is_loop_target;
} cases[] = {
    {"push %r12; pop %r12; ret", 0, false, false},
    {PUSH "push %r12; pop %r12;" POP "ret", 1, false, false},
    {"push %rbp; mov %rsp, %rbp; push %rbx; push %r12; leave; ret", 5, false, false},
    {"endbr64; push %rbp; pop %rbp; ret", 4, false, false},
    {"endbr64; mov f0(%rip), %rax; mov %rdi, %r11;" PUSH POP "ret", 14, false, false},
    {"test %edi, %edi; je 1f; nop; 1: ret", 2, false, false},
    {"xchg %ax, %ax;" PUSH POP "ret", 2, false, false},
    {"endbr64; jmp f0", 4, false, false},
    {"sub $8, %rsp;" PUSH "ret", 4, false, false},
    {"mov %esi, %edi;" PUSH "ret", 0, true, false},
    {"mov $1, %r9b;" PUSH "ret", 0, true, false},
    {"mul %r11;" PUSH "ret", 0, true, false},
    {"mov %rsp, %rbp;" PUSH "ret", 0, true, false},
    {"mov %rax, (%rdi);" PUSH "ret", 0, true, false},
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

/* A label "1" marks the one instruction that must carry the probe. */
static const struct {
    const char *body;
    struct exit_point point;
} exits[] = {
    {PUSH "call f0;" POP "1: ret", {.condition = CONDITION_ALWAYS, .single_stepped = true}},
    {PUSH "call f0; 1: jmp 2f; 2:" POP "ret", {.frame_bytes = 8, .condition = CONDITION_ALWAYS}},
    {PUSH "call f0; 1: jmp 2f; 2: mov $7, %eax;" POP "ret",
     {.frame_bytes = 8,
      .result = 7,
      .result_kind = RESULT_CONSTANT,
      .condition = CONDITION_ALWAYS}},
    {PUSH "call f0; 1: jmp 2f; 2: mov %ebx, %eax;" POP "ret",
     {.frame_bytes = 8, .result = RBX, .condition = CONDITION_ALWAYS}},
    {PUSH "call f0; 3: test %eax, %eax; 1: jne 2f; .cfi_remember_state;" POP
          "ret; .cfi_restore_state; 2: ud2",
     {.frame_bytes = 8, .condition = CONDITION_EQUAL}},
    /* It would fire on every round. */
    {PUSH "2: call f0; test %eax, %eax; jne 2b;" POP "1: ret",
     {.condition = CONDITION_ALWAYS, .single_stepped = true}},
    /* The call is not over while it has something to store. */
    {PUSH "call f0; jmp 2f; 2: mov %eax, (%rbx);" POP "1: ret",
     {.condition = CONDITION_ALWAYS, .single_stepped = true}},
    {PUSH "call f0;" POP "1: jmp *%rsi",
     {.condition = CONDITION_ALWAYS, .single_stepped = true, .leaves = true}},
};

static void append_function(GString *source, char letter, size_t number, const char *body)
{
    g_autofree char *name = g_strdup_printf("%c%zu", letter, number);

    g_string_append_printf(source,
                           ".type %s, @function; %s: .cfi_startproc; %s; .cfi_endproc;"
                           ".size %s, . - %s\n",
                           name, name, body, name, name);
}

static struct module *assemble(void)
{
#ifndef __x86_64__
    print_message("the functions are written for x86-64\n");
    skip();
#endif
    g_autoptr(GString) source = g_string_new(".section .note.GNU-stack; .text\n");

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        append_function(source, 'f', i, cases[i].body);
    for (size_t i = 0; i < G_N_ELEMENTS(exits); i++) {
        append_function(source, 'e', i, exits[i].body);
        g_string_append_printf(source, ".set mark%zu, 1b\n", i);
    }
    append_function(source, 'c', 0,
                    PUSH "call f0; back: mov %eax, %ebx; seen: jmp 1f; 1: call f0;"
                         "again: cmpl $0, (%rbx); je again;" POP "ret");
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

TEST(probes_the_last_emulated_instruction_of_a_call)
{
    struct module *module = assemble();

    for (size_t i = 0; i < G_N_ELEMENTS(exits); i++) {
        g_autofree char *name = g_strdup_printf("e%zu", i), *mark = g_strdup_printf("mark%zu", i);
        g_autoptr(GArray) points = module__exit_points(module, module__find_symbol(module, name));
        const struct exit_point *point = (void *)points->data, *expected = &exits[i].point;

        print_message("%s\n", exits[i].body);
        assert_int_equal(points->len, 1);
        assert_int_equal(point->address, module__find_symbol(module, mark)->address);
        assert_int_equal(point->frame_bytes, expected->frame_bytes);
        assert_int_equal(point->condition, expected->condition);
        assert_int_equal(point->result_kind, expected->result_kind);
        assert_int_equal(point->result, expected->result);
        assert_int_equal(point->single_stepped, expected->single_stepped);
        assert_int_equal(point->leaves, expected->leaves);
    }
    module__free(module);
}

TEST(meets_a_return_in_the_caller_but_not_in_a_loop)
{
    struct module *module = assemble();
    u64 back = module__find_symbol(module, "back")->address;
    struct exit_point point;

    assert_int_equal(module__return_point(module, back, &point), 0);
    assert_int_equal(point.address, module__find_symbol(module, "seen")->address);
    assert_int_equal(point.frame_bytes, -8);
    assert_false(point.single_stepped);
    assert_int_equal(module__return_point(module, back + 2, &point), -ENOENT);
    assert_int_equal(
        module__return_point(module, module__find_symbol(module, "again")->address, &point),
        -ENOENT);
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
        SCRATCH_TEST(probes_the_last_emulated_instruction_of_a_call),
        SCRATCH_TEST(meets_a_return_in_the_caller_but_not_in_a_loop),
        SCRATCH_TEST(follows_only_a_jump_within_the_module),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
