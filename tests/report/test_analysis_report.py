"""What follows from a record's figures: efficiencies, the matrix, and lateness across nodes."""

from pytest import approx

from support.records import SECOND, call, rank, write_record
from support.tracing import json_report, mpitrace


def reports(tmp_path, ranks, **header):
    path = write_record(tmp_path / "job.mpitrace", ranks, **header)
    return json_report(path)["analysis"], mpitrace("report", path).stdout


def test_pop_efficiencies(tmp_path):
    ranks = [rank(n, mpi_ns=(10 - useful) * SECOND) for n, useful in enumerate([8, 6, 6, 4])]
    analysis, text = reports(tmp_path, ranks)
    assert analysis["load_balance"] == approx(0.75)
    assert analysis["communication_efficiency"] == approx(0.80)
    assert analysis["parallel_efficiency"] == approx(0.60)
    assert "60.0% parallel = 75.0% load balance × 80.0% communication" in text
    analysis, text = reports(tmp_path, ranks, size=5)
    assert analysis["estimated"] and "~60.0% parallel" in text


def test_no_time_gives_no_efficiency(tmp_path):
    analysis, text = reports(tmp_path, [rank(0, wall_ns=0), rank(1, wall_ns=0)])
    assert analysis["load_balance"] is analysis["parallel_efficiency"] is None
    assert "Efficiency" not in text


def ring(size, **more):
    peers = [[{"rank": (n + 1) % size, "messages": 2, "bytes": 2048}] for n in range(size)]
    return [rank(n, peers=peers[n], **more) for n in range(size)]


def test_matrix_is_sparse_and_drawn_in_blocks(tmp_path):
    analysis, text = reports(tmp_path, ring(64))
    assert analysis["matrix"]["cells"] == [[n, (n + 1) % 64, 2, 2048] for n in range(64)]
    assert not analysis["matrix"]["is_lower_bound"]
    assert "\n         2  ·████" + " ·" * 29 + "\n" in text
    assert "2 to a cell; shades are quarters of 2.00 KiB" in text


def test_matrix_says_when_sends_were_missed(tmp_path):
    for ranks, header in [
        (ring(2, calls=[call("MPI_Send", 2, 100, partial=True)]), {}),
        (ring(2), {"unprobed": ["local", "MPI_Isend"]}),
    ]:
        analysis, text = reports(tmp_path, ranks, **header)
        assert analysis["matrix"]["is_lower_bound"]
        assert "Bytes from rank to rank (lower bounds)" in text


def in_barrier(number, host, wait_s, caused_s):
    time = {"count": 1, "split_count": 1, "time_ns": 3 * SECOND, "split_ns": 3 * SECOND}
    barrier = {"call": "MPI_Barrier", "wait_ns": wait_s * SECOND, "caused_ns": caused_s * SECOND}
    comm = {"id": 1, "matched": True, "name": "MPI_COMM_WORLD", "size": 3}
    return rank(number, host=host, communicators=[{**comm, "collectives": [barrier | time]}])


def test_transfer_is_known_only_on_one_clock(tmp_path):
    ranks = [in_barrier(0, "n1", 2, 0), in_barrier(1, "n1", 0, 2)]
    analysis, text = reports(tmp_path, [*ranks, in_barrier(2, "n1", 0, 0)])
    barrier = analysis["collectives"][0]
    assert (barrier["wait_ns"], barrier["transfer_ns"]) == (2 * SECOND, 7 * SECOND)
    assert not barrier["is_lower_bound"] and "rank 1, 2.00 s" in text
    analysis, text = reports(tmp_path, [*ranks, in_barrier(2, "n2", 0, 0)])
    barrier = analysis["collectives"][0]
    assert (barrier["wait_ns"], barrier["transfer_ns"]) == (2 * SECOND, None)
    assert barrier["is_lower_bound"] and "rank 1 on its node, ≥2.00 s" in text
