"""Paired, interleaved measurements, printed as medians with their range."""

import contextlib
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from support.live import attached, background
from support.mpis import BUILD, MPITRACE, OPEN_MPI

REPETITIONS = int(os.environ.get("BENCH_REPETITIONS", "7"))
CALLS = ["MPI_Send", "MPI_Recv", "MPI_Isend", "MPI_Irecv", "MPI_Waitall", "MPI_Test"]
CALLS += ["MPI_Allreduce", "MPI_Bcast", "MPI_Barrier"]


def peers():
    """The libraries of BENCH_PMPI="IPM=/path/libipm.so mpiP=/path/libmpiP.so", by name."""
    entries = os.environ.get("BENCH_PMPI", "").replace(",", " ").split()
    return {entry.rpartition("=")[0] or Path(entry).stem: entry.split("=")[-1] for entry in entries}


def launch(ranks, *command, preload=None, libraries=None):
    variables = {"LD_PRELOAD": preload, "LD_LIBRARY_PATH": libraries}
    options = [word for name, to in variables.items() if to for word in ("-x", f"{name}={to}")]
    return OPEN_MPI.launch(ranks, *options, *command)


def under_run(command, *options):
    return [MPITRACE, "run", "-o", "job.mpitrace", "--report", "none", *options, "--", *command]


def run_job(command, folder):
    """Its seconds, and its output."""
    began = time.monotonic()
    options = {"cwd": folder, "env": OPEN_MPI.environment(), "timeout": 600}
    result = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return time.monotonic() - began, result.stdout


def timed_run(command, folder):
    return run_job(command, folder)[0]


def workloads_program():
    return OPEN_MPI.build("bench/workloads.c")


@contextlib.contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


class Job:
    """A running tests/programs/bench/workloads.c, which works only while it is being measured."""

    def __init__(self, process, folder):
        self.process, self.folder = process, folder
        self.rank_pid = int(self.read_numbers()[0])

    def read_numbers(self):
        for line in self.process.stdout:
            with contextlib.suppress(ValueError):
                if numbers := [float(word) for word in line.split()]:
                    return numbers
        raise RuntimeError(self.process.stderr.read())

    def window(self, workload, seconds):
        """The median and the mean nanoseconds per call."""
        print(workload, seconds, file=self.process.stdin, flush=True)
        return self.read_numbers()

    def call_ns(self, workload, seconds=0.15):
        return self.window(workload, seconds)[0]

    @contextlib.contextmanager
    def traced(self, *options, **keywords):
        arguments = "--report", "none", *options, self.process.pid
        with attached(self.folder, *arguments, **keywords) as tracer:
            yield tracer
            tracer.interrupt()

    @contextlib.contextmanager
    def empty_probes(self):
        command = [BUILD / "tests/bench/empty_probes", self.rank_pid, *CALLS]
        with background(command, stdin=subprocess.PIPE) as probes:
            assert probes.stdout.readline(), probes.stderr.read()
            yield


@contextlib.contextmanager
def running_job(ranks=2, preload=None, run_options=None):
    """It has its own copy of the MPI library, so that no other job's probes slow it."""
    linked = subprocess.check_output(["ldd", workloads_program()], text=True)
    with scratch() as folder:
        shutil.copy(re.search(r"libmpi\.so\S* => (\S+)", linked)[1], folder)
        command = launch(ranks, workloads_program(), preload=preload, libraries=folder)
        if run_options is not None:
            command = under_run(command, *run_options)
        options = {"stdin": subprocess.PIPE, "env": OPEN_MPI.environment(), "cwd": folder}
        with background(command, **options) as process:
            yield Job(process, folder)
            process.communicate(timeout=120)


def interleave(measurements, repetitions=REPETITIONS):
    """Runs each function in turn, in an order that rotates, and lists the results of each."""
    names = list(measurements)
    results = {name: [] for name in names}
    for repetition in range(repetitions):
        shift = repetition % len(names)
        for name in names[shift:] + names[:shift]:
            results[name].append(measurements[name]())
    return results


def ratios(values, baselines):
    return [value / baseline for value, baseline in zip(values, baselines, strict=True)]


def show(label, values, unit="", at_most=None, digits=2):
    median = statistics.median(values)
    figure = f"{median:.{digits}f}{unit} ({min(values):.{digits}f} to {max(values):.{digits}f})"
    verdict = ""
    if at_most is not None:
        verdict = f"target {at_most:.3g}{unit}: {'met' if median <= at_most else 'MISSED'}"
    print(f"  {label:<50}{figure:<30}{verdict}".rstrip(), flush=True)
    return median


def heading(text):
    print(f"\n{text}", flush=True)
