"""The tracer's own costs: time to attach and detach, memory and CPU, at 2 and 64 ranks."""

import contextlib
import os
import re
import time
from pathlib import Path

from harness import heading, interleave, ratios, running_job, show
from support.parsers import parsers_mib, parsers_of

MIB = 1 << 20


def memory_mib(pid):
    """Resident memory, its parsers' and the kernel's for its maps; mapped tables count twice."""
    texts = [Path(f"/proc/{pid}/status").read_text()]
    for file in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            texts.append(file.read_text())
    maps = {
        match[2]: int(match[1])
        for text in texts
        if (match := re.search(r"memlock:\s*(\d+)\nmap_id:\s*(\d+)", text))
    }
    resident = int(re.search(r"VmRSS:\s*(\d+)", texts[0])[1]) * 1024
    return (resident + sum(maps.values())) / MIB + parsers_mib(pid)


def cpu_seconds(pid):
    """With its parsers'. One that has ended is in the time of its reaped children, in ticks."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[13:15]
    clocks = [(~each << 3) | 2 for each in (pid, *parsers_of(pid))]  # as clock_getcpuclockid()
    return sum(map(time.clock_gettime, clocks)) + sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def attach_cycle(job):
    began = time.monotonic()
    with job.traced("--exact") as tracer:
        result = {"attach": time.monotonic() - began, "call": job.call_ns("self", 0.3)}
        result["memory"] = memory_mib(tracer.process.pid)
        began = time.monotonic()
    return {**result, "detach": time.monotonic() - began}


def steady_state(job, workload, *options):
    with job.traced(*options) as tracer:
        pid = tracer.process.pid
        job.window(workload, 15)  # past the first checkpoint, and every rank's first look
        memory, cpu, began = memory_mib(pid), cpu_seconds(pid), time.monotonic()
        job.window(workload, 10)  # so that it holds one epoch's end and one checkpoint
        percent = 100 * (cpu_seconds(pid) - cpu) / (time.monotonic() - began)
        label = " ".join([workload, *options])
        show(f"CPU, {label}", [percent], "%", 1)
        show(f"memory, {label}", [memory_mib(pid)], " MiB", digits=1)
        show(f"memory growth in 10 s, {label}", [memory_mib(pid) - memory], " MiB")


def main():
    def cycles(ranks):
        with running_job(ranks) as job:
            results = interleave({ranks: lambda: attach_cycle(job)})[ranks]
            heading(f"The tracer on {ranks} ranks")
            for name in ("attach", "detach"):
                show(name, [result[name] for result in results], " s", 0.5 if ranks == 2 else 2)
            show("memory", [result["memory"] for result in results], " MiB", 64 + ranks, 1)
            steady_state(job, "ping_pong" if ranks == 2 else "polling")
            steady_state(job, "polling", "--mode", "sample")
        return [result["call"] for result in results]

    few, many = cycles(2), cycles(64)
    show("time per call, 64 ranks / 2 ranks", ratios(many, few), "x", 1.2)


if __name__ == "__main__":
    main()
