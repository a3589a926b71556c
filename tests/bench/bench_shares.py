"""How far the reported share of time in MPI lies from that of the untraced program."""

import statistics
import subprocess

from harness import heading, launch, scratch, show

from support.mpis import OPEN_MPI
from support.tracing import trace_job

SECONDS = 1
ROUNDS = 5
INTS_PER_NS = 5  # roughly, as the library copies them
MODES = {"default": [], "--exact": ["--exact"]}


def untraced_seconds(program, *arguments):
    command = [*map(str, launch(1, program, *arguments))]
    runs = (subprocess.check_output(command, env=OPEN_MPI.environment()) for _ in range(3))
    return statistics.median(map(float, runs))


def compare(program, rate, mpi_share):
    """The truth is the time that the program saves by leaving the calls out."""
    period_ns = 10**9 // rate
    times = int(period_ns * (1 - mpi_share)), int(period_ns * mpi_share * INTS_PER_NS)
    calls = rate * SECONDS
    truth = 1 - untraced_seconds(program, -calls, *times) / untraced_seconds(program, calls, *times)
    for name, options in MODES.items():
        errors = []
        for _ in range(ROUNDS):
            with scratch() as folder:
                job = trace_job(folder, OPEN_MPI, 1, program, calls, *times, options=options)
                errors.append(100 * abs(job.report["job"]["mpi_share"] - truth))
        show(f"{rate:,} calls a second, {truth:.1%} in MPI, {name}", errors, " points", 2)


def main():
    heading("Error of the share of time in MPI")
    for rate in (1000, 100_000, 1_000_000):
        for mpi_share in (0, 0.3):
            compare(OPEN_MPI.build("bench/paced.c"), rate, mpi_share)


if __name__ == "__main__":
    main()
