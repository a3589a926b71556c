"""What --trace adds to an exactly counted call, with two ranks at their full call rate."""

from harness import REPETITIONS, heading, interleave, ratios, running_job, show
from support.tracing import json_report

WORKLOADS = ["ping_pong", "self", "waitall"]
WINDOW_SECONDS = 0.15


def compare(jobs, workload):
    def timer(job):
        return lambda: job.window(workload, WINDOW_SECONDS)[1]

    times = interleave({name: timer(job) for name, job in jobs.items()}, 3 * REPETITIONS)
    heading(f"Mean time per call: {workload}")
    for name in times:
        show(name, times[name], " ns", digits=0)
    show("trace / exact", ratios(times["trace"], times["exact"]), "x", 1.2)


def main():
    with running_job(2) as exact, running_job(2) as traced, exact.traced("--exact"):
        with traced.traced("--exact", "--trace-limit", "2GiB") as tracer:
            for workload in WORKLOADS:
                compare({"exact": exact, "trace": traced}, workload)
        heading("Over all traced windows")
        show("events lost", [sum(json_report(tracer.record)["lost"].values())], at_most=0, digits=0)


if __name__ == "__main__":
    main()
