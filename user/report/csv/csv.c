#include "report/csv/csv.h"

#include <math.h>

#include "base/text.h"
#include "report/analysis/marks.h"
#include "report/layout/describe.h"

static void begin_cell(struct csv *csv)
{
    if (csv->in_row)
        fputc(',', csv->stream);
    csv->in_row = true;
}

/* Spreadsheets may trim spaces, and take the full-width signs for the plain ones. */
static bool needs_apostrophe(const char *printable)
{
    while (g_unichar_isspace(g_utf8_get_char(printable)))
        printable = g_utf8_next_char(printable);
    return *printable && g_utf8_strchr("=+-@'＝＋－＠", -1, g_utf8_get_char(printable));
}

void csv__text(struct csv *csv, const char *text)
{
    begin_cell(csv);
    if (!text)
        return;

    g_autofree char *printable = text__printable(text);

    fputs(needs_apostrophe(printable) ? "\"'" : "\"", csv->stream);
    for (const char *next = printable; *next; next++) {
        if (*next == '"')
            fputc('"', csv->stream);
        fputc(*next, csv->stream);
    }
    fputc('"', csv->stream);
}

void csv__u64_or_empty(struct csv *csv, u64 value, bool known)
{
    begin_cell(csv);
    if (known)
        fprintf(csv->stream, "%llu", value);
}

void csv__u64(struct csv *csv, u64 value)
{
    csv__u64_or_empty(csv, value, true);
}

void csv__double(struct csv *csv, double value)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];

    begin_cell(csv);
    if (isfinite(value))
        fputs(g_ascii_formatd(digits, sizeof(digits), "%.15g", value), csv->stream);
}

void csv__bool(struct csv *csv, bool value)
{
    begin_cell(csv);
    fputs(value ? "true" : "false", csv->stream);
}

void csv__rank(struct csv *csv, s32 rank)
{
    csv__u64_or_empty(csv, rank, rank >= 0);
}

void csv__place(struct csv *csv, const struct stack *stack)
{
    struct frame frame = stack ? stack->frames[0] : (struct frame){0};
    g_autoptr(GString) callers = g_string_new(NULL);

    csv__text(csv, frame.file);
    csv__u64_or_empty(csv, frame.line, frame.line > 0);
    csv__text(csv, frame.function);
    csv__text(csv, frame.module);
    csv__u64_or_empty(csv, frame.offset, frame.module || frame.offset);
    for (u32 i = 1; stack && i < stack->depth; i++) {
        g_autofree char *place = describe__place(&stack->frames[i]);

        g_string_append_printf(callers, "%s%s", i > 1 ? " < " : "", place);
    }
    csv__text(csv, callers->len ? callers->str : NULL);
}

void csv__figures(struct csv *csv, const struct figures *figures)
{
    struct call_marks marks = marks__of_call(figures);

    csv__u64(csv, figures->count);
    csv__bool(csv, marks.count != MARK_EXACT);
    csv__u64(csv, figures__total_ns(figures));
    csv__bool(csv, marks.time == MARK_ESTIMATE);
    csv__u64(csv, figures->sampled_error_ns);
    csv__u64_or_empty(csv, figures->min_ns, figures__has_latency(figures));
    csv__u64_or_empty(csv, figures->max_ns, figures__has_latency(figures));
    csv__u64(csv, figures->untimed);
    csv__u64_or_empty(csv, figures->bytes_sent, marks.sent_is_whole);
    csv__u64_or_empty(csv, figures->bytes_received, marks.received_is_whole);
    csv__u64(csv, figures->bytes_sent);
    csv__u64(csv, figures->bytes_received);
    csv__bool(csv, marks.time == MARK_AT_LEAST);
    csv__bool(csv, marks.sent != MARK_EXACT);
    csv__bool(csv, marks.received != MARK_EXACT);
}

void csv__end_row(struct csv *csv)
{
    fputs("\r\n", csv->stream);
    csv->in_row = false;
}
