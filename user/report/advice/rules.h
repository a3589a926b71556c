/* The rules of advice.c, and what they share. */
#pragma once

#include "report/advice/advice.h"
#include "report/analysis/analysis.h"

struct advice_input {
    const struct summary *summary;
    const struct analysis *analysis;
};

/* Fills in the advice if it applies. advice.c then drops it if too little time is at stake. */
typedef bool advice_rule(struct advice *advice, const struct advice_input *input);

advice_rule rule__load_imbalance, rule__late_sender, rule__late_receiver;
advice_rule rule__small_messages, rule__small_io, rule__busy_polling;
advice_rule rule__shared_cores, rule__growing_handles, rule__growing_queue;

void advice__add_evidence(struct advice *advice, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Whether so much time, summed over ranks, is worth an item. */
bool advice__matters(double ns, const struct summary *summary);

/* Adds the line's time to the stake, so that a rule's lines and its stake cannot disagree. */
void advice__add_line(struct advice *advice, struct advice_line line);
/* For a rule whose harm is not a time. */
void advice__point_at(struct advice *advice, const char *call, const struct stack *stack);
/* Sets a stake that is known apart from its lines, and scales them down if they hold more. */
void advice__fit_lines(struct advice *advice, double stake_ns);

struct culprit {
    s32 rank;
    double ns, share; /* of all the waiting */
    bool stands_out;
};

/* The rank with the most time_ns among groups of struct blame, out of total_ns of waiting. */
struct culprit advice__find_culprit(const struct groups *blames, double total_ns,
                                    const struct summary *summary);

bool advice__is_blocking_send(const char *call);
