"""Two users' jobs under one monitor."""

import json

from support.live import ready_ranks
from support.mpis import MPITRACE
from support.nodes import ALICE, BOB
from support.tracing import TIMEOUT_S


def counts(report, function="MPI_Sendrecv"):
    return [rank["calls"].get(function, {}).get("count") for rank in report["ranks"]]


def finish(job):
    assert job.wait(TIMEOUT_S) == 0, job.stderr.read()


def check_finds_jobs_and_tells_them_apart(node, mpi):
    """Returns the monitor, which is still running."""
    program = node.share(mpi.build("monitor/stages.c"))
    places = {name: node.workplace(name, user) for name, user in (("a", ALICE), ("b", BOB))}

    def start(ranks, rounds, user, place, **variables):
        command = mpi.launch(ranks, program, rounds, "go")
        return node.start(command, user, places[place], env=mpi.environment(**variables))

    early = start(2, 3, ALICE, "a", PBS_JOBID="17.head")
    ready_ranks(places["a"], 2)
    monitor = node.monitor("--listen", "0")
    monitor.await_health("processes", 2)
    monitor.await_health("scanning", 0)
    # Another user's claim to the same id.
    late = start(5, 4, BOB, "b", PBS_JOBID="17.head", INIT_AFTER="found")
    # No process waits for the monitor, so on a busy machine one could outrun its probes.
    monitor.await_health("processes", 7)
    (places["b"] / "found").touch()
    ready_ranks(places["b"], 5)
    assert (monitor.health("jobs"), monitor.health("probed_libraries")) == (2, 1)
    for place, job in (("a", early), ("b", late)):
        (places[place] / "go").touch()
        finish(job)
    monitor.await_health("saved_records_total", 2)

    files = {file.stat().st_uid: file for file in monitor.files()}
    assert {uid: file.stat().st_mode & 0o777 for uid, file in files.items()} == {
        ALICE: 0o600,
        BOB: 0o600,
    }
    reports = {}
    for user in files:
        command = [node.share(MPITRACE), "report", "--format", "json", monitor.records]
        result = node.run(command, user)
        assert result.stderr == ""
        reports[user] = json.loads(result.stdout)
    assert (counts(reports[ALICE]), reports[ALICE]["job"]["complete"]) == ([3, 3], False)
    assert (counts(reports[BOB]), reports[BOB]["job"]["complete"]) == ([8] * 5, True)
    assert {report["job"]["id"] for report in reports.values()} == {"17.head"}
    assert "Permission denied" in node.run(["cat", files[ALICE]], BOB, status=1).stderr
    assert (monitor.health("processes"), monitor.health("probed_libraries")) == (0, 0)
    return monitor
