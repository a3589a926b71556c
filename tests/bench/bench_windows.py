"""The steady slowdown, from traced and untraced windows of one job: less noisy than whole jobs."""

from harness import heading, interleave, running_job, show

WINDOW_SECONDS = 2.2  # longer than the governor waits for its first trial
# Long enough for the start allowance to be spent.
SETTLING_SECONDS = 0.4
MODES = {(): 1.05, ("--overhead", "1"): 1.02, ("--mode", "sample"): 1.02}


def slowdowns(job, workload, options):
    """
    By the mean time of a call, and by the mean over the median. The second cancels drift in the
    machine's speed, and keeps the cost of samples, trials and the tracer, which hit few batches.
    """
    before = job.window(workload, WINDOW_SECONDS / 2)
    with job.traced(*options):
        job.window(workload, SETTLING_SECONDS)
        median, mean = job.window(workload, WINDOW_SECONDS)
    around = [before, job.window(workload, WINDOW_SECONDS / 2)]
    return {
        "by the clock": 2 * mean / sum(each[1] for each in around),
        "by pauses": 2 * mean / median / sum(each[1] / each[0] for each in around),
    }


def main():
    with running_job() as job:
        for workload in ("ping_pong", "polling"):
            results = interleave(
                {mode: lambda mode=mode: slowdowns(job, workload, mode) for mode in MODES}
            )
            heading(f"Traced over untraced windows: {workload}")
            for mode, target in MODES.items():
                for way in results[mode][0]:
                    label = f"{' '.join(mode) or 'default'}, {way}"
                    show(label, [result[way] for result in results[mode]], "x", target, 3)


if __name__ == "__main__":
    main()
