"""How far sampled shares of time lie from the truth, on programs that time their own calls."""

from harness import heading, interleave, scratch, show

from support.mpis import OPEN_MPI
from support.tracing import trace_job

# On the CPU below the transport, asleep inside MPI, and both in turn.
PROGRAMS = [("copy=8",), ("sleep=8",), ("copy=4", "sleep=4")]


def errors_in_points(phases):
    with scratch() as folder:
        program = OPEN_MPI.build("cost/phases.c")
        job = trace_job(folder, OPEN_MPI, 1, program, *phases, options=["--mode", "sample"])
        (rank,) = job.report["ranks"]
    truth = dict(map(str.split, job.stdout.splitlines()))
    true_ns = {name: float(value) * 1e9 for name, value in truth.items() if "MPI" in name}
    errors = {"all of MPI": rank["mpi_ns"] - sum(true_ns.values())}
    errors.update({name: rank["calls"][name]["time_ns"] - ns for name, ns in true_ns.items() if ns})
    return {name: 100 * abs(error) / rank["wall_ns"] for name, error in errors.items()}


def main():
    results = interleave({each: lambda each=each: errors_in_points(each) for each in PROGRAMS}, 3)
    for phases, runs in results.items():
        heading(f"Error of the estimated share: {' '.join(phases)}")
        for name in runs[0]:
            show(name, [run[name] for run in runs], " points", 3)


if __name__ == "__main__":
    main()
