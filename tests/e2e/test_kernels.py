"""The fallbacks for older kernels, forced on this one. tests/vm/ has the kernels themselves."""

import re
import resource
import subprocess
from pathlib import Path

import pytest
import test_calls
import test_endings
import test_governor
import test_languages

from support.live import attached, background, ready_ranks, wait_until
from support.mpis import MPICH, MPITRACE, OPEN_MPI
from support.tracing import trace, trace_job

DEFINITIONS = Path("/sys/kernel/tracing/uprobe_events")
SHARED = ("-shared", "-fPIC")


@pytest.fixture
def classic(monkeypatch):
    monkeypatch.setenv("MPITRACE_WITHOUT", "uprobe_multi")


@pytest.fixture
def unsafe_returns(monkeypatch):
    monkeypatch.setenv("MPITRACE_WITHOUT", "seccomp_safe_uretprobes")


def probes_of(tracer):
    """Seen through a mount of the test's own, since tracefs need not be mounted."""
    script = f"mount -t tracefs none /mnt && cat /mnt/{DEFINITIONS.name}"
    text = subprocess.check_output(["unshare", "-m", "sh", "-c", script], text=True)
    return re.findall(rf"^([pr]):mpitrace/probe_{tracer}_", text, re.MULTILINE)


def breakpoints_in(pid):
    """How many bytes of the MPI library's code differ from its file."""
    maps = Path(f"/proc/{pid}/maps").read_text()
    found = re.search(r"^(\w+)-(\w+) r-xp (\w+) .* (\S+/libmpi(ch)?\.so\S*)$", maps, re.MULTILINE)
    start, end, offset = (int(found[i], 16) for i in (1, 2, 3))
    with open(f"/proc/{pid}/mem", "rb", 0) as memory, open(found[4], "rb") as file:
        memory.seek(start)
        file.seek(offset)
        live, stored = memory.read(end - start), file.read(end - start)
    return live.count(0xCC) - stored.count(0xCC)


def counts(rank):
    return {name: call["count"] for name, call in rank["calls"].items()}


def test_classic_counts_on_shared_probes(tmp_path, classic):
    test_calls.run_and_check(tmp_path, MPICH, "peers", 4)


def test_classic_through_fortran(tmp_path, classic, mpi):
    test_languages.checked_ranks(tmp_path, mpi, "calls/ring_fortran.F90", "-DUSE_MPI_F08")


@pytest.mark.parametrize("ending", ["interrupt", "kill"])
def test_classic_probes_only_imports_and_leaves_nothing(tmp_path, classic, ending):
    with background([MPICH.build("life/steps.c")], cwd=tmp_path, env=MPICH.environment()) as job:
        (rank,) = ready_ranks(tmp_path, 1)
        with attached(tmp_path, rank) as tracer:
            # Of the library's 600 functions it imports 10, and a few more are always probed.
            assert 10 < breakpoints_in(rank) < 30
            returns = probes_of(tracer.process.pid).count("r")
            assert returns == breakpoints_in(rank) + 2  # two are on the tracer itself
            (tmp_path / "go").touch()
            ready_ranks(tmp_path, 2)
            if ending == "kill":
                tracer.process.kill()
                tracer.wait(-9)
            else:
                assert counts(tracer.interrupt().report["ranks"][0]) == {"MPI_Sendrecv": 20}
        assert breakpoints_in(rank) == 0
        (tmp_path / "end").touch()
        assert (job.communicate()[0], job.returncode) == ("done\n", 0)
    wait_until(lambda: not probes_of(tracer.process.pid), "the probes are removed")


def test_classic_plugin_is_counted_or_marked(tmp_path, classic):
    plugin = MPICH.build("kernels/late.c", "-DPLUGIN", *SHARED)
    loader = MPICH.build("kernels/late.c", "-DLOADER", *SHARED)
    options = ["--exact", "--only", "MPI_Barrier"]

    def barriers(*flags):
        program = MPICH.build("kernels/late.c", "-DPROGRAM", *flags)
        job = trace(tmp_path, [program, plugin], MPICH.environment(), options)
        return job.report["ranks"][0]["calls"].get("MPI_Barrier"), job.report["notes"]

    call, notes = barriers("-DLOADER")
    assert (call["count"], call["count_is_lower_bound"], notes) == (5, False, [])
    call, notes = barriers(str(loader))
    assert call["count_is_lower_bound"] and "loaded after MPI_Init" in notes[0]


def test_classic_governor(tmp_path, classic):
    test_governor.test_only_the_hot_function_comes_off_and_it_comes_back(tmp_path, MPICH)


def test_classic_guard_while_probes_come_and_go(tmp_path, classic):
    test_endings.test_exceptions_while_probes_come_and_go_and_the_tracer_leaves(tmp_path)


def test_classic_with_too_few_descriptors(tmp_path, classic):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (300, 300))

    command = ["setpriv", "--bounding-set=-sys_resource", MPITRACE, "run", "--"]
    command += [MPICH.build("kernels/late.c", "-DPROGRAM", "-DLOADER"), "no-plugin"]
    with background(command, cwd=tmp_path, env=MPICH.environment(), preexec_fn=limit) as tracer:
        messages = tracer.communicate()[1]
    assert tracer.returncode == 0
    assert "Too many open files" in messages and "ulimit -n" in messages


def test_guard_in_another_thread_without_the_pid_filter(tmp_path, monkeypatch):
    monkeypatch.setenv("MPITRACE_WITHOUT", "uprobe_pid_filter")
    job = trace_job(tmp_path, OPEN_MPI, 1, OPEN_MPI.build("kernels/thread_throws.cpp"))
    calls = job.report["ranks"][0]["calls"]
    assert job.stdout == "caught\n"
    assert (calls["MPI_Comm_call_errhandler"]["untimed"], calls["MPI_Barrier"]["count"]) == (1, 1)


def test_no_return_probe_meets_a_seccomp_filter(tmp_path, unsafe_returns):
    """Return probes that each half of the program finds, and barriers that are counted."""
    cases = {"never": (1, 1, 6), "start": (0, 0, 0), "between": (1, 0, 3), "within": (1, 0, 6)}
    for moment, expected in cases.items():
        job = trace(tmp_path, [MPICH.build("kernels/filtered.c"), moment], MPICH.environment())
        (rank,) = job.report["ranks"]
        found = (*map(int, job.stdout.split()), counts(rank).get("MPI_Barrier", 0))
        assert found == expected, moment
        assert rank["saw_finalize"] and rank["rank"] == 0
        assert rank["estimated"] == ("seccomp" in str(job.report["notes"])) == (moment != "never")


def test_a_filtered_process_is_spared_as_bystander_and_as_target(tmp_path, unsafe_returns):
    command = [MPICH.build("kernels/filtered.c"), "start", "wait"]
    env = MPICH.environment(MPITRACE_NO_PID_FILTER="1")
    other = tmp_path / "other"
    other.mkdir()
    with background(command, cwd=tmp_path, env=env) as filtered:
        ready_ranks(tmp_path, 1)
        steps = [MPITRACE, "run", "--", MPICH.build("life/steps.c")]
        with background(steps, cwd=other, env=env):
            assert breakpoints_in(*ready_ranks(other, 1)) > 0
            assert breakpoints_in(filtered.pid) == 0
            with attached(tmp_path, filtered.pid) as tracer:
                (tmp_path / "go").touch()
                assert filtered.communicate()[0] == "0\n0\n"
                assert "seccomp" in tracer.wait().report["notes"][0]
