"""Times the merge and report of a synthetic job."""

import os
import random
import subprocess
import time

from harness import heading, interleave, scratch, show
from support.large_jobs import FRAMES, RANKS_PER_NODE, node_profile
from support.mpis import MPITRACE
from support.records import rank, write_record


def write_job(folder, size):
    profiles = [node_profile(random.Random(seed).getrandbits) for seed in range(RANKS_PER_NODE)]
    for first in range(0, size, RANKS_PER_NODE):
        numbers = range(first, min(first + RANKS_PER_NODE, size))
        ranks = [rank(n, host=f"n{first}", **profiles[n - first]) for n in numbers]
        write_record(folder / f"{first}.mpitrace", ranks, size=size, frames=FRAMES)


def measure(folder, form):
    """Seconds, and the peak GiB."""
    started = time.monotonic()
    command = [MPITRACE, "report", "--format", form, folder]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.monotonic() - started, usage.ru_maxrss / 2**20


def main():
    heading("Merge and report of a synthetic job")
    with scratch() as small, scratch() as large:
        write_job(small, 10_000)
        write_job(large, 100_000)
        runs = {
            "text": lambda: measure(small, "text"),
            "json": lambda: measure(small, "json"),
        }
        results = {name: list(zip(*rows)) for name, rows in interleave(runs, 3).items()}
        seconds, gibibytes = measure(large, "text")
    for form in ("text", "json"):
        show(f"10,000 ranks, {form}", results[form][0], " s", at_most=10)
        show(f"10,000 ranks, {form}, memory", results[form][1], " GiB", at_most=1)
    slowdowns = [seconds / each for each in results["text"][0]]
    show("100,000 ranks, text, over 10,000", slowdowns, "x", at_most=12)
    show("100,000 ranks, text, memory", [gibibytes], " GiB")


if __name__ == "__main__":
    main()
