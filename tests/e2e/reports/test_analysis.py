"""Programs in which a known rank is late by a known time."""

import subprocess

from pytest import approx

from support import mpis
from support.known_answers import marked_line
from support.tracing import PROBES_ALONE, json_report, mpitrace, trace_job

DELAY_NS = 300e6


def delays(count):
    return approx(count * DELAY_NS, abs=max(count, 1) * DELAY_NS / 3)


def collectives(analysis):
    names = {c["id"]: c["name"] or c["made_by"] for c in analysis["communicators"]}
    return {(c["call"], names[c["communicator"]]): c for c in analysis["collectives"]}


def test_late_ranks_and_senders_are_named(mpi, tmp_path):
    traced = trace_job(tmp_path, mpi, 3, mpi.build("analysis/late.c"))
    report = traced.report
    analysis = report["analysis"]
    split = collectives(analysis)
    for key, late in [
        (("MPI_Allreduce", "MPI_COMM_WORLD"), 2),
        (("MPI_Barrier", "MPI_Comm_split"), 0),
        (("MPI_Bcast", "MPI_Comm_split"), 1),
    ]:
        found = split[key]
        assert (found["count"], found["unsplit_count"], found["one_clock"]) == (3, 0, True)
        assert found["wait_ns"] == delays(2)
        assert found["late_ranks"][0] == {"rank": late, "time_ns": delays(2)}
        assert sum(rank["time_ns"] for rank in found["late_ranks"]) == found["wait_ns"]
        assert found["wait_ns"] + found["transfer_ns"] == found["time_ns"]
    assert split["MPI_Bcast", "MPI_COMM_WORLD"]["wait_ns"] == delays(0)
    ahead = split["MPI_Bcast", "in step"]
    assert ahead["count"] == 60
    if mpi.family == "openmpi":  # MPICH may hold a root back until its receivers catch up
        assert (ahead["wait_ns"], ahead["is_lower_bound"]) == (delays(0), True)
        assert ahead["unsplit_count"] >= 20 - 16

    waits = {wait["line"]: wait for wait in analysis["waits"]}
    for comment, call in [("wildcard", "MPI_Irecv"), ("blocking", "MPI_Recv")]:
        wait = waits.pop(marked_line("analysis/late.c", comment))
        assert (wait["call"], wait["count"]) == (call, 1)
        assert wait["senders"] == [{"rank": 2, "time_ns": delays(1), "shared_ns": 0}]
    calls = report["ranks"][0]["calls"]
    half_ns = calls["MPI_Waitall"]["time_ns"] // 2
    for comment, sender in [("first of two", 1), ("second of two", 2)]:
        wait = waits.pop(marked_line("analysis/late.c", comment))
        assert wait["senders"] == [{"rank": sender, "time_ns": 0, "shared_ns": half_ns}]
    assert not waits and analysis["unattributed_wait_ns"] <= 1
    assert analysis["late_senders"][0] == {"rank": 2, "time_ns": delays(2), "shared_ns": half_ns}
    assert [sender["rank"] for sender in report["ranks"][1]["waited_for"]] == [2]

    reversed_ = next(c for c in analysis["communicators"] if c["made_by"] == "MPI_Comm_split")
    assert reversed_["line"] == marked_line("analysis/late.c", "reversed")
    assert reversed_["request_ns"] == calls["MPI_Wait"]["time_ns"]
    for rank in report["ranks"]:
        on_comms_ns = sum(comm["time_ns"] for comm in rank["communicators"])
        assert on_comms_ns == approx(rank["mpi_ns"] - rank["calls"]["MPI_Comm_free"]["time_ns"])
    cells = [[1, 0, 1, 4], [2, 0, 2, 8], [2, 1, 1, 4]]
    assert sorted(analysis["matrix"]["cells"]) == cells
    assert not analysis["matrix"]["is_lower_bound"] and not analysis["times_are_lower_bounds"]
    assert "waiting for the last rank" in traced.stderr


def test_communicators_are_alike_on_all_their_ranks(mpi, tmp_path):
    traced = trace_job(tmp_path, mpi, 3, mpi.build("analysis/communicators.c"))
    report = traced.report
    comms = report["analysis"]["communicators"]
    barriers = {name: c for (_, name), c in collectives(report["analysis"]).items()}
    named = {
        c["name"]: (c["size"], c["remote_size"], c["rank_ranges"], barriers[c["name"]]["count"])
        for c in comms
        if c["name"] and c["made_by"]
    }
    assert named == {
        "single": (1, None, [[0, 0]], 1),
        "pair": (2, None, [[1, 2]], 2),
        "first": (3, None, [[0, 2]], 6),
        "second <&>\033[2J": (3, None, [[0, 2]], 9),
        "idup": (3, None, [[0, 2]], 12),
        "from single": (1, 2, [[0, 0]], 1),
        "from pair": (2, 1, [[1, 2]], 2),
        "merged": (3, None, [[0, 2]], 15),
    }
    assert {name for name in named if barriers[name]["wait_ns"] is None} == {
        "from single",
        "from pair",
    }
    short_lived = [
        c for c in comms if c["line"] == marked_line("analysis/communicators.c", "short-lived")
    ]
    assert sorted(c["instances"] for c in short_lived) == [1] * 64 + [3000 - 64]
    assert sum(c["calls"] for c in short_lived) == 3000
    assert report["lost"] == {}
    assert "\033" not in mpitrace("report", traced.record).stdout


def test_a_function_taken_off_spoils_only_its_own_split(tmp_path):
    mpi = mpis.OPEN_MPI
    options = ["--overhead", "0.1", *PROBES_ALONE]
    traced = trace_job(tmp_path, mpi, 2, mpi.build("analysis/hot.c"), options=options)
    analysis = traced.report["analysis"]
    split = collectives(analysis)
    assert split["MPI_Allreduce", "MPI_COMM_SELF"]["is_lower_bound"]
    assert analysis["times_are_lower_bounds"] and analysis["estimated"]
    barrier = split["MPI_Barrier", "MPI_Comm_dup"]
    assert not barrier["is_lower_bound"]
    assert barrier["late_ranks"] == [{"rank": 1, "time_ns": delays(1)}]


def test_a_late_attach_names_nobody(tmp_path):
    mpi = mpis.OPEN_MPI
    stop, record = tmp_path / "stop", tmp_path / "job.mpitrace"
    command = mpi.launch(2, mpi.build("analysis/hot.c"), stop)
    with subprocess.Popen(command, env=mpi.environment(), stdout=subprocess.PIPE, text=True) as job:
        try:
            pids = [job.stdout.readline().strip() for _ in range(2)]
            result = mpitrace("attach", "--exact", "--duration", "300ms", "-o", record, *pids)
        finally:
            stop.touch()
    assert result.returncode == 0, result.stderr
    analysis = json_report(record)["analysis"]
    allreduce = collectives(analysis)["MPI_Allreduce", "MPI_COMM_WORLD"]
    assert allreduce["unsplit_count"] == allreduce["count"] > 0
    assert (allreduce["wait_ns"], allreduce["transfer_ns"]) == (None, None)
    assert allreduce["late_ranks"] == analysis["late_ranks"] == []
