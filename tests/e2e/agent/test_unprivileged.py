"""An ordinary user, on a node with no monitor, gets the same record from the agent alone."""

import json
import shutil
import subprocess

import pytest

from support import hosts, slurm
from support.known_answers import count_by_line, marked_line
from support.live import ready_ranks, wait_until
from support.mpis import MPICH, MPITRACE, OPEN_MPI
from support.nodes import ALICE, cluster
from support.scenarios.tallies import HEATING_CALLS, check_tallies, recorders
from support.timeline import Timeline
from support.tracing import TIMEOUT_S, json_report

HOT, HEATED = "agent/hot.c", "agent/heated.c"
ADVICE = "Recorded by the agent alone."


@pytest.fixture
def node():
    with cluster() as make_node:
        yield make_node()


def run(node, name, mpi, *arguments, status=0):
    """Returns the folder, and what the user saw on stderr."""
    folder = node.workplace(name, ALICE)
    command = [node.share(MPITRACE), "run", "-o", "job.mpitrace", *arguments]
    result = node.run(command, ALICE, folder, status, env=mpi.environment())
    return folder, " ".join(result.stderr.split())


def test_the_whole_record(node, mpi):
    command = mpi.launch(2, node.share(mpi.build(HOT)))
    options = ["--leaks", "--pcontrol", "ipm", "--trace=MPI_Comm_split"]
    folder, stderr = run(node, "job", mpi, *options, "--", *command)
    record = folder / "job.mpitrace"
    report = json_report(record)
    check_tallies(folder, report)
    assert count_by_line(report["leaks"]) == {("hot.c", marked_line(HOT, "leaked")): 2}
    assert Timeline(record).names("call") == ["MPI_Comm_split"] * 8
    for rank in report["ranks"]:
        used = rank["resources"]
        assert (rank["exit_status"], rank["regions"]["often/inner"]["entries"]) == (0, 400)
        assert used["peak_memory_bytes"] > 1 << 20 and used["minor_faults"] and used["cpus"]
    assert [note.startswith(ADVICE) for note in report["notes"]] == [True]
    assert (stderr.count(ADVICE), "warning" in stderr, record.stat().st_uid) == (1, False, ALICE)


def test_exit_statuses(node):
    program = node.share(MPICH.build(HEATED))
    folder, _ = run(node, "job", MPICH, "--", *MPICH.launch(2, program, 7), status=7)
    assert [rank["exit_status"] for rank in json_report(folder / "job.mpitrace")["ranks"]] == [0, 7]
    folder, _ = run(node, "serial", MPICH, "--", "sh", "-c", "kill -TERM $$", status=143)
    report = json_report(folder / "job.mpitrace")
    assert (report["job"]["serial"], report["ranks"][0]["signal"]) == (True, 15)


@pytest.mark.parametrize("option", ["--no-agent", "--recorder probes", "--pair", "--mode sample"])
def test_options_that_need_probes(node, option):
    words = [*option.split(), *(["libc:fopen,fclose"] if option == "--pair" else [])]
    folder, stderr = run(node, "job", MPICH, *words, "--", "touch", "ran", status=125)
    assert f"{option} needs probes" in stderr and "sudo" in stderr
    assert not list(folder.iterdir())


def test_buffer_checks(node):
    command = MPICH.launch(2, node.share(MPICH.build("buffers/steady.c")))
    folder, _ = run(node, "job", MPICH, "--check-buffers", "--", *command)
    report = json_report(folder / "job.mpitrace")
    assert {finding["kind"]: finding["count"] for finding in report["findings"]} == dict.fromkeys(
        ["buffer_freed", "buffer_overlap", "receive_buffer_read", "send_buffer_written"], 2
    )
    assert (report["buffers"]["bytes"], report["buffers"]["watched_bytes"]) == (240, 240)


def test_limits_that_leave_no_room_for_the_agent(node):
    """The job runs all the same."""
    program = node.share(MPICH.build(HEATED))
    script = f"ulimit -v 1000000; {program} 5"
    _, stderr = run(node, "job", MPICH, "--", "sh", "-c", script, status=5)
    assert "ulimit -v" in stderr


def test_a_rank_that_is_killed_at_the_gate_is_no_fault_of_the_agent(node):
    """As when another rank aborts. It has been offered its memory, and cannot take it."""
    script = f"""
        kill -STOP $PPID
        {node.share(MPICH.build(HEATED))} 5 &
        until grep -q poll /proc/$!/wchan; do sleep 0.01; done
        kill -STOP $!
        until grep -q stopped /proc/$!/status; do sleep 0.01; done
        kill -CONT $PPID
        until grep -q memfd:mpitrace-figures /proc/$PPID/maps; do sleep 0.01; done
        kill -KILL $!; wait"""
    # Below a shell, since nsenter stops with its child.
    command = ["sh", "-c", '"$@"; exit', "sh", node.share(MPITRACE), "run", "sh", "-c", script]
    result = node.run(command, ALICE, node.workplace("job", ALICE), env=MPICH.environment())
    assert "cannot trace" not in result.stderr


def test_live_views_of_ones_own_job(node):
    tool, folder = node.share(MPITRACE), node.workplace("job", ALICE)
    command = [tool, "run", "--", *MPICH.launch(2, node.share(MPICH.build("agent/hung.c")))]
    node.start(command, ALICE, folder, env=MPICH.environment())
    pid = ready_ranks(folder, 2)[0]

    def counts():
        command = [tool, "pvar", "read", "--format", "json", pid, "mpitrace_calls_count"]
        return json.loads(node.run(command, ALICE).stdout)["mpitrace_calls_count"]

    wait_until(lambda: counts()["MPI_Recv"] == 1001, "the rank is in its last call")
    assert counts()["MPI_Ssend"] == HEATING_CALLS
    assert "MPI_Recv" in node.run([tool, "top", "-d", "0.1"], ALICE).stdout
    where = node.run([tool, "where", "--duration", "0.5", pid], ALICE).stdout
    assert f"ranks 0-1 in MPI_Recv at hung.c:{marked_line('agent/hung.c', 'hangs')}" in where


def test_a_tracer_in_place_of_each_rank_on_two_nodes():
    with cluster() as make_node:
        head, nodes = make_node("head"), [make_node("node1"), make_node("node2")]
        hosts.wire(head, nodes)
        folder = head.workplace("job", ALICE)
        launcher, variables = hosts.launch(OPEN_MPI, hosts.write_remote_shell(nodes, ALICE), 2)
        # Each node numbers its processes from 1, and the programs name their files by those.
        script = f"mkdir $OMPI_COMM_WORLD_RANK; cd $_; exec {head.share(OPEN_MPI.build(HEATED))}"
        tracer = [head.share(MPITRACE), "run", "-o", "job.mpitrace", "--", "bash", "-c", script]
        command = ["nsenter", "-t", head.pid, "--net", "--uts", *launcher, "-np", 4, *tracer]
        env = OPEN_MPI.environment(HOME=str(folder), **variables)
        job = head.keep(command, env=env, cwd=folder, stdin=subprocess.DEVNULL)
        stderr = job.communicate(timeout=TIMEOUT_S)[1]
        assert job.returncode == 0, stderr
        for file in folder.glob("*/expected.*"):
            file.rename(folder / f"expected.{file.parent.name}")
        records = list(folder.glob("*.mpitrace"))
        assert [record.stat().st_uid for record in records] == [ALICE] * 2
        report = json_report(*records)
        check_tallies(folder, report)
    assert [rank["host"] for rank in report["ranks"]] == ["node1", "node2"] * 2


@pytest.mark.skipif(not slurm.is_installed(), reason="Slurm is not installed")
def test_under_slurm(public_folder):
    tool, program = (shutil.copy(f, public_folder) for f in (MPITRACE, OPEN_MPI.build(HEATED)))
    become = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    become += ["env", f"HOME={public_folder}"]
    tracer = [tool, "run", "-o", "job.mpitrace", "--"]
    commands = {
        "per_rank": ["srun", "-n2", *tracer, program],
        "allocation": ["salloc", "-n2", *tracer, *OPEN_MPI.launch(2, program)],
        "around_srun": [*tracer, "srun", "-n2", program],
    }
    with slurm.cluster() as cluster_of_one:
        for name, command in commands.items():
            folder = public_folder / name
            folder.mkdir()
            folder.chmod(0o777)
            result = cluster_of_one.run(*become, *command, cwd=folder)
            assert result.returncode == 0, result.stderr
            report = json_report(folder / "job.mpitrace")
            if name != "around_srun":
                check_tallies(folder, report)
    # Slurm's daemon starts the ranks, so nothing can pass them the agent.
    assert (report["job"]["serial"], recorders(report)) == (True, ["agent"])
    assert "srun mpitrace run" in " ".join(result.stderr.split())
