#include "report/text/verdict.h"

#include "report/analysis/hang.h"
#include "report/layout/describe.h"
#include "report/text/sections.h"

#define CYCLE_SHOWN 32
#define ABSENCES_TERSE 4
#define ABSENCES_FULL 32

void verdict__append_comm(GString *text, const struct comm_view *comm)
{
    if (*comm->name)
        g_string_append_printf(text, " on %s", comm->name);
    else if (comm->size)
        g_string_append_printf(text, " on a communicator of %u", comm->size);
}

void verdict__append_collective(GString *text, const struct thread_call *collective)
{
    struct frame frame = plain_frame__view(&collective->place);
    g_autofree char *place = describe__place(frame.file || frame.module ? &frame : NULL);

    g_string_append(text, *collective->name ? collective->name : "a nonblocking collective");
    if (collective->root >= 0)
        g_string_append_printf(text, " with root %d", collective->root);
    verdict__append_comm(text, &collective->comm);
    if (!*collective->name)
        g_string_append(text, " (begun before the tracer came)");
    else if (collective->kind == WAIT_COLLECTIVE_REQUEST)
        g_string_append_printf(text, " (begun at %s)", place);
}

static void print_absence(struct page *page, const struct absence *absence, const char *scope)
{
    g_autoptr(GString) text = g_string_new(NULL);

    verdict__append_collective(text, absence->call);
    g_string_append_printf(text, " has %s", describe__ranks(absence->present).text);
    if (absence->missing->len)
        g_string_append_printf(text, "; missing: %s", describe__ranks(absence->missing).text);
    if (absence->unseen)
        g_string_append_printf(text, "; not seen%s: %u", scope, absence->unseen);
    page__heading(page, STYLE_WARNING, "%s.", text->str);
}

void verdict__print(struct page *page, const struct diagnosis *diagnosis, guint most_absences,
                    const char *scope)
{
    struct rank_list stuck = describe__ranks(diagnosis->stuck);
    g_autoptr(GString) cycle = g_string_new(diagnosis->cycle->len ? " Cycle: " : "");
    const s32 *ranks = (void *)diagnosis->cycle->data;
    guint shown = MIN(diagnosis->absences->len, most_absences);

    for (guint i = 0; i < shown; i++)
        print_absence(page, &g_array_index(diagnosis->absences, struct absence, i), scope);
    page__say_more(page, diagnosis->absences->len, shown, false);
    for (guint i = 0; i < MIN(diagnosis->cycle->len, CYCLE_SHOWN); i++)
        g_string_append_printf(cycle, "%d -> ", ranks[i]);
    if (diagnosis->cycle->len)
        g_string_append_printf(cycle, "%s%d.", diagnosis->cycle->len > CYCLE_SHOWN ? "... -> " : "",
                               ranks[0]);
    if (diagnosis->is_deadlock)
        page__heading(page, STYLE_BAD, "Deadlock: %s can never go on.%s", stuck.text, cycle->str);
    else if (diagnosis->stuck->len)
        page__heading(page, STYLE_WARNING,
                      "Waiting only on each other: %s.%s A long transfer or copy may yet free "
                      "them, since this library's pending requests cannot be read in full.",
                      stuck.text, cycle->str);
    else
        page__heading(page, STYLE_PLAIN, "No deadlock can be shown%s.", scope);
}

void section__verdict(struct page *page, const struct summary *summary, bool terse)
{
    g_autoptr(hang_t) hang = hang__new(summary->record);

    if (hang)
        verdict__print(page, &hang->diagnosis, terse ? ABSENCES_TERSE : ABSENCES_FULL,
                       summary->missing_ranks->len ? " from these nodes" : "");
}
