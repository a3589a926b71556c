"""What reading software counters adds to a call. Each event is read twice: on entry and exit."""

from harness import heading, interleave, running_job, show

EVENTS = {
    "1 event": "page-faults",
    "1 clock": "task-clock",
    "4 events": "page-faults,task-clock,cs,migrations",
}
TARGET_NS = 300


def measurer(job, *options):
    def measure():
        with job.traced("--exact", *options):
            return job.call_ns("null")

    return measure


def main():
    with running_job(1) as job:
        measurements = {name: measurer(job, "-e", events) for name, events in EVENTS.items()}
        results = interleave({"none": measurer(job), **measurements})

    heading("Time per counter read")
    show("a call without counters", results["none"], " ns", digits=0)
    for name, events in EVENTS.items():
        reads = 2 * len(events.split(","))
        added = [(a - b) / reads for a, b in zip(results[name], results["none"], strict=True)]
        show(f"per read, with {name}", added, " ns", TARGET_NS, digits=0)


if __name__ == "__main__":
    main()
