"""The agent gets into each program of the job on this node, and leaves no trace in it."""

import os
import shutil
import subprocess
import sys

import pytest

from support.mpis import MPICH, PROGRAMS
from support.tracing import trace

BRIEF = {"MPI_Init": 1, "MPI_Barrier": 3, "MPI_Bcast": 1, "MPI_Finalize": 1}


def timed_counts(report):
    (rank,) = report["ranks"]
    return {name: call["count"] - call["untimed"] for name, call in rank["calls"].items()}


@pytest.mark.parametrize("way", ["execl", "execle", "posix_spawnp", "system", "popen"])
def test_each_way_to_start_a_program(tmp_path, way):
    starter = tmp_path / "starter"
    subprocess.run(["gcc", PROGRAMS / "harm/starter.c", "-o", starter], check=True)
    report = trace(
        tmp_path, [starter, way, MPICH.build("life/brief.c"), 3], MPICH.environment()
    ).report
    assert timed_counts(report) == BRIEF


@pytest.mark.parametrize("variables", [{}, {"LD_PRELOAD": "libm.so.6", "ASAN_OPTIONS": ""}])
def test_the_environment_is_as_untraced(tmp_path, variables):
    """What a launcher would copy to another node."""
    env = {"PATH": "/usr/bin:/bin", **variables}
    script = f"env; {sys.executable} -c 'import os; os.system(\"env\")'; ls /proc/self/fd"
    command = ["unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", script]
    plain = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
    job = trace(tmp_path, command, env, ["--report", "none"])
    lines = [line for line in job.stdout.splitlines() if not line.startswith("MPITRACE_RUN=")]
    assert (sorted(lines), "ld.so" in job.stderr) == (sorted(plain.stdout.splitlines()), False)


@pytest.mark.parametrize("kind", ["auxv", "seccomp"])
def test_a_particular_program_is_unharmed(tmp_path, kind):
    subprocess.run(["gcc", PROGRAMS / "harm/particular.c", "-o", tmp_path / "app"], check=True)
    assert trace(tmp_path, ["./app", kind]).stdout == "well\n"


def test_root_that_gives_up_its_capabilities(tmp_path):
    result = trace(tmp_path, ["setpriv", "--bounding-set=-all", "/bin/echo", "fine"])
    assert (result.stdout, "ld.so" in result.stderr) == ("fine\n", False)


def test_a_plug_in_that_does_not_wait_has_lower_bounds(tmp_path):
    """Without the compiler's start-up code, nothing calls the agent."""
    plugin = MPICH.build("kernels/late.c", "-DPLUGIN", "-shared", "-fPIC", "-nostartfiles")
    program = MPICH.build("kernels/late.c", "-DPROGRAM", "-DLOADER")
    report = trace(tmp_path, [program, plugin], MPICH.environment()).report
    assert report["ranks"][0]["calls"]["MPI_Barrier"]["count_is_lower_bound"]
    assert any("first calls may be missing" in note for note in report["notes"])


def test_address_sanitizer(tmp_path):
    program = MPICH.build("life/brief.c", "-fsanitize=address", "-no-pie")
    env = MPICH.environment(UCX_MEM_EVENTS="no")
    command = ["env", "ASAN_OPTIONS=detect_leaks=0", program, 3]
    assert timed_counts(trace(tmp_path, command, env).report) == BRIEF


def test_a_root_without_proc(tmp_path):
    result = trace(tmp_path, ["unshare", "-m", "sh", "-c", "umount -l /proc && /bin/echo fine"])
    assert (result.stdout, "ld.so" in result.stderr) == ("fine\n", False)


def test_a_limit_on_the_size_of_files(tmp_path):
    script = "ulimit -f 0; exec unshare --pid --fork --mount-proc /bin/echo fine"
    assert trace(tmp_path, ["sh", "-c", script]).stdout == "fine\n"


def test_a_program_of_another_word_size(tmp_path):
    if os.uname().machine != "x86_64" or not os.path.exists("/lib/ld-linux.so.2"):
        pytest.skip("there is no 32-bit loader")
    source = ".globl _start; _start: mov $1, %eax; xor %ebx, %ebx; int $0x80"
    build = ["gcc", "-m32", "-nostdlib", "-pie", "-x", "assembler", "-", "-o", tmp_path / "old"]
    subprocess.run(build, input=source, text=True, check=True)
    try:
        subprocess.run([tmp_path / "old"], check=True)
    except OSError:
        pytest.skip("the kernel runs no 32-bit programs")
    assert "ld.so" not in trace(tmp_path, ["sh", "-c", "./old"]).stderr


def test_libraries_without_mpi_do_not_wait_for_the_tracer(tmp_path):
    """The tracer is stopped, and the first wait for it would last five seconds."""
    library = f"/usr/lib/{os.uname().machine}-linux-gnu/libz.so.1"
    for copy in range(200):
        shutil.copy(library, tmp_path / f"{copy}.so")
    script = """import ctypes, glob, os, signal, socket
os.kill(os.getppid(), signal.SIGSTOP)
print(len([ctypes.CDLL(file) for file in glob.glob('./*.so')]))
print(sum('@mpitrace-gate/' in line for line in open('/proc/net/unix', errors='replace')))
os.kill(os.getppid(), signal.SIGCONT)"""
    # The gate's own socket, and no caller in its queue.
    assert trace(tmp_path, [sys.executable, "-c", script]).stdout == "200\n1\n"
