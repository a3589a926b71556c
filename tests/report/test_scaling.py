"""mpitrace scaling, on records with made-up figures."""

import json

import pytest
from pytest import approx
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By

from support.browser import chromium, open_page
from support.profiles import Profiles
from support.records import SECOND, call, frame, rank
from support.tracing import mpitrace

HOSTILE = "</script><img src=x onerror=alert(1)>@@data@@"


@pytest.fixture
def job(record):
    """Ranks share 16 s of solving and each sets up for 1 s. Rank 0 may work longer."""
    names = iter("jihgfedcba")

    def write(ranks, reduce_s, late_s=0, solve_s=None, header=None, **more):
        profiles, name = Profiles(), next(names)
        solve_s = solve_s or 16 / ranks
        site = profiles.place(**frame("app.c", 30))

        def one(number):
            late = 0 if number else late_s
            mpi_s = reduce_s + late_s - late
            stacks = {"main@app.c:1 > solve@app.c:9": solve_s, "main@app.c:2 > setup": 1 + late}
            stacks["main@app.c:30 > MPI_Allreduce"] = mpi_s
            figures = call("MPI_Allreduce", 100 * ranks, round(mpi_s * SECOND))
            return profiles.rank(
                number,
                stacks,
                wall_ns=round(sum(stacks.values()) * SECOND),
                calls=[figures, call("MPI_Init", 1, ranks * SECOND)],
                sites=[figures | {"call": "MPI_Allreduce", "stack": site}],
                **more,
            )

        each = [one(number) for number in range(ranks)]
        ids = {"job_id": name, "job_key": name, "frames": profiles.frames}
        return record(*each, name=name, **ids | (header or {}))

    return write


def study(*arguments):
    result = mpitrace("scaling", "--format", "json", *arguments)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def text(*arguments):
    return " ".join(mpitrace("scaling", *arguments).stdout.split())


def test_strong_scaling_and_its_factors(job, tmp_path):
    job(8, 2, late_s=1), job(2, 1), job(4, 1)
    result = study(tmp_path)
    assert [(run["ranks"], run["time_ns"]) for run in result["runs"]] == [
        (2, 10e9),
        (4, 6e9),
        (8, 6e9),
    ]
    expected = {
        "speedup": 10 / 6,
        "ideal_speedup": 4,
        "efficiency": 10 / 24,
        "load_balance": 3.125 / 4,
        "communication_efficiency": 4 / 6,
        "parallel_efficiency": 3.125 / 6,
        "computation_scaling": 18 / 25,
        "global_efficiency": 18 / 48,
        "ipc_scaling": None,
    }
    assert {name: result["runs"][2][name] for name in expected} == approx(expected)
    (reduce, init), (site,), (setup, solve) = (result[k] for k in ("functions", "sites", "code"))
    assert (reduce["excess_ns"], site["excess_ns"], site["line"]) == (2.625e9, 2.625e9, 30)
    assert (setup["name"], setup["excess_ns"], setup["verdict"]) == ("setup", 0.875e9, "more")
    assert (solve["excess_ns"], solve["verdict"], init["share"]) == (0, "unclear", None)
    assert reduce["share"] + setup["share"] == approx(1 - expected["efficiency"])
    page = text(tmp_path)
    assert "efficiency is 41.7%. Computation fell most, from 100.0% to 72.0%." in page
    assert "MPI_Allreduce 43.8% 2.62 s 1.00 s 1.00 s 2.88 s calls per rank 200 → 800" in page
    assert "setup ~14.6% ~875 ms" in page and "solve" not in page and result["notes"] == []


def test_weak_scaling(job):
    runs = job(1, 1, solve_s=3), job(4, 4, solve_s=3)
    last = study("--weak", *runs)["runs"][1]
    assert (last["efficiency"], last["speedup"], last["computation_scaling"]) == (0.625, 2.5, 1)
    assert "MPI_Allreduce 37.5% 3.00 s" in text("--weak", *runs)
    assert "add --weak" in text(*runs) and "add --weak" not in text("--weak", *runs)


def test_repeats_are_a_range_and_growth_within_it_is_unclear(job, tmp_path):
    job(2, 1), job(4, 0.25), job(4, 1.75)
    result = study(tmp_path)
    last = result["runs"][1]
    assert (last["repeats"], last["time_ns"]) == (2, 6e9)
    speedup = {"min": approx(10 / 6.75), "max": approx(10 / 5.25), "estimated": False}
    assert last["ranges"]["speedup"] == speedup
    assert result["functions"][0]["verdict"] == "unclear"
    assert "4 2 6.00 s (5.25–6.75) 1.67 (1.48–1.90) 83.3% (74.1–95.2)" in text(tmp_path)


def test_counters_split_computation_scaling(job):
    def counted(ranks, instructions, cycles):
        counts = {"instructions": instructions, "cycles": cycles}
        counters = [{"name": name, "total": n + 50, "in_mpi": 50} for name, n in counts.items()]
        return job(ranks, 1, counters=counters)

    last = study(counted(2, 1800, 900), counted(4, 1000, 625))["runs"][1]
    factors = [last[f"{name}_scaling"] for name in ("instruction", "ipc", "frequency")]
    assert factors == approx([0.9, 0.8, 1.25]) and last["computation_scaling"] == approx(0.9)


def test_what_is_not_known_is_not_made_up(job, record, tmp_path):
    job(2, 1), job(4, 1, saw_finalize=False)
    record(rank(0), size=8)
    record(rank(1, host="n2"), size=8, name="second-node")
    result = study(tmp_path)
    assert [(run["ranks"], run["jobs"][0]["ranks_seen"]) for run in result["runs"]] == [
        (2, 2),
        (8, 2),
    ]
    assert result["left_out"][0]["size"] == 4
    assert result["runs"][1]["ranges"]["speedup"]["estimated"]
    assert [row["excess_ns"] for row in result["code"]] == [None, None]
    assert "At 8 ranks, records of some ranks are missing" in text(tmp_path)


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        ("", 2, "name the runs"),
        ("-f csv .", 2, "choose from text, json, html"),
        ("-o x.csv .", 2, "add --format"),
        ("-o job.mpitrace .", 1, "it is a record"),
        ("absent", 1, "cannot read absent"),
        (".", 1, "no job was seen from MPI_Init to MPI_Finalize"),
    ],
)
def test_refusals(record, arguments, status, message):
    folder = record(rank(0, saw_init=False)).parent
    result = mpitrace("scaling", *arguments.split(), cwd=folder)
    assert (result.returncode, result.stdout) == (status, "") and message in result.stderr


def test_the_page_plots_the_study(job, tmp_path):
    job(2, 1, header={"command": HOSTILE}), job(4, 1), job(8, 2, late_s=1)
    assert mpitrace("scaling", "-o", tmp_path / "study.HTML", tmp_path).returncode == 0
    page = (tmp_path / "study.HTML").rename(tmp_path / "study.html")
    with chromium() as driver:
        open_page(driver, page)
        assert driver.find_element(By.TAG_NAME, "code").text == HOSTILE
        plots = driver.find_elements(By.CSS_SELECTOR, ".plot")
        assert len(plots) == 6
        plots[0].send_keys(Keys.ARROW_LEFT)
        readout = driver.find_element(By.CSS_SELECTOR, ".readout").text
        assert readout == "4 ranks: Speed-up 1.67 · Ideal 2.00"
        row = driver.find_element(By.CSS_SELECTOR, "#growth tbody tr").text
        assert row.startswith("MPI_Allreduce 43.8%")


def test_the_start_of_mpi_is_not_expected_to_shrink(job, tmp_path):
    job(2, 1), job(8, 1)
    [init] = [row for row in study(tmp_path)["functions"] if row["name"] == "MPI_Init"]
    assert (init["excess_ns"], init["share"]) == (6 * SECOND, None)
