"""`mpitrace run` wraps any command, and the command cannot tell."""

import os
import pwd
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support.known_answers import marked_line
from support.live import background, wait_until
from support.mpis import MPICH, MPITRACE, OPEN_MPI, PROGRAMS, build_static
from support.tracing import json_report, mpitrace, trace, trace_job

NOBODY = pwd.getpwnam("nobody")
AS_SUDO = {"SUDO_UID": str(NOBODY.pw_uid), "SUDO_GID": str(NOBODY.pw_gid)}


def counts(rank):
    return {name: call["count"] for name, call in rank["calls"].items()}


def brief_counts(barriers):
    return {"MPI_Init": 1, "MPI_Barrier": barriers, "MPI_Bcast": 1, "MPI_Finalize": 1}


def barrier_site(rank):
    (site,) = [site for site in rank["sites"] if site["call"] == "MPI_Barrier"]
    return Path(site["file"]).name, site["line"]


BARRIER_SITE = ("brief.c", marked_line("life/brief.c", "barrier"))


def test_job_output_is_as_untraced_and_the_summary_fits(tmp_path, mpi):
    command = mpi.launch(2, "sh", "-c", f"{mpi.build('life/brief.c')} 3; echo out; echo err >&2")
    job = trace(tmp_path, command, mpi.environment(), options=())
    job_stderr, summary = job.stderr.split("mpitrace: ", 1)
    assert (job.stdout, job_stderr) == ("out\nout\n", "err\nerr\n")
    assert max(len(line) for line in summary.splitlines()[:-1]) <= 100
    report = job.report
    assert (report["job"]["complete"], report["job"]["size"], report["lost"]) == (True, 2, {})
    assert [counts(rank) for rank in report["ranks"]] == [brief_counts(3)] * 2
    assert [barrier_site(rank) for rank in report["ranks"]] == [BARRIER_SITE] * 2


def test_singleton_with_a_deleted_and_oddly_named_program(tmp_path, mpi):
    program = shutil.copy(mpi.build("life/brief.c"), tmp_path / "my <app> \x1b[2J")
    script = 'exec 3<"$0"; rm "$0"; exec /proc/self/fd/3 2'
    job = trace(tmp_path, ["sh", "-c", script, program], mpi.environment())
    (rank,) = job.report["ranks"]
    assert (counts(rank), barrier_site(rank)) == (brief_counts(2), BARRIER_SITE)
    assert "\x1b" not in job.stderr + mpitrace("report", job.record).stdout


def test_launcher_that_ends_before_the_probes_are_ready(tmp_path):
    command = OPEN_MPI.launch(1, "--no-such-option", OPEN_MPI.build("life/brief.c"))
    report = trace(tmp_path, command, OPEN_MPI.environment(), status=1).report
    assert [counts(rank) for rank in report["ranks"]] == [{}]
    assert report["overhead"]["probe_cost_ns"] > 0


def test_stdin_and_exit_status_pass_through(tmp_path):
    result = mpitrace("run", "--", "sh", "-c", "cat; exit 42", input="fed\n", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (42, "fed\n")


def test_job_inherits_nothing_of_the_tracer(tmp_path):
    script = "grep -E '^Sig(Blk|Ign)' /proc/self/status; ulimit -n; nice; ls /proc/self/fd"
    untraced = subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=True)
    assert mpitrace("run", "sh", "-c", script, cwd=tmp_path).stdout == untraced.stdout


def test_signal_reaches_the_command_once(tmp_path):
    script = "trap 'echo term; kill -KILL $$' TERM; echo ready; while :; do sleep 0.02; done"
    with background([MPITRACE, "run", "--", "sh", "-c", script], cwd=tmp_path) as process:
        assert process.stdout.readline() == "ready\n"
        process.terminate()
        assert (process.communicate()[0], process.returncode) == ("term\n", 128 + signal.SIGKILL)


@pytest.mark.parametrize(
    "command, status, message",
    [("no-such-command", 127, "command not found"), ("/etc/passwd", 126, "Permission denied")],
)
def test_command_that_cannot_run(tmp_path, command, status, message):
    result = mpitrace("run", "--", command, cwd=tmp_path)
    assert (result.returncode, message in result.stderr) == (status, True)
    assert list(tmp_path.iterdir()) == []


def test_each_job_of_a_script_gets_a_record(tmp_path, mpi):
    launches = [shlex.join(mpi.launch(2, mpi.build("life/brief.c"), count)) for count in (4, 5)]
    job = trace(tmp_path, ["sh", "-c", ";".join(launches)], mpi.environment())
    reports = [job.report, json_report(tmp_path / "job.2.mpitrace")]
    assert [[counts(rank) for rank in report["ranks"]] for report in reports] == [
        [brief_counts(4)] * 2,
        [brief_counts(5)] * 2,
    ]


def test_under_sudo_the_user_runs_the_job_and_owns_the_record(public_folder):
    program = shutil.copy(MPICH.build("life/brief.c"), public_folder)
    command = ["run", "--", "sh", "-c", f"id -u; id -g; echo $USER; {program} 1"]
    result = mpitrace(*command, cwd=public_folder, env=MPICH.environment(**AS_SUDO))
    assert result.stdout.split() == [*AS_SUDO.values(), "nobody"]
    (record,) = public_folder.glob("brief.*.mpitrace")
    assert (record.stat().st_uid, json_report(record)["job"]["user"]) == (NOBODY.pw_uid, "nobody")


def test_under_sudo_no_file_is_written_with_roots_rights(tmp_path, public_folder):
    precious = tmp_path / "precious"
    precious.write_text("kept")
    command = ["run", "-o", precious, "--", "touch", "ran"]
    result = mpitrace(*command, cwd=public_folder, env={**os.environ, **AS_SUDO})
    assert (result.returncode, "Permission denied" in result.stderr) == (125, True)
    assert (precious.read_text(), list(public_folder.iterdir())) == ("kept", [])


def test_what_needs_probes_is_refused_without_privilege(public_folder):
    program = shutil.copy(MPITRACE, public_folder / "mpitrace")
    options = {"user": "nobody", "cwd": public_folder, "capture_output": True, "text": True}
    run = ["run", "--no-agent", "--", "touch", "ran"]
    for arguments, status in ((run, 125), (["attach", "1"], 1)):
        result = subprocess.run([program, *arguments], check=False, **options)
        assert result.returncode == status
        assert "CAP_BPF, CAP_PERFMON" in result.stderr and "sudo" in result.stderr
    assert not (public_folder / "ran").exists()


def test_full_disk_keeps_the_old_file_and_prints_the_profile(tmp_path):
    script = f"""
        mount -t tmpfs -o size=64k none "$0" && cd "$0" && echo kept > old.mpitrace
        {MPITRACE} run -o old.mpitrace -- sh -c \
            'cat /dev/zero > filler 2>/dev/null; {MPICH.build("life/brief.c")} 3'
        echo "status $?"; cat old.mpitrace; ls"""
    command = ["unshare", "--mount", "sh", "-c", script, tmp_path]
    result = subprocess.run(command, env=MPICH.environment(), capture_output=True, text=True)
    assert result.stdout == "status 0\nkept\nfiller\nold.mpitrace\n"
    assert "No space left on device" in result.stderr and "MPI_Barrier" in result.stderr


def test_container_with_its_own_library_on_an_overlay(tmp_path):
    """The library's path leads to another file inside, and the ranks' pids differ there."""
    library = Path(f"/usr/lib/{os.uname().machine}-linux-gnu/libmpich.so.12")
    for name in ("lower", "upper", "work", "merged"):
        (tmp_path / name).mkdir()
    shutil.copy(library, tmp_path / "lower" / "copy")
    script = f"""
        mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work none merged &&
        mount --bind merged/copy {library.resolve()} &&
        {shlex.join(MPICH.launch(2, MPICH.build("life/brief.c"), 3))}"""
    command = ["unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-c", script]
    report = trace(tmp_path, command, MPICH.environment()).report
    assert [counts(rank) for rank in report["ranks"]] == [brief_counts(3)] * 2
    assert [barrier_site(rank) for rank in report["ranks"]] == [BARRIER_SITE] * 2


def test_tracer_inside_a_pid_namespace(tmp_path):
    command = ["unshare", "--pid", "--fork", "--mount-proc", MPITRACE, "run", "-o", "job.mpitrace"]
    command += ["--", MPICH.build("life/brief.c"), "3"]
    subprocess.run(command, env=MPICH.environment(), cwd=tmp_path, check=True, capture_output=True)
    assert counts(json_report(tmp_path / "job.mpitrace")["ranks"][0]) == brief_counts(3)


def test_library_loaded_late_by_a_threaded_process(tmp_path):
    script = (
        "import threading, time; threading.Thread(target=time.sleep, args=[0.3]).start();"
        "from mpi4py import MPI; MPI.COMM_WORLD.Barrier()"
    )
    report = trace_job(tmp_path, OPEN_MPI, 2, sys.executable, "-c", script).report
    assert report["job"]["complete"]
    assert [counts(rank)["MPI_Barrier"] for rank in report["ranks"]] == [1, 1]


def test_statically_linked_mpi(tmp_path):
    build_static("life/brief.c", tmp_path)
    report = trace_job(tmp_path, MPICH, 2, "./app", 3).report
    assert report["job"]["library_path"] == str(tmp_path / "app")
    assert [counts(rank) for rank in report["ranks"]] == [brief_counts(3)] * 2
    assert [barrier_site(rank) for rank in report["ranks"]] == [BARRIER_SITE] * 2
    assert [rank["calls"]["MPI_Bcast"]["bytes_received"] for rank in report["ranks"]] == [0, 4]


def test_unknown_mpi_gives_counts_and_times(tmp_path):
    source = PROGRAMS / "life/other_vendor.c"
    for flags in (
        ["-DLIBRARY", "-shared", "-fPIC", "-o", "libvendor.so"],
        ["./libvendor.so", "-o", "app"],
    ):
        subprocess.run(["gcc", "-O2", "-fcf-protection", source, *flags], cwd=tmp_path, check=True)
    report = trace(tmp_path, ["./app"]).report
    (rank,) = report["ranks"]
    assert counts(rank) == {"MPI_Init": 1, "MPI_Send": 5, "MPI_Vendor_nap": 1, "MPI_Finalize": 1}
    assert rank["calls"]["MPI_Vendor_nap"]["time_ns"] >= 20_000_000
    assert (rank["calls"]["MPI_Send"]["bytes_sent"], rank["peers"]) == (None, [])
    assert rank["calls"]["MPI_Vendor_nap"]["bytes_sent"] is None
    assert report["job"]["library"] == "unknown MPI"
    assert any("bytes" in note.lower() for note in report["notes"])


@pytest.mark.parametrize(
    "options, expected",
    [
        (["--only", " barrier, LOCAL"], {"MPI_Barrier", "MPI_Comm_rank", "MPI_Initialized"}),
        (["--skip", "mpi_bc*"], {"MPI_Barrier"}),
        (["--skip", "Barrier", "--only", "collective"], {"MPI_Bcast"}),
    ],
)
def test_only_and_skip(tmp_path, options, expected):
    command = [MPICH.build("life/brief.c"), 1]
    (rank,) = trace(tmp_path, command, MPICH.environment(), options=options).report["ranks"]
    assert set(rank["calls"]) == expected | {"MPI_Init", "MPI_Finalize"}


@pytest.mark.parametrize(
    "options, message",
    [
        (["--only", "MPI_Sned"], "did you mean MPI_Send?"),
        (["--overhead", "0"], "--overhead"),
        (["--overhead", "-1"], "--overhead"),
        (["--overhead", "nan"], "--overhead"),
        (["--overhead", "three"], "--overhead"),
        (["--overhead", "3%", "--exact"], "contradicts --overhead"),
        (["--mode", "fast"], "budget, exact, sample"),
        (["--mode", "sample", "--leaks"], "needs call probes"),
        (["--stack-depth", "0"], "at least 1 frame"),
        (["--pair", "fopen"], "libc:fopen,fclose"),
    ],
)
def test_usage_errors(tmp_path, options, message):
    result = mpitrace("run", *options, "--", "touch", "ran", cwd=tmp_path)
    assert (result.returncode, message in result.stderr) == (2, True), result.stderr
    assert list(tmp_path.iterdir()) == []


def test_duration_leaves_the_job_running(tmp_path):
    command = [MPITRACE, "run", "--duration", "1.5s", "-o", "job.mpitrace", "--"]
    command += [MPICH.build("life/steps.c")]
    with background(command, cwd=tmp_path, env=MPICH.environment()) as process:
        wait_until((tmp_path / "job.mpitrace").exists, "the record is saved")
        (tmp_path / "go").touch()
        (tmp_path / "end").touch()
        assert (process.communicate()[0], process.returncode) == ("done\n", 0)
    (rank,) = json_report(tmp_path / "job.mpitrace")["ranks"]
    assert (rank["end"], "MPI_Sendrecv" in rank["calls"]) == ("running", False)
