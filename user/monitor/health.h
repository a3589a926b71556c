/* The monitor's figures about itself. */
#pragma once

#include "capture/session/node_tracing.h"
#include "monitor/exposition.h"
#include "monitor/store.h"

struct health {
    struct node_health source;
    struct store_health store;
    u64 ended_jobs;
    unsigned user_runs;
};

void health__write(const struct health *health, struct exposition *page);
