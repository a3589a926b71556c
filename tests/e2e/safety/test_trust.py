"""The tracer is root, and does nothing for a user that the user could not do."""

import os
import shutil
import struct
import subprocess

from support.live import background
from support.mpis import MPICH, OPEN_MPI
from support.nodes import ALICE, cluster
from support.tracing import TIMEOUT_S, json_report, mpitrace

AS_SUDO = {"SUDO_UID": str(ALICE), "SUDO_GID": str(ALICE)}


def overstate_section(path, name):
    data = bytearray(path.read_bytes())
    table, count, names_index = struct.unpack_from("<Q12xHH", data, 0x28)
    (names,) = struct.unpack_from("<Q", data, table + 64 * names_index + 24)
    for header in range(table, table + 64 * count, 64):
        if data.startswith(name + b"\0", names + struct.unpack_from("<I", data, header)[0]):
            struct.pack_into("<Q", data, header + 32, 1 << 40)
    path.write_bytes(data)


def test_damaged_debug_information_and_a_link_at_the_default_name(tmp_path):
    program = tmp_path / "brief"
    shutil.copy(MPICH.build("life/brief.c"), program)
    overstate_section(program, b".debug_info")
    (tmp_path / "brief.77.mpitrace").symlink_to("planted")
    environment = MPICH.environment(PBS_JOBID="77")
    result = mpitrace("run", "--exact", "--", program, 3, cwd=tmp_path, env=environment)
    assert result.returncode == 0, result.stderr
    assert not (tmp_path / "planted").exists()
    report = json_report(tmp_path / "brief.77-2.mpitrace")
    (rank,) = report["ranks"]
    assert rank["calls"]["MPI_Barrier"]["count"] == 3
    assert {(site["function"], site["line"]) for site in rank["sites"]} == {("main", None)}
    assert report["notes"] == [
        f"Source lines of {program} may be missing: the file is damaged or too large."
    ]


def test_under_sudo_proc_leads_into_no_closed_folder(tmp_path, public_folder):
    """The folder and its file are open to all, but only root can get there."""
    tmp_path.chmod(0o777)
    (tmp_path / "rules").write_text("leak kind=*\n")
    with background(["cat"], stdin=subprocess.PIPE, cwd=tmp_path) as holder:
        inside = f"/proc/{holder.pid}/cwd"
        for options in (["-o", f"{inside}/out"], ["--suppressions", f"{inside}/rules"]):
            result = mpitrace(
                "run", *options, "--", "true", cwd=public_folder, env={**os.environ, **AS_SUDO}
            )
            assert (result.returncode, "Permission denied" in result.stderr) == (125, True)
    assert [path.name for path in tmp_path.iterdir()] == ["rules"]


def test_monitor_keeps_the_record_of_an_unreadable_program_from_its_user():
    """Either job also needs a write to its memory, with no more than the unit's capabilities."""
    with cluster() as make_node:
        node = make_node()
        monitor = node.monitor("--listen", "0")
        place = node.workplace("a", ALICE)
        for saved, (name, mode) in enumerate((("plain", 0o755), ("secret", 0o711)), 1):
            program = node.share(OPEN_MPI.build("life/escapes.cpp"), name)
            program.chmod(mode)
            environment = OPEN_MPI.environment(OMPI_MCA_ess_singleton_isolated="1")
            script = f"{program} found.{name}; exit $?"
            job = node.start(["sh", "-c", script], ALICE, place, env=environment)
            monitor.await_health("processes", 1)
            (place / f"found.{name}").touch()
            stdout, stderr = job.communicate(timeout=TIMEOUT_S)
            assert (job.returncode, stdout) == (0, "thrown\njumped\nreturned\n"), stderr
            monitor.await_health("saved_records_total", saved)
        owners = {
            json_report(file)["ranks"][0]["program"]: file.stat().st_uid for file in monitor.files()
        }
        assert owners == {"plain": ALICE, "secret": 0}
