"""Debian's LAMMPS, unmodified, gives the figures that IPM and mpiP give for its melt example."""

from support.mpis import OPEN_MPI
from support.tracing import trace_job

MELT = "/usr/share/lammps/examples/melt/in.melt"
COUNTS = {
    "MPI_Send": 2034,
    "MPI_Irecv": 2034,
    "MPI_Wait": 2034,
    "MPI_Allreduce": 180,
    "MPI_Bcast": 128,
    "MPI_Sendrecv": 78,
    "MPI_Barrier": 10,
    "MPI_Reduce": 6,
    "MPI_Scan": 2,
}
BYTES_SENT = {"MPI_Allreduce": 1872, "MPI_Sendrecv": 312, "MPI_Reduce": 48, "MPI_Scan": 16}


def test_melt_on_two_ranks(tmp_path):
    job = trace_job(tmp_path, OPEN_MPI, 2, "lmp", "-in", MELT)
    report = job.report

    def total(name, field):
        return sum(rank["calls"][name][field] for rank in report["ranks"])

    assert "Total wall time" in job.stdout
    assert report["job"]["complete"] and report["lost"] == {}
    assert {name: total(name, "count") for name in COUNTS} == COUNTS
    assert {name: total(name, "bytes_sent") for name in BYTES_SENT} == BYTES_SENT
    # From a PMPI wrapper that sums count x type size; mpiP prints it as 60.14e6.
    assert total("MPI_Send", "bytes_sent") == 60_147_096

    peers = [peer for rank in report["ranks"] for peer in rank["peers"]]
    assert [peer["rank"] for peer in peers] == [1, 0]
    assert sum(peer["messages"] for peer in peers) == 2034 + 78
    assert sum(peer["bytes"] for peer in peers) == total("MPI_Send", "bytes_sent") + 312


def test_melt_leaks_nothing(tmp_path):
    report = trace_job(tmp_path, OPEN_MPI, 2, "lmp", "-in", MELT, options=["--leaks"]).report
    assert (report["leaks"], report["findings"], report["lost"]) == ([], [], {})
    for rank in report["ranks"]:
        handles = {kind: (use["made"], use["freed"]) for kind, use in rank["handles"].items()}
        assert handles == {"request": (1017, 1017), "communicator": (1, 1)}
