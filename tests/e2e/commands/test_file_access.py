"""Jobs whose files are hard to reach, or have nothing to probe."""

import os
import pwd
import shutil
import subprocess
import sys


from support.known_answers import marked_line
from support.mpis import MPICH, MPITRACE, PROGRAMS, ROOT
from support.tracing import TIMEOUT_S, json_report, trace

NOBODY = pwd.getpwnam("nobody")
CAPTURED = {"env": MPICH.environment(), "capture_output": True, "text": True, "timeout": TIMEOUT_S}


def trace_from_a_server(folder, option):
    """Traces a user's job whose program and library are on that user's FUSE mount."""
    for name in "home", "server":
        (folder / name).mkdir()
    shutil.copy(MPICH.build("life/brief.c"), folder / "server")
    shutil.copy(f"/usr/lib/{os.uname().machine}-linux-gnu/libmpich.so.12", folder / "server")
    ids = f"--reuid {NOBODY.pw_uid} --regid {NOBODY.pw_gid} --clear-groups"
    rights = "+sys_admin,+dac_override"
    script = f"""
        setpriv {ids} --inh-caps {rights} --ambient-caps {rights} \
            {sys.executable} {ROOT}/tests/support/squashing_server.py $PWD/server home {option} &
        until grep -q " $PWD/home " /proc/self/mounts; do kill -0 $! || exit; sleep 0.02; done
        cat home/brief
        SUDO_UID={NOBODY.pw_uid} SUDO_GID={NOBODY.pw_gid} {MPITRACE} run --exact -o job.mpitrace \
            -- env LD_LIBRARY_PATH=$PWD/home home/brief 3
        echo $?; kill $!; wait"""
    result = subprocess.run(["unshare", "--mount", "sh", "-c", script], cwd=folder, **CAPTURED)
    assert result.stdout == "0\n" and "cat: home/brief: Permission denied" in result.stderr
    return result.stderr, json_report(folder / "job.mpitrace")


def test_files_that_only_their_user_can_read(public_folder):
    """As on NFS with root_squash."""
    stderr, report = trace_from_a_server(public_folder, "allow_other")
    assert report["job"]["library_path"] == f"{public_folder}/home/libmpich.so.12", stderr
    (site,) = [site for site in report["ranks"][0]["sites"] if site["call"] == "MPI_Barrier"]
    assert (site["count"], site["line"]) == (3, marked_line("life/brief.c", "barrier"))


def test_a_mount_that_is_closed_to_all_others_is_explained(public_folder):
    stderr, report = trace_from_a_server(public_folder, "")
    assert "home/brief: Permission denied; on FUSE, mount it with allow_other" in stderr
    assert any("home/brief could not be read" in note for note in report["notes"])


def test_true_and_a_static_program_without_symbols_are_explained(tmp_path):
    source = PROGRAMS / "life/other_vendor.c"
    for flags in ["-DLIBRARY", "-c", "-o", "mpi.o"], ["mpi.o", "-static", "-s", "-o", "app"]:
        subprocess.run(["gcc", source, *flags], cwd=tmp_path, check=True)
    for command in "/bin/true", "./app":
        stderr = trace(tmp_path, [command]).stderr
        assert "no MPI process was seen" in stderr and "a static one needs its symbols" in stderr
