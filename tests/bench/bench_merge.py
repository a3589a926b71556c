"""Times the merge and report of a synthetic job: PYTHONPATH=tests python3 THIS [RANKS...]"""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support.mpis import MPITRACE
from support.records import frame, rank, write_record

RANKS_PER_NODE = 100
FUNCTIONS = 20
SITES = 40
PEERS = 6
FRAMES = [frame("/home/user/app/solver.c", 10 + site, f"step_{site}") for site in range(SITES)]


def figures(bits):
    sizes = {"count": 20, "time_ns": 28, "min_ns": 9, "max_ns": 22, "bytes_sent": 32}
    return {name: bits(size) for name, size in sizes.items()}


def node_profile(bits):
    def histogram():
        return [8, *(bits(12) for _ in range(8))]

    return {
        "calls": [
            {
                "name": f"MPI_Call_{number}",
                "class_name": "p2p",
                "latency_ns": histogram(),
                "message_bytes": histogram(),
                **figures(bits),
            }
            for number in range(FUNCTIONS)
        ],
        "sites": [
            {"call": f"MPI_Call_{site % FUNCTIONS}", "stack": site, **figures(bits)}
            for site in range(SITES)
        ],
        "peers": [{"rank": peer, "messages": bits(20), "bytes": bits(32)} for peer in range(PEERS)],
    }


def write_job(folder, size):
    profiles = [node_profile(random.Random(seed).getrandbits) for seed in range(RANKS_PER_NODE)]
    for first in range(0, size, RANKS_PER_NODE):
        numbers = range(first, min(first + RANKS_PER_NODE, size))
        ranks = [rank(n, host=f"n{first}", **profiles[n - first]) for n in numbers]
        write_record(folder / f"{first}.mpitrace", ranks, size=size, frames=FRAMES)


def measure(folder, size, form):
    started = time.monotonic()
    command = [MPITRACE, "report", "--format", form, folder]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    print(
        f"{size:7} ranks, {form}: {time.monotonic() - started:6.2f} s,"
        f" {usage.ru_utime + usage.ru_stime:6.2f} s of CPU, {usage.ru_maxrss / 1024:5.0f} MiB",
        flush=True,
    )


def main():
    for size in map(int, sys.argv[1:] or [10_000, 100_000]):
        with tempfile.TemporaryDirectory() as folder:
            write_job(Path(folder), size)
            for form in ("text", "json"):
                measure(folder, size, form)


if __name__ == "__main__":
    main()
