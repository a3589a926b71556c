"""The tracer's CPU time for epochs and checkpoints, at 64 ranks."""

import time
from pathlib import Path

from harness import heading, launch, scratch, show
from support.live import attached, background
from support.mpis import OPEN_MPI

RANKS = 64


def cpu_seconds(pid):
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def percent_of_a_core(folder, job, options, seconds, repetitions):
    with attached(folder, "--exact", "--report", "none", *options, job.pid) as tracer:
        time.sleep(1.5)
        shares = []
        for _ in range(repetitions):
            before = cpu_seconds(tracer.process.pid)
            time.sleep(seconds)
            shares.append(100 * (cpu_seconds(tracer.process.pid) - before) / seconds)
        tracer.interrupt()
    return shares


def main():
    heading(f"The tracer's share of a core, with epochs and checkpoints of {RANKS} ranks")
    command = launch(RANKS, OPEN_MPI.build("epochs/many_calls.c"))
    with scratch() as folder, background(command, cwd=folder, env=OPEN_MPI.environment()) as job:
        for _ in range(RANKS):
            assert job.stdout.readline(), job.stderr.read()
        for label, options, seconds, repetitions in [
            ("default interval", [], 10, 1),
            ("--interval 1s, epochs alone", ["--interval", "1s", "-o", "/dev/null"], 2, 5),
            ("--interval 1s, with checkpoints", ["--interval", "1s"], 2, 5),
        ]:
            shares = percent_of_a_core(folder, job, options, seconds, repetitions)
            show(label, shares, "%", at_most=1)
        (folder / "stop").touch()
        job.wait(60)


if __name__ == "__main__":
    main()
