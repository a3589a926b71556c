#include "elf/answers.h"

#include "agent/shared/instruction.h"

#include "parser/value_state.h"

struct check {
    const struct answer *answer;
    const struct question *question;
    const struct segments *segments;
};

/* A byte that is neither would be true to one test and false to the next. */
#define IS_BOOL(field) (*(const u8 *)&(field) <= 1)

static bool is_text(const struct check *check, u32 text)
{
    return text == NO_TEXT || text < check->answer->text_bytes;
}

static bool has_sound_texts(const struct answer *answer)
{
    for (size_t at = 0; at < answer->text_bytes;) {
        const char *end = memchr(answer->texts + at, '\0',
                                 MIN(answer->text_bytes - at, MAX_NAME_BYTES_IN_FILE + 1));

        if (!end)
            return false;
        at = end - answer->texts + 1;
    }
    return true;
}

static bool is_name(const struct check *check, const void *item)
{
    return is_text(check, *(const u32 *)item);
}

static bool is_header(const struct check *check, const void *item)
{
    const struct file_header *header = item;

    return header->segments.count <= MAX_SEGMENTS && is_text(check, header->soname) &&
           IS_BOOL(header->is_program);
}

static bool is_symbol(const struct check *check, const void *item)
{
    const struct listed_symbol *symbol = item;

    return symbol->name < check->answer->text_bytes && IS_BOOL(symbol->is_function) &&
           IS_BOOL(symbol->is_local) &&
           (item == check->answer->items || symbol[-1].address <= symbol->address);
}

/* Whether the offset is that of code, less than reach bytes after the address. */
static bool is_code(const struct check *check, u64 address, u64 file_offset, u64 reach)
{
    if (!segments__is_code(check->segments, address))
        return false;

    const struct segment *segment = segments__at(check->segments, address);
    u64 position = address - segment->address;

    return file_offset - segment->file_offset - position <
           MIN(reach, segment->file_bytes - position);
}

static bool is_marker(const struct check *check, const void *item)
{
    const struct marker *marker = item;

    return is_code(check, marker->address, marker->file_offset, 1);
}

static bool is_probe_point(const struct check *check, const void *item)
{
    const struct probe_point *point = item;
    u64 reach = MIN(check->question->size ?: MAX_PROLOGUE_BYTES, MAX_PROLOGUE_BYTES);

    return is_code(check, check->question->address, point->file_offset, reach) &&
           IS_BOOL(point->single_stepped) && IS_BOOL(point->entry_is_loop_target);
}

static bool is_exit_point(const struct check *check, const void *item)
{
    const struct exit_point *exit = item;

    return is_code(check, exit->address, exit->file_offset, 1) &&
           exit->condition <= CONDITION_ALWAYS && exit->result_kind <= RESULT_ON_STACK &&
           IS_BOOL(exit->from_fp) && IS_BOOL(exit->single_stepped) && IS_BOOL(exit->leaves);
}

static bool is_span(const struct check *check, const void *item)
{
    const struct span *span = item;

    return span->start <= check->question->address && check->question->address < span->end;
}

static bool is_frame_rule(const struct check *check, const void *item)
{
    const struct frame_rule *rule = item;

    return is_span(check, &rule->span) && rule->cfa.base <= PLACE_AT_CFA &&
           rule->fp.base <= PLACE_AT_CFA && rule->return_address.base <= PLACE_AT_CFA &&
           IS_BOOL(rule->is_known) && IS_BOOL(rule->cfa_is_stored) && IS_BOOL(rule->is_outermost) &&
           IS_BOOL(rule->is_signal);
}

static bool is_call_target(const struct check *check G_GNUC_UNUSED, const void *item)
{
    return IS_BOOL(((const struct call_target *)item)->through_slot);
}

static bool is_tail_jump(const struct check *check, const void *item)
{
    return is_call_target(check, &((const struct tail_jump *)item)->target);
}

static bool is_access(const struct check *check G_GNUC_UNUSED, const void *item)
{
    const struct access *access = item;

    return access->bytes <= UINT16_MAX && IS_BOOL(access->loads) && IS_BOOL(access->stores) &&
           IS_BOOL(access->copies) && IS_BOOL(access->unfinished) && IS_BOOL(access->masked) &&
           IS_BOOL(access->scans) && IS_BOOL(access->is_at_argument) &&
           IS_BOOL(access->uses_every_lane);
}

static bool is_argument_state(const struct check *check G_GNUC_UNUSED, const void *item)
{
    return *(const u32 *)item <= ARGUMENT_PASSED;
}

static bool is_value(const struct value *value)
{
    return value->kind <= VALUE_OPAQUE && IS_BOOL(value->narrow);
}

static bool is_value_state(const struct check *check G_GNUC_UNUSED, const void *item)
{
    const struct value_state *state = item;
    bool is_sound = IS_BOOL(state->has_stored) && IS_BOOL(state->has_side_effects);

    for (int i = 0; i < FLOW_REGISTERS; i++)
        is_sound &= is_value(&state->registers[i]);
    for (int i = 0; i < FLOW_SLOTS; i++)
        is_sound &= is_value(&state->slots[i].value);
    return is_sound;
}

static bool is_build_id(const struct check *check, u32 text)
{
    if (text == NO_TEXT || !is_text(check, text))
        return text == NO_TEXT;

    const char *id = answer__text(check->answer, text);

    return strlen(id) >= 4 && strspn(id, "0123456789abcdef") == strlen(id);
}

static bool is_debug_links(const struct check *check, const void *item)
{
    const struct debug_links *links = item;

    return is_build_id(check, links->build_id) && is_build_id(check, links->shared_build_id) &&
           is_text(check, links->link_name) && is_text(check, links->shared_path) &&
           IS_BOOL(links->has_debug_info) && IS_BOOL(links->has_symbols);
}

static bool is_line(const struct check *check, const void *item)
{
    const struct source_line *line = item;

    return is_text(check, line->function) && is_text(check, line->file) &&
           IS_BOOL(line->symbol_may_be_better);
}

static bool is_quoted_name(const struct check *check G_GNUC_UNUSED, const void *item)
{
    return memchr(item, '\0', sizeof(struct quoted_name)) != NULL;
}

static const struct form {
    size_t item_bytes, most_items;
    bool (*is_sound)(const struct check *check, const void *item); /* NULL if any value is */
} forms[ASK_TO_FORGET] = {
    [ASK_HEADER] = {sizeof(struct file_header), 1, is_header},
    [ASK_NAME_HASHES] = {sizeof(u32), SIZE_MAX, NULL},
    [ASK_SYMBOL] = {sizeof(struct listed_symbol), 1, is_symbol},
    [ASK_SYMBOLS] = {sizeof(struct listed_symbol), SIZE_MAX, is_symbol},
    [ASK_GOT_SLOT] = {sizeof(u64), 1, NULL},
    [ASK_SLOT_NAME] = {sizeof(u32), 1, is_name},
    [ASK_DEMANGLED] = {sizeof(u32), 1, is_name},
    [ASK_MARKERS] = {sizeof(struct marker), MAX_MARKERS, is_marker},
    [ASK_QUOTED_NAMES] = {sizeof(struct quoted_name), MAX_QUOTED_NAMES, is_quoted_name},
    [ASK_QUOTES] = {sizeof(u8), 1, NULL},
    [ASK_FRAME_RULE] = {sizeof(struct frame_rule), 1, is_frame_rule},
    [ASK_FUNCTION_SPAN] = {sizeof(struct span), 1, is_span},
    [ASK_PROBE_POINT] = {sizeof(struct probe_point), 1, is_probe_point},
    [ASK_EXIT_POINTS] = {sizeof(struct exit_point), MAX_EXIT_POINTS, is_exit_point},
    [ASK_RETURN_POINT] = {sizeof(struct exit_point), 1, is_exit_point},
    [ASK_JUMP_TARGET] = {sizeof(u64), 1, NULL},
    [ASK_CALL_TARGET] = {sizeof(struct call_target), 1, is_call_target},
    [ASK_TAIL_JUMPS] = {sizeof(struct tail_jump), MAX_TAIL_JUMPS, is_tail_jump},
    [ASK_ACCESS] = {sizeof(struct access), 1, is_access},
    [ASK_COPIES] = {sizeof(struct copied_instruction), CODE_CHUNK_BYTES, NULL},
    [ASK_ARGUMENT_AT_CALL] = {sizeof(enum argument_state), 1, is_argument_state},
    [ASK_ARGUMENT_AT_TAIL_CALLS] = {sizeof(enum argument_state), 1, is_argument_state},
    [ASK_VALUES_AT_CALL] = {sizeof(struct value_state), 1, is_value_state},
    [ASK_DEBUG_LINKS] = {sizeof(struct debug_links), 1, is_debug_links},
    [ASK_CHECKSUM] = {sizeof(u32), 1, NULL},
    [ASK_LINES] = {sizeof(struct source_line), MAX_INLINE_DEPTH, is_line},
};

bool answer__is_sound(const struct answer *answer, const struct question *question,
                      const struct segments *segments)
{
    const struct form *form = &forms[question->kind];
    const struct check check = {answer, question, segments};

    if (answer->item_bytes % form->item_bytes != 0 ||
        answer->item_bytes / form->item_bytes > form->most_items || !has_sound_texts(answer))
        return false;
    for (size_t at = 0; form->is_sound && at < answer->item_bytes; at += form->item_bytes)
        if (!form->is_sound(&check, (const char *)answer->items + at))
            return false;
    return true;
}
