/* The rules of advice.c, and what they share. */
#pragma once

#include "report/advice.h"
#include "report/analysis.h"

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

/* Takes the place of the site with the most time among those whose function passes the test. */
void advice__point_at_site(struct advice *advice, const struct summary *summary,
                           bool (*is_wanted)(const char *call, const void *data), const void *data);
