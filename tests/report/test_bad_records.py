import json
import os

import pytest

from support.records import compress, header, rank, write_lines
from support.tracing import json_report, mpitrace


def refusal(path):
    result = mpitrace("report", path)
    assert (result.returncode, result.stdout) == (1, "")
    assert str(path) in result.stderr
    return result.stderr


def test_what_is_no_record(tmp_path):
    path = tmp_path / "file"
    assert "No such file" in refusal(path)
    assert "holds no file ending in .mpitrace" in refusal(tmp_path)
    path.touch()
    assert "it is empty" in refusal(path)
    path.write_text("plain text\n")
    assert "not an mpitrace record" in refusal(path)
    for content in (b"", b"\0\xff", b"[]\n", b'{"format": "other"}\n', b"[" * 100_000):
        assert "not an mpitrace record" in refusal(compress(path, content))
    os.mkfifo(tmp_path / "pipe")
    assert "not a regular file" in refusal(tmp_path / "pipe")


@pytest.mark.parametrize(
    "lines, cause",
    [
        ([header(0, version=3)], "format version 3"),
        ([header(2), rank(0)], "cut short, after 1 of 2 ranks"),
        ([header(1), rank(0), rank(1)], "goes on after its last rank"),
        ([header(0, size=2**31)], "limit of 16777216 ranks"),
        ([header(0, stacks=[[0]])], "line 1: stacks: not in the header's table"),
        ([header(1), []], "line 2: not an object"),
        ([header(1), rank(-5)], "line 2: rank: not a world rank"),
        ([header(1), rank(0, wall_ns=-1)], "wall_ns: not a whole number"),
        ([header(1), rank(0, wall_ns=str(2**64))], "wall_ns: not a whole number"),
        ([header(1), rank(0, pid=2**32)], "pid: not a whole number"),
        ([header(1), rank(0, host=7)], "host: not a string"),
        ([header(1), rank(0, end="vanished")], "end: not a known name"),
        ([header(1), rank(0, calls={})], "calls: not an array"),
        ([header(1), rank(0, sites=[{"stack": 0}])], "sites: stack: not in the header's table"),
        ([header(1), rank(0, calls=[{"latency_ns": [43, 1, 1]}])], "not a histogram"),
    ],
)
def test_a_damaged_record_names_the_cause(tmp_path, lines, cause):
    assert cause in refusal(write_lines(tmp_path / "job", lines))


def test_bombs_are_refused(tmp_path):
    path = tmp_path / "bomb"
    assert "longer than 64 MiB" in refusal(compress(path, b" " * (65 << 20)))
    assert "more than 6000000 values" in refusal(compress(path, b"[" + b"{}," * 4_000_000))
    padded = [rank(number, padding=" " * (1 << 20)) for number in range(100)]
    assert "2000 times its size" in refusal(write_lines(path, [header(100), *padded]))
    crowd = compress(path, json.dumps(header(10_000_000)).encode() + b"\n{}" * 10_000_000)
    assert "line 1: more ranks than a file of its size can hold" in refusal(crowd)
    hollow = [rank(0, padding=[0] * 1_000_000), rank(1, padding=[0] * 5_900_000)]
    assert "over 200 values for each of its bytes" in refusal(
        write_lines(path, [header(2), *hollow])
    )


def test_unknown_fields_are_ignored(record):
    report = json_report(record(rank(0, from_the_future=[{"a": 1}]), also_new=True))
    assert report["job"]["complete"]
