"""What the agent adds to a call, beside the PMPI tools, and the memory that it takes."""

import contextlib
import re
import statistics
from functools import partial
from pathlib import Path

from harness import (
    REPETITIONS,
    heading,
    interleave,
    launch,
    peers,
    ratios,
    run_job,
    running_job,
    scratch,
    show,
    under_run,
)

from support.mpis import OPEN_MPI

WORKLOADS = ["null", "test", "self", "sizes", "waitall", "many_communicators", "collectives"]
# The machine's speed can change by a third within a second, so the variants take quick turns.
WINDOW_SECONDS = 0.01
ROUNDS = 10 * REPETITIONS
VARIANTS = {"timing a subset": ((), 0.2), "timing each": (("--exact",), 0.6)}


def start_jobs(stack):
    jobs = {"untraced": running_job(1)}
    jobs.update({name: running_job(1, run_options=o) for name, (o, _) in VARIANTS.items()})
    jobs.update({name: running_job(1, preload=library) for name, library in peers().items()})
    return {name: stack.enter_context(job) for name, job in jobs.items()}


def steady_ns(job, workload):
    """After the credit for timing each call, which the pause has earned, is spent."""
    job.window(workload, 2 * WINDOW_SECONDS)
    return job.call_ns(workload, WINDOW_SECONDS)


def compare_calls(jobs, workload):
    windows = {name: partial(steady_ns, job, workload) for name, job in jobs.items()}
    results = interleave(windows, ROUNDS)
    untraced = results.pop("untraced")
    added = {name: [t - u for t, u in zip(times, untraced)] for name, times in results.items()}
    heading(f"Added to a call of {statistics.median(untraced):.0f} ns: {workload}")
    for name, times in added.items():
        show(name, times, " ns", digits=1)
    for name, (_, target) in VARIANTS.items() if "IPM" in added else ():
        show(f"{name} / IPM", ratios(added[name], added["IPM"]), "x", target)


def agent_mebibytes(pid):
    """Its file, its variables, and the segments. Each thread also has 8 KiB of its own."""
    mappings = re.split(r"(?m)^(?=[0-9a-f]+-)", Path(f"/proc/{pid}/smaps").read_text())
    own = [i for i, text in enumerate(mappings) if "/memfd:mpitrace-" in text]
    own.append(max(i for i in own if "mpitrace-agent" in mappings[i]) + 1)
    return sum(int(re.search(r"Rss: +(\d+)", mappings[i])[1]) for i in set(own)) / 1024


def show_memory(job):
    heading("The agent's memory in a rank")
    show("after all that", [agent_mebibytes(job.rank_pid)], " MiB", 4)
    for workload in WORKLOADS:
        job.window(workload, 2)
    show(f"{2 * len(WORKLOADS)} s of calls later", [agent_mebibytes(job.rank_pid)], " MiB", 4)


def compare_sizes():
    program = OPEN_MPI.build("bench/threads.c")
    heading("CPU time added to a send to MPI_PROC_NULL")
    for ranks, threads in (1, 1), (1, 2), (1, 16), (2, 1), (16, 1):
        command = launch(ranks, "--bind-to", "none", program, threads)
        with scratch() as folder:
            commands = {"untraced": command, "traced": under_run(command)}
            times = interleave({name: partial(run_job, c, folder) for name, c in commands.items()})
        added = [float(t[1]) - float(u[1]) for t, u in zip(times["traced"], times["untraced"])]
        show(f"{ranks} x {threads} (ranks x threads)", added, " ns", digits=1)


def main():
    with contextlib.ExitStack() as stack:
        jobs = start_jobs(stack)
        for workload in WORKLOADS:
            compare_calls(jobs, workload)
        show_memory(jobs["timing a subset"])
    compare_sizes()


if __name__ == "__main__":
    main()
