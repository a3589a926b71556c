"""LAMMPS melt under --check-buffers, against the plain job and against Valgrind's memcheck."""

import os
import re
import statistics
import subprocess
import time
from pathlib import Path

from harness import REPETITIONS, heading, interleave, launch, ratios, scratch, show

from support.mpis import MPITRACE, OPEN_MPI
from support.tracing import json_report

MELT = Path("/usr/share/lammps/examples/melt/in.melt")
# As shipped, the job is shorter than the start of mpirun and of the tracer.
SHIPPED_STEPS = 250
LONG_STEPS = int(os.environ.get("BENCH_BUFFER_STEPS", "5000"))


def melt(folder, steps, before=(), around_rank=()):
    """Seconds of the whole command, and of LAMMPS's time-step loop."""
    (folder / "in.melt").write_text(re.sub(r"(?m)^run.*", f"run {steps}", MELT.read_text()))
    command = [*before, *launch(2, *around_rank, "lmp", "-in", "in.melt", "-log", "none")]
    began = time.monotonic()
    result = subprocess.run(
        [*map(str, command)], cwd=folder, env=OPEN_MPI.environment(), capture_output=True, text=True
    )
    elapsed = time.monotonic() - began
    assert result.returncode == 0, result.stderr
    return elapsed, float(re.search(r"Loop time of (\S+)", result.stdout)[1])


def compare(folder, steps, memcheck_seconds):
    record = folder / "melt.mpitrace"
    tracer = (MPITRACE, "run", "--check-buffers", "--report", "none", "-o", record, "--")
    results = interleave(
        {"plain": lambda: melt(folder, steps), "checked": lambda: melt(folder, steps, tracer)},
        min(REPETITIONS, 5),
    )
    report = json_report(record)
    assert report["buffers"]["watched_buffers"] and not report["lost"], report["lost"]
    (plain, plain_loop), (checked, checked_loop) = (zip(*runs) for runs in results.values())

    heading(f"--check-buffers on LAMMPS melt, 2 ranks, {steps} steps")
    show("plain job", plain, " s")
    show("checked job over plain job", ratios(checked, plain), "x", at_most=1.5)
    show("the same, time-step loop only", ratios(checked_loop, plain_loop), "x", at_most=1.5)
    show(f"memcheck job, from a run of {SHIPPED_STEPS} steps", [memcheck_seconds], " s")
    share = statistics.median(checked) / memcheck_seconds
    show("checked job over memcheck job", [share], "x", at_most=0.1, digits=3)


def main():
    with scratch() as folder:
        whole, loop = melt(folder, SHIPPED_STEPS, around_rank=("valgrind", "-q"))
        for steps in SHIPPED_STEPS, LONG_STEPS:
            compare(folder, steps, whole + loop * (steps / SHIPPED_STEPS - 1))


if __name__ == "__main__":
    main()
