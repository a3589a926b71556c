"""Builds records in the format of user/record/schema.c, with no tracer."""

import json
import subprocess

SECOND = 10**9


def frame(file, line, function="main", **more):
    return {"file": file, "line": line, "function": function, "module": "/opt/app", **more}


def call(name, count, time_ns, **more):
    return {"name": name, "class_name": "p2p", "count": count, "time_ns": time_ns, **more}


def rank(number, **more):
    return {
        "rank": number,
        "host": "n1",
        "pid": 1000 + number,
        "wall_ns": 10 * SECOND,
        "saw_init": True,
        "saw_finalize": True,
        "end": "exited",
        **more,
    }


def partly_timed(count, seconds, **more):
    """Figures of which a quarter of the time was measured, and the rest is known to 0.1 s."""
    estimate = {"sampled_ns": seconds * SECOND * 3 // 4, "sampled_error_ns": SECOND // 10}
    return {"count": count, "time_ns": seconds * SECOND // 4, **estimate, **more}


def agent_rank(number, **more):
    """One of two that timed a hundredth of their calls. Its sites are stacks 0, 1 and 2."""
    latency = {"min_ns": 300, "max_ns": 500, "latency_ns": [9, 1000]}
    sizes = {"message_bytes": [4, 100_000], **latency}
    send = {"name": "MPI_Send", "class_name": "p2p"}
    calls = [
        send | partly_timed(100_000, 4, bytes_sent=800_000, **sizes),
        send | partly_timed(100_000, 2, bytes_received=800_000, name="MPI_Recv", **sizes),
        partly_timed(100_000, 1, name="MPI_Barrier", class_name="collective", **latency),
    ]
    barrier = {"call": "MPI_Barrier", "count": 100_000, "time_ns": SECOND}
    barrier |= {"split_count": 1000, "split_ns": SECOND // 4, "wait_ns": SECOND // 10}
    world = {"id": 1, "matched": True, "name": "world", "size": 2, "collectives": [barrier]}
    receives = {"call": "MPI_Recv", "stack": 1, "blocking": True, "receives": True}
    region = {"path": "solve", "name": "solve", "entries": 1, "wall_ns": 4 * SECOND}
    region |= {"mpi_ns": 2 * SECOND, "mpi_estimated": True}
    mpi = {"mpi_ns": 7 * SECOND // 4, "mpi_sampled_ns": 21 * SECOND // 4}
    mpi |= {"mpi_sampled_error_ns": SECOND // 5}
    half = send | {name: [n] * 2 for name, n in partly_timed(50_000, 2, bytes_sent=400_000).items()}
    series = {name: [ns // 2] * 2 for name, ns in mpi.items()}
    return (
        rank(
            number,
            by_agent=True,
            start_unix_ns=1_700_000_000 * SECOND,
            calls=calls,
            sites=[{**each, "call": each["name"], "stack": n} for n, each in enumerate(calls)],
            peers=[{"rank": 1 - number, "messages": 100_000, "bytes": 800_000}],
            communicators=[world | {"calls": 300_000, "time_ns": 7 * SECOND}],
            awaited=[receives | {"source": 1 - number, "count": 100_000, "time_ns": 2 * SECOND}],
            regions=[region | {"calls": [send | partly_timed(50_000, 2, bytes_sent=400_000)]}],
            series={"epoch_ns": 5 * SECOND, "wall_ns": [5 * SECOND] * 2, "calls": [half], **series},
            **mpi,
        )
        | more
    )


def header(rank_lines, **more):
    """By default, stack N is frame N alone."""
    return {
        "format": "mpitrace",
        "version": 2,
        "rank_lines": rank_lines,
        "job_id": "4711",
        "job_key": "key-4711",
        "command": "./app",
        "size": rank_lines,
        "stacks": [[number] for number in range(len(more.get("frames", [])))],
        **more,
    }


def compress(path, text):
    path.write_bytes(subprocess.check_output(["zstd", "-cq"], input=text))
    return path


def write_lines(path, lines):
    return compress(path, "".join(json.dumps(line) + "\n" for line in lines).encode())


def write_record(path, ranks, **more):
    return write_lines(path, [header(len(ranks), **more), *ranks])
