import json
import os
import time

import pytest

from support.records import SECOND, rank
from support.tracing import json_report, mpitrace

MARCH_1 = 1772323200 * SECOND
HOUR = 3600 * SECOND
UTC = {**os.environ, "TZ": "UTC"}


@pytest.fixture
def history(record, tmp_path):
    def job(name, job_id, start, *ranks, **header):
        ranks = [{**each, "start_unix_ns": start, "mpi_ns": 2 * SECOND} for each in ranks]
        record(*ranks, name=name, job_id=job_id, job_key=f"key-{job_id}", **header)

    first = {"user": "ada", "command": "lmp -in Melt", "size": 2}
    job("z", "7.0", MARCH_1, rank(0), **first)
    job("y", "7.0", MARCH_1 + SECOND, rank(1, host="n2"), **first)
    job("copy", "7.0", MARCH_1, rank(0), **first)
    job("b", "7.1", MARCH_1 + 2 * HOUR, rank(0), user="ada", size=4)
    job("a", "70", time.time_ns() - HOUR, rank(0), user="bob", command="./x\033[2J")
    return tmp_path


def listed(*arguments):
    result = mpitrace("jobs", "--format", "JSON", *arguments, env=UTC)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_a_job_is_summed_over_its_files(history):
    assert listed(history)[0] == {
        "id": "7.0",
        "key": "key-7.0",
        "user": "ada",
        "command": "lmp -in Melt",
        "start_unix_ns": MARCH_1,
        "end_unix_ns": MARCH_1 + 11 * SECOND,
        "size": 2,
        "ranks_seen": 2,
        "nodes_seen": 2,
        "complete": True,
        "mpi_share": 0.2,
        "estimated": False,
        "files": [str(history / f"{name}.mpitrace") for name in ("copy", "y", "z")],
    }
    text = mpitrace("jobs", history, env=UTC).stdout
    assert [" ".join(line.split()) for line in text.splitlines()[1:3]] == [
        "7.0 ada 2026-03-01 00:00 11.0 s 2 2 20.0% complete lmp -in Melt",
        "7.1 ada 2026-03-01 02:00 10.0 s 1/4 1 20.0% incomplete ./app",
    ]
    assert "\033" not in text


@pytest.mark.parametrize(
    "options, ids",
    [
        ([], ["7.0", "7.1", "70"]),
        (["--user", " Ada"], ["7.0", "7.1"]),
        (["--job", "7"], ["7.0", "7.1"]),
        (["--job", "key-70"], ["70"]),
        (["--command", "MELT"], ["7.0"]),
        (["--incomplete"], ["7.1"]),
        (["--complete", "--user", "ada"], ["7.0"]),
        (["--since", "2h"], ["70"]),
        (["--since", "2026-03-01 00:00:05", "--until", "2026-03-01t02:00"], ["7.0"]),
        (["--until", "2026-03-01"], []),
    ],
)
def test_filters(history, options, ids):
    assert [job["id"] for job in listed(*options, history)] == ids


def test_bad_input(history):
    (history / "bad.mpitrace").write_text("junk")
    result = mpitrace("jobs", history)
    assert (result.returncode, len(result.stdout.splitlines())) == (0, 4)
    assert "bad.mpitrace: it is not an mpitrace record" in result.stderr
    assert mpitrace("jobs", history / "absent").returncode == 1
    for options in (["--since", "soon"], ["--format", "xml"], ["--complete", "--incomplete"]):
        assert mpitrace("jobs", *options, history).returncode == 2


@pytest.mark.parametrize(
    "header, count, names",
    [
        ({"node_list": "n[08-10],g[1,3]x[1]"}, 3, ["n09", "g1x1", "g3x1"]),
        ({"node_list": "other[1-3]", "node_count": 3}, 1, None),
        ({"node_list": "n[0-999999999]"}, None, None),
        ({"node_list": "n[08-"}, None, None),
        ({}, None, None),
    ],
)
def test_missing_nodes_are_named(record, tmp_path, header, count, names):
    for number, node in enumerate(["n08", "n10"]):
        record(rank(number, host=f"{node}.site"), name=node, size=5, seen_nodes=[node], **header)
    job = json_report(tmp_path)["job"]
    assert (job["missing_node_count"], job["missing_nodes"]) == (count, names)
    text = " ".join(mpitrace("report", tmp_path).stdout.split())
    assert ("no record from" in text) == bool(count)
    assert ("no record from 3 nodes: n09, g1x1, g3x1" in text) == bool(names)
