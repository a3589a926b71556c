"""The steady slowdown, from traced and untraced windows of one job: less noisy than whole jobs."""

from harness import heading, interleave, ratios, running_job, show

WINDOW_SECONDS = 1.5
# Long enough for the start allowance to be spent.
SETTLING_SECONDS = 0.4
MODES = {(): 1.05, ("--overhead", "1"): 1.02, ("--mode", "sample"): 1.02}


def main():
    with running_job() as job:
        for workload in ("ping_pong", "polling"):

            def untraced():
                return job.window(workload, WINDOW_SECONDS / 2)[1]

            def slowdown(options):
                before = untraced()
                with job.traced(*options):
                    job.window(workload, SETTLING_SECONDS)
                    during = job.window(workload, WINDOW_SECONDS)[1]
                return ratios([during], [(before + untraced()) / 2])[0]

            results = interleave({mode: lambda mode=mode: slowdown(mode) for mode in MODES})
            heading(f"Traced over untraced windows: {workload}")
            for mode, target in MODES.items():
                show(" ".join(mode) or "default", results[mode], "x", target, 3)


if __name__ == "__main__":
    main()
