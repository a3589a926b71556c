"""What --trace adds to an exactly counted call, with two ranks at their full call rate."""

from harness import heading, interleave, ratios, running_job, show
from support.tracing import json_report

WORKLOADS = ["ping_pong", "self", "waitall"]


def main():
    lost = []

    def measurer(*options):
        def measure():
            with job.traced("--exact", *options) as tracer:
                times = {workload: job.window(workload, 0.3)[1] for workload in WORKLOADS}
            if options:
                lost.append(sum(json_report(tracer.record)["lost"].values()))
            return times

        return measure

    with running_job(2) as job:
        results = interleave({"exact": measurer(), "trace": measurer("--trace-limit", "2GiB")})
    for workload in WORKLOADS:
        heading(f"Mean time per call: {workload}")
        times = {name: [result[workload] for result in results[name]] for name in results}
        for name in times:
            show(name, times[name], " ns", digits=0)
        target = 1.2 if workload == "ping_pong" else None
        show("trace / exact", ratios(times["trace"], times["exact"]), "x", target)
    heading("Over all traced runs")
    show("events lost", [sum(lost)], at_most=0, digits=0)


if __name__ == "__main__":
    main()
