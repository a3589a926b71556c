"""Builds records from the format that docs/records.md describes, with no tracer."""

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
