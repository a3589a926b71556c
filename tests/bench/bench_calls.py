"""What one exactly counted call costs, beside an empty probe pair and the PMPI tools."""

import contextlib
import os
from functools import partial

from harness import REPETITIONS, heading, interleave, peers, ratios, running_job, show

WORKLOADS = ["null", "self", "test", "waitall", "one_communicator", "many_communicators"]
WORKLOADS += ["collectives"]
EARLIER = os.environ.get("BENCH_EARLIER")  # another build's mpitrace
# The machine's speed can change by a third within a second, so the variants take quick turns.
WINDOW_SECONDS = 0.01
ROUNDS = 10 * REPETITIONS


def start_jobs(stack):
    jobs = {name: running_job(1) for name in ("untraced", "empty pair", "exact", "leaks")}
    jobs.update({name: running_job(1, preload=library) for name, library in peers().items()})
    jobs = {name: stack.enter_context(job) for name, job in jobs.items()}
    stack.enter_context(jobs["empty pair"].empty_probes())
    stack.enter_context(jobs["exact"].traced("--exact"))
    stack.enter_context(jobs["leaks"].traced("--exact", "--leaks"))
    if EARLIER:
        jobs["earlier"] = stack.enter_context(running_job(1))
        stack.enter_context(jobs["earlier"].traced("--exact", program=EARLIER))
    return jobs


def compare(jobs, workload):
    results = interleave(
        {name: partial(job.call_ns, workload, WINDOW_SECONDS) for name, job in jobs.items()}, ROUNDS
    )
    heading(f"Time per call: {workload}")
    for name, times in results.items():
        show(name, times, " ns", digits=0)
    exact = results["exact"]
    show("exact / empty pair", ratios(exact, results["empty pair"]), "x", 1.15)
    show("leaks / exact", ratios(results["leaks"], exact), "x", 1.5)
    if EARLIER:
        show("exact / earlier", ratios(exact, results["earlier"]), "x", 1.25)
    if "mpiP" in results:
        show("exact / mpiP", ratios(exact, results["mpiP"]), "x", 0.6)


def main():
    with contextlib.ExitStack() as stack:
        jobs = start_jobs(stack)
        for workload in WORKLOADS:
            compare(jobs, workload)


if __name__ == "__main__":
    main()
