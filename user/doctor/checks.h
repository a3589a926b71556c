/* The checks, in the order in which they are shown. */
#pragma once

#include "capture/kernel/options.h"
#include "doctor/checkup.h"

#define NEEDS_BPF "only a process that may use BPF can try this"

/* The settings by which an administrator forbids probes. */
void checks__policy(struct checkup *checkup);
/* For a process with the capabilities. Returns whether it may use BPF. */
bool checks__system_call(struct checkup *checkup);
void checks__kernel(struct checkup *checkup, bool has_bpf);
void checks__perf_events(struct checkup *checkup, bool has_bpf);
/* Starts a tracer as `run` would, on nothing but itself. Returns whether probes work. */
bool checks__trial(struct checkup *checkup, bool has_bpf, const struct capture_options *options);
/* Runs a program with the agent. has_probes: its own, or a monitor's. Returns whether it works. */
bool checks__agent(struct checkup *checkup, bool has_probes, const struct capture_options *options);

/* Whether this process has loaded it, which that check asks of `doctor` by a hidden option. */
bool checks__has_agent(void);
#define HAS_AGENT_OPTION "has-agent"

struct means {
    bool probes, monitor, agent;
};

/* What each command can do with those. */
void checks__commands(struct checkup *checkup, struct means means);

/* The text of a file in /proc or /sys, without the line end; NULL if it cannot be read. */
char *checks__read_setting(const char *path);
