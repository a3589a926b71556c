"""What the monitor costs: an idle node, a polling job, and many short jobs."""

import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import heading, interleave, launch, ratios, show, workloads_program

from support.live import wait_until
from support.mpis import OPEN_MPI
from support.nodes import bpf_facts, cluster, descriptors, map_entries
from support.parsers import parsers_mib

IDLE_SECONDS = float(os.environ.get("BENCH_IDLE_SECONDS", "10"))
JOB_SECONDS = float(os.environ.get("BENCH_JOB_SECONDS", "21"))
REPETITIONS = int(os.environ.get("BENCH_JOB_REPETITIONS", "5"))
SHORT_JOBS = int(os.environ.get("BENCH_MONITOR_JOBS", "1000"))
AT_A_TIME = 4
MIB = 1 << 20


def cpu_seconds(pid):
    files = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(file.read_text().split()[0]) for file in files) / 1e9


def status_bytes(pid, field):
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def memory_mib(pid):
    """Resident pages, less the mapped tables, which are counted among the BPF objects."""
    rollup = Path(f"/proc/{pid}/smaps").read_text()
    mapped = re.findall(r"bpf-map\n(?:.*\n)*?Rss:\s+(\d+)", rollup)
    resident = status_bytes(pid, "VmRSS") - 1024 * sum(map(int, mapped))
    return (resident + sum(map(int, bpf_facts(pid, "memlock")))) / MIB + parsers_mib(pid)


def idle(node):
    heading("Monitor: idle node")
    monitor = node.monitor("--listen", "0")
    monitor.await_health("scanning", 0)
    time.sleep(1)
    before = cpu_seconds(monitor.pid)
    time.sleep(IDLE_SECONDS)
    show("share of a core", [100 * (cpu_seconds(monitor.pid) - before) / IDLE_SECONDS], "%", 0.1, 4)
    show("memory, with BPF maps and programs", [memory_mib(monitor.pid)], " MiB", 50, 1)
    monitor.stop()


def polling(node):
    def seconds(rounds):
        began = time.monotonic()
        node.run(launch(2, workloads_program(), "polling", int(rounds)), env=OPEN_MPI.environment())
        return time.monotonic() - began

    def monitored():
        monitor = node.monitor()
        result = seconds(rounds)
        monitor.stop()
        return result

    heading("Monitor: a polling job on 2 ranks, start-up included")
    small, large = seconds(3e6), seconds(9e6)
    rounds = 3e6 + 6e6 * max(JOB_SECONDS - small, 0) / max(large - small, 0.05)
    times = interleave({"alone": lambda: seconds(rounds), "monitored": monitored}, REPETITIONS)
    show("without the monitor", times["alone"], " s")
    show("under the monitor", ratios(times["monitored"], times["alone"]), "x", 1.02, 3)


def short_jobs(node):
    heading(f"Monitor: {SHORT_JOBS} short jobs on 2 ranks, {AT_A_TIME} at a time")
    monitor = node.monitor("--listen", "0", records=node.folder / "short")
    command = launch(2, "--bind-to", "none", OPEN_MPI.build("life/brief.c"), 3)

    def run_one(number):
        # Launchers that start together race to make and remove a shared session directory.
        variables = {"TMPDIR": str(node.workplace(f"tmp{number}")), "SLURM_JOB_ID": str(number)}
        node.run(command, env=OPEN_MPI.environment(OMPI_MCA_mpi_yield_when_idle="1", **variables))

    def state_after(numbers):
        with ThreadPoolExecutor(AT_A_TIME) as pool:
            list(pool.map(run_one, numbers))
        wait_until(lambda: not monitor.health("jobs") + monitor.health("waiting_records"), "idle")
        time.sleep(2)
        entries = sum(map_entries(monitor.pid).values())
        return memory_mib(monitor.pid), len(descriptors(monitor.pid)), entries

    cpu_before, first = monitor.health("cpu_seconds_total"), max(SHORT_JOBS // 10, 1)
    early, late = state_after(range(first)), state_after(range(first, SHORT_JOBS))
    show("jobs without a record", [abs(SHORT_JOBS - len(monitor.files()))], "", 0, 0)
    show(f"growth in memory after the first {first}", [late[0] - early[0]], " MiB", 1)
    show("growth in descriptors", [late[1] - early[1]], "", 0, 0)
    show("growth in map entries", [late[2] - early[2]], "", 0, 0)
    show("memory when idle again", [late[0]], " MiB", 50, 1)
    cpu_ms = 1000 * (monitor.health("cpu_seconds_total") - cpu_before) / SHORT_JOBS
    show("the monitor's CPU time for a job", [cpu_ms], " ms", digits=0)
    monitor.stop()


def main():
    parts = {"idle": idle, "polling": polling, "short": short_jobs}
    with cluster() as make_node:
        node = make_node()
        for name in os.environ.get("BENCH_MONITOR", " ".join(parts)).split():
            parts[name](node)


if __name__ == "__main__":
    main()
