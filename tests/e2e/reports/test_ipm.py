"""A job script written for IPM: its variables, its log, --noop and --syslog."""

import os
import pwd
import re
import shutil
import socket
import subprocess
from pathlib import Path

from support.ipm import counts_of, read_log
from support.known_answers import require_fortran
from support.live import state_of, wait_until
from support.mpis import MPICH, MPITRACE, OPEN_MPI
from support.tracing import TIMEOUT_S, json_report, mpitrace, trace

NOBODY = pwd.getpwnam("nobody")
AS_SUDO = {"SUDO_UID": str(NOBODY.pw_uid), "SUDO_GID": str(NOBODY.pw_gid)}
COUNTS = dict.fromkeys(["MPI_Init", "MPI_Bcast", "MPI_Allreduce", "MPI_Barrier", "MPI_Finalize"], 1)


def run(folder, *options, mpi=MPICH, **variables):
    command = mpi.launch(2, mpi.build("analysis/noop.c"))
    return trace(folder, command, mpi.environment(**variables), options)


def files_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_without_a_variable_there_is_no_log(tmp_path):
    job = run(tmp_path, "--no-breakdown", IPM_LOG=" ")
    assert (job.stdout, files_in(tmp_path)) == ("0 11 22\n", ["job.mpitrace"])
    assert "##IPM" not in job.stderr
    assert job.report["analysis"]["communicators"] == []
    assert job.report["analysis"]["times_are_lower_bounds"]


def test_variables_in_any_letter_case(tmp_path):
    logs = tmp_path / "logs"
    logs.mkdir()
    job = run(
        tmp_path,
        IPM_REPORT="Full\r",
        ipm_log=" FULL",
        IPM_LOGDIR=str(logs),
        IPM_MPI_PASS="mpi_bcast+MPI_BARRIER",
        IPM_OPTS="BreakWaits",
        IPM_HPM="Page-Faults",
        IPM_DEBUG="*",
    )
    (log,) = logs.iterdir()
    assert re.fullmatch(r"root\.\d+\.\d{6}\.ipm\.xml", log.name)
    tasks = read_log(log.read_text())
    kept = dict.fromkeys(["MPI_Init", "MPI_Allreduce", "MPI_Finalize"], 1)
    assert [counts_of(task) for task in tasks] == [kept, kept]
    assert tasks[0].find("hash/hent[@call='MPI_Allreduce']").get("bytes") == "4"
    faults = job.report["ranks"][0]["counters"]["page-faults"]["total"]
    assert int(tasks[0].find(".//counter[@name='page-faults']").text) == faults
    assert re.search(r"^# MPI_Allreduce +[\d.]+ +2 ", job.stderr, re.MULTILINE)
    assert f"IPM log saved as {log}" in job.stderr


def test_flags_win(tmp_path):
    flags = ["--report", "none", "--ipm-outfile", "flag.xml", "--skip", "io"]
    job = run(tmp_path, *flags, IPM_REPORT="full", IPM_OUTFILE="no.xml", IPM_MPI_PASS="MPI_Bcast")
    assert (job.stderr, files_in(tmp_path)) == ("", ["flag.xml", "job.mpitrace"])
    task = read_log((tmp_path / "flag.xml").read_text())[0]
    assert counts_of(task) == COUNTS and task.find("hash") is None


def test_a_small_hash_loses_sites_but_no_calls(tmp_path):
    report = run(tmp_path, IPM_HASHSIZE="1", IPM_LOG="none").report
    assert files_in(tmp_path) == ["job.mpitrace"]
    assert {name: call["count"] for name, call in report["ranks"][0]["calls"].items()} == COUNTS
    sites = sum(len(rank["sites"]) for rank in report["ranks"])
    assert sites + report["lost"].get("call_sites", 0) == 2 * len(COUNTS)
    assert sites <= os.cpu_count()


def test_a_bad_value_names_its_variable(tmp_path):
    for name, value, status, cause in [
        ("IPM_REPORT", "long", 2, "choose from none, terse, full"),
        ("IPM_LOG", "1", 2, "choose from none, terse, full"),
        ("IPM_MPI_PASS", "MPI_Send+MPI_Sned", 2, "did you mean MPI_Send?"),
        ("IPM_MPI_NOOP", "MPI_Send+MPI_Init", 2, "MPI_Init starts or ends MPI"),
        ("IPM_OPTS", "breakwaits,fast", 2, "no option 'fast'"),
        ("IPM_HPM", "PAPI_TOT_CYK", 2, "PAPI_TOT_CYC"),
        ("IPM_HASHSIZE", "-3", 2, "not a whole number"),
        ("IPM_DEBUG", "loud", 2, "not *, a rank"),
        ("IPM_OUTFILE", "missing/log.xml", 125, "missing/log.xml"),
        ("IPM_OUTFILE", "./job.mpitrace", 125, "it is a record"),
    ]:
        job = trace(tmp_path, ["touch", "ran"], {**os.environ, name: value}, status=status)
        assert f"{name}: " in job.stderr and cause in job.stderr
        assert files_in(tmp_path) == []


def test_noop(mpi, tmp_path):
    job = run(tmp_path, mpi=mpi, IPM_MPI_NOOP="mpi_bcast+MPI_Barrier", IPM_LOG="none")
    assert (job.stdout, files_in(tmp_path)) == ("0 10 21\n", ["job.mpitrace"])
    assert "MPI_Barrier, MPI_Bcast will do nothing" in job.stderr
    report = job.report
    assert set(report["ranks"][0]["calls"]) == {"MPI_Init", "MPI_Allreduce", "MPI_Finalize"}
    assert any("do nothing" in note for note in report["notes"])


def test_noop_and_communicator_names_in_fortran(mpi, tmp_path):
    require_fortran(mpi)
    command = mpi.launch(2, mpi.build("analysis/noop_fortran.f90"))
    job = trace(tmp_path, command, mpi.environment(), ["--noop", "MPI_Bcast"])
    assert job.stdout == "0 10 21\n"
    comms = job.report["analysis"]["communicators"]
    assert {comm["name"]: comm["calls"] for comm in comms} == {"MPI_COMM_WORLD": 2, "solver": 4}


def test_noop_keeps_other_preloads_and_ends_with_the_command(tmp_path):
    environment = {**os.environ, "LD_PRELOAD": "libm.so.6"}
    job = trace(tmp_path, ["printenv", "LD_PRELOAD"], environment, ["--noop", "*"])
    stub, other = job.stdout.strip().split(":")
    assert re.fullmatch(r"/proc/\d+/fd/997", stub)
    assert other == "libm.so.6" and "cannot be preloaded" not in job.stderr
    wait_until(lambda: state_of(Path(stub).parts[2]) in (None, "Z"), "the library's holder ends")
    result = mpitrace("attach", "--noop", "MPI_Bcast", os.getpid())
    assert result.returncode == 2 and "start it with `mpitrace run`" in result.stderr


def test_under_sudo_the_user_loads_the_stub_and_writes_the_log(tmp_path, public_folder):
    program = shutil.copy(MPICH.build("analysis/noop.c"), public_folder)
    environment = MPICH.environment(IPM_LOGDIR=str(tmp_path), **AS_SUDO)
    command = ["run", "--noop", "bcast", "--", *MPICH.launch(2, program)]
    result = mpitrace(*command, cwd=public_folder, env=environment)
    assert result.stdout == "0 10 21\n", result.stderr
    assert re.search("IPM_LOGDIR: .*Permission denied", result.stderr) and files_in(tmp_path) == []
    (log,) = public_folder.glob("nobody.*.ipm.xml")
    assert log.stat().st_uid == NOBODY.pw_uid


# In a mount namespace of its own, /dev becomes a folder whose log is the test's socket.
WITH_OWN_DEV = """
set -e
for name in null zero urandom; do touch dev/$name; mount --bind /dev/$name dev/$name; done
mkdir dev/shm dev/pts
mount --bind /dev/pts dev/pts
ln -s pts/ptmx dev/ptmx
mount --rbind dev /dev
exec "$@"
"""


def test_syslog(tmp_path):
    (tmp_path / "dev").mkdir()
    record = tmp_path / "job.mpitrace"
    job = OPEN_MPI.launch(2, OPEN_MPI.build("analysis/noop.c"))
    command = ["unshare", "--mount", "--propagation", "private", "sh", "-c", WITH_OWN_DEV, "sh"]
    command += [MPITRACE, "run", "--syslog", "-o", record, "--", *job]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as log:
        log.bind(str(tmp_path / "dev" / "log"))
        subprocess.run(
            command, cwd=tmp_path, env=OPEN_MPI.environment(), timeout=TIMEOUT_S, check=True
        )
        message = log.recv(4096).decode()
    line = mpitrace("report", "--format", "line", record).stdout.strip()
    assert line.startswith("ranks=2 hosts=1 complete=yes estimated=no calls=10 size=2 ")
    assert f'job="{json_report(record)["job"]["id"]}"' in line
    assert re.fullmatch(rf"<14>.* mpitrace\[\d+\]: {re.escape(line)}", message)
