"""Two users of one monitor: each may use every option on their own jobs, and harms no other's."""

import shutil
import signal

import pytest

from support.live import once_traced, ready_ranks, wait_until
from support.mpis import MPITRACE, OPEN_MPI
from support.nodes import ALICE, BOB, cluster
from support.timeline import Timeline
from support.tracing import TIMEOUT_S, json_report

ENV = OPEN_MPI.environment()
SHARED_HANDLES = 131072


@pytest.fixture
def node():
    with cluster() as make_node:
        yield make_node()


def counts(report, call="MPI_Sendrecv"):
    return [rank["calls"][call]["count"] for rank in report["ranks"]]


def test_users_have_their_own_options_at_once(node):
    tool, stages = node.share(MPITRACE), node.share(OPEN_MPI.build("monitor/stages.c"))
    faulty = node.share(OPEN_MPI.build("monitor/faulty.c"))
    monitor = node.monitor("--listen", "0", "--max-user-tracers", "1")
    hers, his = node.workplace("alice", ALICE), node.workplace("bob", BOB)

    options = ["--trace", "--stack-depth", "2", "--only", "MPI_Sendrecv", "--interval", "100ms"]
    options += ["-e", "page-faults,uprobe/config=0/", "--no-profile", "--pcontrol", "off"]
    wrapper = [tool, "run", "-o", "job.mpitrace", *options, *once_traced(node.folder, stages)]
    job = node.start(OPEN_MPI.launch(2, *wrapper, 3, "go"), ALICE, hers, env=ENV)
    ready_ranks(hers, 2)
    refusal = node.run([tool, "run", "--leaks", "touch", "ran"], ALICE, hers, 125).stderr
    assert "allows a user 1 at a time (its setting max-user-tracers)" in refusal

    checks = [tool, "run", "-o", "job.mpitrace", "--check-buffers", "--leaks", "--error-exitcode=3"]
    checks += ["--recorder", "probes", "-e", "task-clock"]
    node.run([*checks, *OPEN_MPI.launch(1, faulty)], BOB, his, 3, env=ENV)
    report = json_report(his / "job.mpitrace")
    assert [(leak["kind"], leak["count"]) for leak in report["leaks"]] == [("datatype", 1)]
    assert [finding["kind"] for finding in report["findings"]] == ["buffer_freed"]
    assert report["ranks"][0]["counters"]["task-clock"]["calls"]["MPI_Irecv"] > 0

    (hers / "go").touch()
    assert job.wait(TIMEOUT_S) == 0
    owners = {file.name: file.stat().st_uid for file in hers.glob("job*")}
    assert owners == {"job.mpitrace": ALICE, "job.mpitrace.trace": ALICE}
    assert not (hers / "ran").exists()
    report = json_report(hers / "job.mpitrace")
    rank = report["ranks"][0]
    assert (counts(report), report["job"]["complete"]) == ([6, 6], True)
    assert sorted(rank["calls"]) == ["MPI_Finalize", "MPI_Init", "MPI_Sendrecv"]
    assert {len(site["stack"]) for site in rank["sites"]} == {2}
    assert rank["counters"]["page-faults"]["total"] > 0
    assert "can tell of other users" in rank["counters"]["uprobe/config=0/"]["unavailable"]
    calls = [
        event["name"] for event in Timeline(hers / "job.mpitrace").events if event["ph"] == "X"
    ]
    assert calls.count("MPI_Sendrecv") == 12

    # The monitor has each job once, whatever its user left out.
    wait_until(lambda: len(monitor.files()) == 2, "the monitor has both records")
    (record,) = [file for file in monitor.files() if file.stat().st_uid == ALICE]
    wait_until(lambda: monitor.values("job_ranks", user=ALICE) == [0], "her job has ended")
    assert monitor.values("calls_total", user=ALICE, function="MPI_Sendrecv") == [12]
    assert counts(json_report(record), "MPI_Comm_split") == [1, 1]


def test_users_attach_only_to_their_own_jobs(node):
    tool, stages = node.share(MPITRACE), node.share(OPEN_MPI.build("monitor/stages.c"))
    hers, his = node.workplace("alice", ALICE), node.workplace("bob", BOB)
    monitor = node.monitor("--deny-user-options", "trace, event")
    job = node.start(OPEN_MPI.launch(2, stages, 3, "go", "end"), ALICE, hers, env=ENV)
    ranks = ready_ranks(hers, 2)

    # Her program, but she may not read it, and so may not debug it.
    secret, place = node.folder / "secret", node.workplace("place", ALICE)
    shutil.copy(stages, secret)
    secret.chmod(0o711)
    node.start(OPEN_MPI.launch(1, secret, 1, "go"), ALICE, place, env=ENV)
    # Hers too, but with a capability, as a service may have.
    service = node.workplace("service", ALICE)
    become = ["setpriv", f"--reuid={ALICE}", "--inh-caps=+net_raw", "--ambient-caps=+net_raw"]
    node.start([*become, "sh", "-c", "echo $$ > ready.0; exec sleep 100"], cwd=service)
    for user, folder, arguments, message in (
        (ALICE, hers, ready_ranks(service, 1), "is not yours to debug"),
        (BOB, his, [ranks[0]], "is not yours to debug"),
        (ALICE, hers, ready_ranks(place, 1), "is not yours to debug"),
        (ALICE, hers, ["--trace", ranks[0]], "does not allow 'trace'"),
    ):
        assert message in node.run([tool, "attach", *arguments], user, folder, 1).stderr
    assert list(his.iterdir()) == []

    attach = node.start([tool, "attach", "-o", "job.mpitrace", *ranks], ALICE, hers)
    assert "attached to 2 ranks" in attach.stderr.readline()
    (hers / "go").touch()
    ready_ranks(hers, 4)
    monitor.stop(signal.SIGKILL)
    assert attach.wait(TIMEOUT_S) == 0
    assert "the monitor has stopped" in attach.stderr.read()
    assert counts(json_report(hers / "job.mpitrace")) == [3, 3]
    (hers / "end").touch()
    (place / "go").touch()
    assert job.wait(TIMEOUT_S) == 0


def test_no_user_fills_a_shared_map(node):
    tool, hoard = node.share(MPITRACE), node.share(OPEN_MPI.build("monitor/hoard.c"))
    monitor = node.monitor("--listen", "0", "--max-user-share", "1%")
    share = SHARED_HANDLES // 100

    def start(name, user, count):
        place = node.workplace(name, user)
        command = [tool, "run", "--exact", "--no-agent", "-o", "job.mpitrace"]
        command += OPEN_MPI.launch(1, *once_traced(node.folder, hoard, count))
        job = node.start(command, user, place, env=ENV)
        ready_ranks(place, 1)
        return job, place

    def lost(job, place):
        (place / "go").touch()
        assert job.wait(TIMEOUT_S) == 0
        return json_report(place / "job.mpitrace")["lost"]

    modest, greedy = start("modest", BOB, 0), start("greedy", ALICE, 5000)
    assert lost(*start("later", BOB, 1000)) == {}
    # Of 256 processes she gets two, and those that are refused are no loss of his.
    crowd = OPEN_MPI.launch(3, hoard, 0)
    crowd = node.start(crowd, ALICE, greedy[1], env=ENV)
    monitor.await_health("refused_processes_total", 2)
    assert lost(*modest) == {}
    assert lost(*greedy) == {"handles": 5000 - share, "processes": 2}
    assert crowd.wait(TIMEOUT_S) == 0
    monitor.await_health("processes", 0)
    assert lost(*start("again", ALICE, share)) == {}


def test_no_user_takes_all_of_the_monitors_time(node):
    tool, stages = node.share(MPITRACE), node.share(OPEN_MPI.build("monitor/stages.c"))
    restless = node.share(OPEN_MPI.build("monitor/restless.c"))
    hers, his = node.workplace("alice", ALICE), node.workplace("bob", BOB)
    node.monitor()
    run = [tool, "run", "--exact", "-o", "job.mpitrace"]
    command = [*run, "--no-agent", *OPEN_MPI.launch(1, *once_traced(node.folder, restless))]
    held = node.start(command, BOB, his, env=ENV)
    ready_ranks(his, 1)
    # These load MPI and end before they use it.
    short = f"until [ -e go ]; do LD_TRACE_LOADED_OBJECTS=1 {stages}; done >/dev/null"
    node.start(["sh", "-c", short], BOB, his)

    node.run([*run, *OPEN_MPI.launch(2, stages, 3)], ALICE, hers, env=ENV)
    (his / "go").touch()
    report = json_report(hers / "job.mpitrace")
    assert (counts(report), counts(report, "MPI_Init")) == ([3, 3], [1, 1])
    assert [rank["calls"]["MPI_Sendrecv"]["bytes_sent"] for rank in report["ranks"]] == [12, 24]
    assert (report["job"]["complete"], report["lost"]) == (True, {})
    assert held.wait(TIMEOUT_S) == 0
    assert "events" not in json_report(his / "job.mpitrace")["lost"]
