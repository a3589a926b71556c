"""Without BPF, pidfds, openat2 and close_range, as on RHEL 8."""

import json
import subprocess

from support.containers import old_kernel
from support.live import background, ready_ranks, wait_until
from support.mpis import MPICH, MPITRACE
from support.scenarios.attach import check_exchanges
from support.tracing import TIMEOUT_S, json_report, mpitrace, trace


def test_the_commands_do_as_doctor_says(tmp_path):
    def ask(*arguments):
        result = mpitrace(*arguments, prefix=old_kernel())
        assert result.returncode == 0, result.stderr
        return result.stdout

    commands = json.loads(ask("doctor", "--format", "json"))["commands"]
    assert {name: command["verdict"] for name, command in commands.items()} == {
        **dict.fromkeys(("run", "where"), "limited"),
        **dict.fromkeys(("attach", "monitor"), "no"),
        **dict.fromkeys(("top", "pvar", "report", "diff", "scaling", "jobs"), "ok"),
    }
    launch = MPICH.launch(2, MPICH.build("life/steps.c"))
    command = [*old_kernel(), MPITRACE, "run", "-o", "job.mpitrace", "--", *launch]
    with background(command, cwd=tmp_path, env=MPICH.environment()) as job:
        pid = ready_ranks(tmp_path, 2)[0]
        assert "MPI_Comm_split" in ask("pvar", "read", pid, "mpitrace_calls_count")
        assert len(json.loads(ask("where", "--format", "json", pid))[0]["ranks"]) == 2
        assert "this kernel lacks" in mpitrace("attach", pid, prefix=old_kernel()).stderr
        (tmp_path / "go").touch()
        (tmp_path / "end").touch()
        assert job.communicate(timeout=TIMEOUT_S)[0] == "done\n" * 2 and job.returncode == 0
    report = json_report(tmp_path / "job.mpitrace")
    assert report["job"]["complete"]
    for rank in report["ranks"]:
        assert rank["recorder"] == "agent"
        check_exchanges(rank, 2)


def test_a_commands_end_is_seen_by_the_tracer_and_the_agents_holder(tmp_path):
    script = "readlink /proc/[0-9]*/fd/2 | grep -x /proc/$$/stat; exit 3"
    job = trace(tmp_path, ["sh", "-c", script], options=(), status=3, prefix=old_kernel())
    assert [rank["exit_status"] for rank in job.report["ranks"]] == [3]
    [handle] = job.stdout.split()
    wait_until(
        lambda: handle not in subprocess.getoutput("readlink /proc/[0-9]*/fd/2"),
        "the holder has ended",
    )
