"""What one exactly counted call costs, beside an empty probe pair and the PMPI tools."""

import contextlib

from harness import heading, interleave, peers, ratios, running_job, show

WORKLOADS = ["null", "self", "test", "waitall", "one_communicator", "many_communicators"]


def measurer(job, condition):
    def measure():
        with condition():
            return {workload: job.call_ns(workload) for workload in WORKLOADS}

    return measure


def main():
    with contextlib.ExitStack() as stack:
        job = stack.enter_context(running_job(1))
        measurements = {
            "untraced": measurer(job, contextlib.nullcontext),
            "empty pair": measurer(job, job.empty_probes),
            "exact": measurer(job, lambda: job.traced("--exact")),
            "leaks": measurer(job, lambda: job.traced("--exact", "--leaks")),
        }
        for name, library in peers().items():
            wrapped = stack.enter_context(running_job(1, preload=library))
            measurements[name] = measurer(wrapped, contextlib.nullcontext)
        results = interleave(measurements)

    def column(name, workload):
        return [result[workload] for result in results[name]]

    for workload in WORKLOADS:
        heading(f"Time per call: {workload}")
        for name in results:
            show(name, column(name, workload), " ns", digits=0)
        exact = column("exact", workload)
        show("exact / empty pair", ratios(exact, column("empty pair", workload)), "x", 1.15)
        show("leaks / exact", ratios(column("leaks", workload), exact), "x", 1.5)
        if "mpiP" in results:
            show("exact / mpiP", ratios(exact, column("mpiP", workload)), "x", 0.6)


if __name__ == "__main__":
    main()
