#include "report/text/buffer_coverage.h"

#include "base/json_writer.h"
#include "report/layout/describe.h"

#define COUNT_OF(member)                                                                           \
    {                                                                                              \
#member, offsetof(struct buffer_coverage, member)                                          \
    }

static const struct {
    const char *name;
    size_t offset;
} counts[] = {
    COUNT_OF(buffers),          COUNT_OF(bytes),           COUNT_OF(unchecked_buffers),
    COUNT_OF(unchecked_bytes),  COUNT_OF(send_buffers),    COUNT_OF(send_bytes),
    COUNT_OF(compared_buffers), COUNT_OF(compared_bytes),  COUNT_OF(watched_buffers),
    COUNT_OF(watched_bytes),    COUNT_OF(partial_watches),
};

struct total {
    struct buffer_coverage sum;
    guint ranks, ranks_with_problem;
};

static struct total add_up(const struct record *record)
{
    struct total total = {0};

    for (guint i = 0; i < record->ranks->len; i++) {
        const struct buffer_coverage *coverage = &((struct rank *)record->ranks->pdata[i])->buffers;

        total.ranks += coverage->checked;
        total.ranks_with_problem += coverage->watchpoint_problem != NULL;
        total.sum.watchpoint_problem = total.sum.watchpoint_problem ?: coverage->watchpoint_problem;
        for (size_t j = 0; j < G_N_ELEMENTS(counts); j++)
            G_STRUCT_MEMBER(u64, &total.sum, counts[j].offset) +=
                G_STRUCT_MEMBER(u64, coverage, counts[j].offset);
    }
    return total;
}

static double share(u64 part, u64 whole)
{
    return (double)part / (double)whole;
}

void buffer_coverage__json(GString *json, const struct record *record)
{
    struct total total = add_up(record);
    const struct buffer_coverage *sum = &total.sum;

    if (!total.ranks) {
        json__null(json, "buffers");
        return;
    }
    json__open(json, "buffers", '{');
    json__u64(json, "ranks", total.ranks);
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        json__u64(json, counts[i].name, G_STRUCT_MEMBER(u64, sum, counts[i].offset));
    json__double(json, "watched_buffer_share", share(sum->watched_buffers, sum->buffers));
    json__double(json, "watched_byte_share", share(sum->watched_bytes, sum->bytes));
    json__string(json, "watchpoint_problem", sum->watchpoint_problem);
    json__close(json, '}');
}

/* Never rounds to none or to all. */
static struct quantity percent(u64 part, u64 whole)
{
    double fraction = share(part, whole);

    if (part && fraction < 0.001)
        return (struct quantity){"<0.1%"};
    return part < whole && fraction > 0.999 ? (struct quantity){">99.9%"}
                                            : units__percent(fraction);
}

static void print_share(struct page *page, const char *check, const char *of, const u64 part[2],
                        const u64 whole[2])
{
    if (whole[0])
        page__paragraph(page, PAGE_INDENT, STYLE_PLAIN, "%-26s %s of %s, %s of their bytes", check,
                        percent(part[0], whole[0]).text, of, percent(part[1], whole[1]).text);
}

static void print_shares(struct page *page, const struct buffer_coverage *sum)
{
    const u64 all[] = {sum->buffers, sum->bytes};

    print_share(page, "Overlap and lifetime:", "buffers",
                (u64[]){sum->buffers - sum->unchecked_buffers, sum->bytes - sum->unchecked_bytes},
                all);
    print_share(page, "Contents compared:", "send buffers",
                (u64[]){sum->compared_buffers, sum->compared_bytes},
                (u64[]){sum->send_buffers, sum->send_bytes});
    print_share(page, "Loads and stores watched:", "buffers",
                (u64[]){sum->watched_buffers, sum->watched_bytes}, all);
}

void section__buffers(struct page *page, const struct summary *summary, bool terse)
{
    struct total total = add_up(summary->record);
    const struct buffer_coverage *sum = &total.sum;
    g_autofree char *buffers = describe__counted(sum->buffers, "buffer");
    g_autofree char *ranks = describe__counted(total.ranks, "rank");
    g_autofree char *troubled = describe__counted(total.ranks_with_problem, "rank");

    (void)terse;
    if (!total.ranks)
        return;
    page__heading(page, STYLE_STRONG, "Buffer checks (%s in flight on %s, %s in all)", buffers,
                  ranks, units__bytes(sum->bytes).text);
    print_shares(page, sum);
    if (sum->watchpoint_problem)
        page__paragraph(page, PAGE_INDENT, STYLE_WARNING, "Watchpoints were lacking on %s: %s.",
                        troubled, sum->watchpoint_problem);
    if (sum->partial_watches)
        page__paragraph(page, PAGE_INDENT, STYLE_WARNING,
                        "Watches set by the program that the hardware could not cover in full: %s.",
                        units__count(sum->partial_watches).text);
    if (sum->watched_bytes < sum->bytes)
        page__paragraph(page, PAGE_INDENT, STYLE_FAINT,
                        "An access to a byte that was not watched can go unseen, so a clean run is "
                        "no proof.");
}
