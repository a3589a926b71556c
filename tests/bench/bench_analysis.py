"""What the breakdown by communicator and awaited operation adds to a call."""

from harness import heading, interleave, ratios, running_job, show

WORKLOADS = ["null", "self", "waitall", "one_communicator", "many_communicators"]


def main():
    with running_job(1) as job:

        def measurer(*options):
            def measure():
                with job.traced("--exact", *options):
                    return {workload: job.call_ns(workload, 0.1) for workload in WORKLOADS}

            return measure

        results = interleave({"on": measurer(), "off": measurer("--no-breakdown")})

    def column(name, workload):
        return [result[workload] for result in results[name]]

    heading("Time that the breakdown adds to a call")
    for workload in WORKLOADS:
        pairs = zip(column("on", workload), column("off", workload), strict=True)
        show(workload, [on - off for on, off in pairs], " ns", 100, digits=0)
    many, one = column("on", "many_communicators"), column("on", "one_communicator")
    show("many communicators / one", ratios(many, one), "x", 1.15)


if __name__ == "__main__":
    main()
