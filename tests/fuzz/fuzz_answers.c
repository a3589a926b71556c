/* A parser that a file has taken over. This file stands in for elf/parsers.c, and says anything. */
#include <errno.h>

#include "elf/access.h"
#include "elf/arguments.h"
#include "elf/markers.h"
#include "elf/module_private.h"
#include "elf/source_lines.h"
#include "fuzz_support.h"
#include "parser/dispatch.h"
#include "parser/value_state.h"

static struct input lies;
static struct image *truth;

/* The true answer with some bytes changed and some cut off: random ones would seldom be sound. */
int parsers__ask(const struct stat *file G_GNUC_UNUSED, const struct question *question,
                 const char *name, struct question_files files G_GNUC_UNUSED, struct answer *answer)
{
    *answer = dispatch__answer(truth, question, name);
    for (u64 change; (change = input__number(&lies, 1)) >= 128;) {
        size_t *size = change & 1 ? &answer->text_bytes : &answer->item_bytes;
        u8 *bytes = change & 1 ? (u8 *)answer->texts : answer->items;
        u64 position = input__number(&lies, 2);

        if (*size && change >= 248)
            *size = position % *size;
        else if (*size)
            bytes[position % *size] = input__number(&lies, 1);
    }
    /* Of their exact sizes, so that ASan sees a read past either. */
    answer->items = g_realloc(answer->items, answer->item_bytes);
    answer->texts = g_realloc(answer->texts, answer->text_bytes);
    return 0;
}

bool parsers__is_shared(const struct stat *file, const struct stat *other)
{
    return file->st_uid == other->st_uid;
}

void parsers__forget(const struct stat *file G_GNUC_UNUSED, u64 file_number G_GNUC_UNUSED)
{
}

void parsers__dismiss(const struct stat *file G_GNUC_UNUSED)
{
}

static void use_function(struct module *module, const struct symbol *function)
{
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
    g_autoptr(GArray) jumps = module__tail_jumps(module, function->address);
    g_autoptr(GArray) exits = module__exit_points(module, function);
    struct call_target target;
    struct probe_point point;
    u64 entry, start, end;

    if (!module__probe_point(module, function, &point)) {
        g_assert(!module__file_offset(module, function->address, &entry));
        g_assert(point.file_offset - entry < MAX_PROLOGUE_BYTES);
    }
    for (guint i = 0; i < MIN(jumps->len, 2); i++)
        module__target_name(module, &g_array_index(jumps, struct tail_jump, i).target);
    for (u64 address = function->address + 8; address < function->address + 11; address++) {
        if (!module__call_target(module, address, &target))
            module__target_name(module, &target);
        module__unwind_rule(module, address, &(struct unwind_rule){0});
    }
    if (!module__function_span(module, function->address, &start, &end))
        g_assert(start < end);
    g_assert(exits->len <= MAX_EXIT_POINTS);
    module__return_point(module, function->address + 9, &(struct exit_point){0});
    module__values_at_call(module, function->address + 9, &(struct value_state){0});
    module__access_before(module, function->address + 4);
    g_assert(module__argument_at_call(module, function->address + 9, 0) <= ARGUMENT_PASSED);
    module__describe(module, &NO_VIEWER, function->address + 8, frames);
    g_assert(frames->len > 0 && frames->len <= MAX_INLINE_DEPTH);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!truth) {
        g_autoptr(GMappedFile) sample = g_mapped_file_new(g_getenv("SAMPLE_LIBRARY"), FALSE, NULL);

        truth = image__new(
            memory_file(g_mapped_file_get_contents(sample), g_mapped_file_get_length(sample)));
    }
    lies = (struct input){data, size};

    struct module *module = module__new(dup(truth->fd), "sample");

    if (!module)
        return 0;

    const struct symbol *function = module__find_symbol(module, "calls_out");

    g_array_unref(module__markers(module));
    module__imports(module, "MPI_");
    module__got_slot(module, "outside");
    if (function)
        use_function(module, function);
    function = module__find_symbol(module, "_Z5jumpsi");
    if (function)
        use_function(module, function);
    module__free(module);
    return 0;
}
