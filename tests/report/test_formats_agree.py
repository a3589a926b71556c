"""Text, page, JSON and CSV give the same figures the same marks."""

import csv
import io
import json
import re

import pytest

from support.records import SECOND, call, frame, rank
from support.tracing import json_report, mpitrace

FRAMES = [frame("/src/app.c", 12)]


def report(path, *options):
    result = mpitrace("report", *options, path)
    assert result.returncode == 0, result.stderr
    return result.stdout


def text_row(path, heading, name):
    """The cells of the section's first row, by title. They are set apart by two spaces or more."""
    _, titles, row = report(path).split(f"\n{heading}")[1].splitlines()[:3]
    assert row.split()[0] == name
    return dict(zip(*(re.split("  +", line.strip()) for line in (titles, row))))


def page_data(path):
    return json.loads(re.search('id="data">(.*?)</script>', report(path, "-f", "html"))[1])


def page_table(path, title):
    (block,) = [block for block in page_data(path)["blocks"] if block.get("title") == title]
    return block


def page_row(path, title):
    block = page_table(path, title)
    titles = [column.lstrip("<%") for column in block["columns"].split("|")]
    cells = [
        cell[0].replace("–", "-") if isinstance(cell, list) else cell for cell in block["rows"][0]
    ]
    return {title: cell or "n/a" for title, cell in zip(titles, cells)}


def pick(row, *titles):
    return [row[title] for title in titles]


@pytest.mark.parametrize(
    "gap, cells, flags",
    [
        ({}, "10.0%|4|1.00 s|100 B|200 B", ""),
        ({"untimed": 1}, "≥10.0%|4|≥1.00 s|≥100 B|≥200 B", "time sent received"),
        ({"partial": True}, "~10.0%|≥4|~1.00 s|≥100 B|≥200 B", "estimated count sent received"),
        ({"hidden_receives": 1}, "10.0%|4|1.00 s|100 B|≥200 B", "received"),
        ({"hidden_receives": 4, "bytes_received": 0}, "10.0%|4|1.00 s|100 B|n/a", "received"),
        ({"unsized": 1}, "10.0%|4|1.00 s|≥100 B|≥200 B", "sent received"),
        ({"bytes_sent": 0}, "10.0%|4|1.00 s|-|200 B", ""),
        (
            {"bytes_sent": 0, "partial": True},
            "~10.0%|≥4|~1.00 s|n/a|≥200 B",
            "estimated count sent received",
        ),
    ],
)
def test_a_function_and_its_site(record, gap, cells, flags):
    figures = {"count": 4, "time_ns": SECOND, "bytes_sent": 100, "bytes_received": 200} | gap
    calls = [call("MPI_Sendrecv", **figures)]
    sites = [{"call": "MPI_Sendrecv", "stack": 0, **figures}]
    path = record(rank(0, calls=calls, sites=sites), frames=FRAMES)
    titles = "Share", "Calls", "Mean", "Sent", "Received"

    for heading in "Functions", "Call sites":
        text = text_row(path, "Bytes", "MPI_Sendrecv") | text_row(path, heading, "MPI_Sendrecv")
        assert pick(text, *titles) == pick(page_row(path, heading), *titles) == cells.split("|")

    (only,) = json_report(path)["ranks"]
    for table, item in ("calls", only["calls"]["MPI_Sendrecv"]), ("sites", only["sites"][0]):
        (row,) = csv.DictReader(io.StringIO(report(path, "-f", "csv", "--table", table)))
        names = list(row)[list(row).index("count") :]  # noqa: E203
        assert [json.loads(row[name] or "null") for name in names] == pick(item, *names)
        raised = {name.removesuffix("_is_lower_bound") for name in names if item[name] is True}
        assert raised == set(flags.split())
        seen = pick(item, "count", "time_ns", "bytes_sent_seen", "bytes_received_seen")
        assert seen == pick(figures, "count", "time_ns", "bytes_sent", "bytes_received")


@pytest.mark.parametrize(
    "name, gap, size, cells, flags",
    [
        ("MPI_Barrier", {}, 1, "3.00 s|2.00 s|1.00 s|rank 0, 2.00 s", ""),
        ("MPI_Bcast", {}, 1, "3.00 s|~2.00 s|~1.00 s|rank 0, ~2.00 s", "estimated"),
        (
            "MPI_Barrier",
            {"count": 2},
            1,
            "3.00 s|≥2.00 s|≥1.00 s|rank 0, ≥2.00 s",
            "is_lower_bound",
        ),
        ("MPI_Barrier", {}, 2, "3.00 s|≥2.00 s|n/a|rank 0 on its node, ≥2.00 s", "is_lower_bound"),
        (
            "MPI_Barrier",
            {"split_count": 0, "partial": True},
            1,
            "≥3.00 s|n/a|n/a|n/a",
            "is_lower_bound time_is_lower_bound",
        ),
    ],
)
def test_a_collective(record, name, gap, size, cells, flags):
    times = {"time_ns": 3 * SECOND, "split_ns": 3 * SECOND, "wait_ns": 2 * SECOND}
    figures = {"call": name, "count": 1, "split_count": 1, "caused_ns": 2 * SECOND} | times | gap
    comm = {"id": 1, "name": "world", "matched": True, "size": size, "collectives": [figures]}
    path = record(rank(0, communicators=[comm]))
    titles = "Time", "Waiting", "Transfer", "Waited most for"

    text = text_row(path, "Blocking collectives", name)
    assert pick(text, *titles) == pick(page_row(path, "Collectives"), *titles) == cells.split("|")
    (item,) = json_report(path)["analysis"]["collectives"]
    assert {key for key, value in item.items() if value is True} - {"one_clock"} == set(
        flags.split()
    )
    assert [item["wait_ns"] is None, item["transfer_ns"] is None] == [
        text["Waiting"] == "n/a",
        text["Transfer"] == "n/a",
    ]


@pytest.mark.parametrize(
    "kind, cells", [("time_ns", "2.00 s|-|rank 0, 2.00 s"), ("shared_ns", "-|~2.00 s|n/a")]
)
def test_a_wait(record, kind, cells):
    wait = {"call": "MPI_Irecv", "stack": 0, "receives": True, "source": 0, "count": 1}
    calls = [call("MPI_Waitall", 2, 3 * SECOND, class_name="wait")]
    path = record(rank(0, calls=calls, awaited=[wait | {kind: 2 * SECOND}]), frames=FRAMES)
    titles = "Alone", "Shared", "Latest sender"

    text, page = text_row(path, "Waits by", "MPI_Irecv"), page_row(path, "Operations waited for")
    assert pick(text, *titles) == pick(page, *titles) == cells.split("|")
    note = "1.00 s of waits and tests completed no request that was seen"
    assert note in report(path) and note in page_table(path, "Operations waited for")["note"]
    assert json_report(path)["analysis"]["unattributed_wait_ns"] == SECOND


def test_what_the_text_says_of_unseen_sizes_and_leaks_is_on_the_page(record):
    hidden = {
        "hidden_receives": 145_890,
        "hidden_capacity_bytes": 2**20,
        "message_bytes": [0, 30],
    }
    only = rank(
        0,
        calls=[call("MPI_Irecv", 145_920, SECOND, **hidden)],
        handles=[{"kind": "request"}],
        leaks=[{"kind": "group", "call": "MPI_Comm_group", "count": 2}],
        losses=[{"kind": "handles", "count": 1}],
    )
    path = record(only, leaks_listed=True)
    text, page = report(path), json.dumps(page_data(path)["blocks"], ensure_ascii=False)
    for note in (
        "an ignored status hid the size of 145,890 receives, with room for 1.00 MiB",
        "only 30 of 145,920 sizes were seen, too few to draw",
        "Not tracked: request.",
        "The list is partial",
        "≥2",
    ):
        assert note in text and note in page
    assert "█" not in text + page and page_data(path)["histograms"][1]["size"]["buckets"] == []
    item = json_report(path)["ranks"][0]["calls"]["MPI_Irecv"]
    assert pick(item, "size_histogram_is_partial", "hidden_receives") == [True, 145_890]


@pytest.mark.parametrize(
    "entries, gap, mark",
    [
        (20, {"bytes_received": 80}, ""),
        (10, {"hidden_receives": 10}, ""),
        (15, {"bytes_received": 40, "hidden_receives": 5}, "~"),
    ],
)
def test_a_message_counts_once_over_all_functions(record, entries, gap, mark):
    calls = [
        call("MPI_Send", 100, 1, bytes_sent=800, message_bytes=[4, 100]),
        call("MPI_Recv", 100, 1, bytes_received=800, message_bytes=[4, 100]),
        call("MPI_Sendrecv", 10, 1, bytes_sent=80, message_bytes=[4, entries], **gap),
    ]
    sizes = page_data(record(rank(0, calls=calls)))["histograms"][0]["size"]
    assert (sizes["buckets"][4], sum(sizes["buckets"]), sizes["mark"]) == (110, 110, mark)
