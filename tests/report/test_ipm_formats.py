"""IPM's banner and log, and the syslog line, from records with known figures."""

import os

from support.ipm import counts_of, read_log
from support.records import SECOND, call, rank, write_record
from support.tracing import mpitrace

BANNER = """\
##IPMv2.0.6########################################################
#
# command   : ./app
# start     : Sun Sep 09 01:46:40 2001   host      : n1
# stop      : Sun Sep 09 01:46:50 2001   wallclock : 10.00
# mpi_tasks : 2 on 1 nodes               %comm     : 30.00
# mem [GB]  : 3.00                       gflop/sec : n/a
#
#           :       [total]        <avg>          min          max
# wallclock :         20.00        10.00        10.00        10.00
# MPI       :          6.00         3.00         2.00         4.00
# %wall     :
#   MPI     :                      30.00        20.00        40.00
# #calls    :
#   MPI     :            32           16           16           16
# mem [GB]  :          3.00         1.50         1.00         2.00
#
#                             [time]        [count]        <%wall>
# MPI_Barrier                   4.00             10          20.00
# MPI_Send                      2.00             20          10.00
# MPI_Init                      0.00              2           0.00
#
###################################################################
""".splitlines()


def job_rank(number, **more):
    barrier_ns = (1 + 2 * number) * SECOND
    figures = {
        "start_unix_ns": 10**9 * SECOND,
        "mpi_ns": barrier_ns + SECOND,
        "resources": {"known": True, "peak_memory_bytes": (number + 1) << 30},
        "calls": [
            call("MPI_Init", 1, SECOND, class_name="init"),
            call("MPI_Send", 10, SECOND, bytes_sent=10_000),
            call("MPI_Barrier", 5, barrier_ns, class_name="collective"),
        ],
        "peers": [
            {"rank": 0, "messages": 4, "bytes": 400},
            {"rank": 1, "messages": 6, "bytes": 9600},
        ],
    }
    return rank(number, **(figures | more))


def region(name, barriers, depth=0):
    calls = [call("MPI_Barrier", barriers, SECOND // 4, class_name="collective")]
    times = {"wall_ns": 2 * SECOND, "mpi_ns": SECOND // 4}
    return {"name": name, "path": name, "depth": depth, "entries": 3, "calls": calls, **times}


def report(tmp_path, ranks, *options, **header):
    path = write_record(tmp_path / "job.mpitrace", ranks, **header)
    result = mpitrace("report", *options, path, env={**os.environ, "TZ": "UTC"})
    assert result.returncode == 0, result.stderr
    return result.stdout


def banner(tmp_path, ranks, *options, **header):
    text = report(tmp_path, ranks, "--format", "IPM", *options, **header)
    return [line.rstrip() for line in text.splitlines()]


def test_banner(tmp_path):
    ranks = [job_rank(0), job_rank(1)]
    assert banner(tmp_path, ranks) == BANNER
    assert banner(tmp_path, ranks, "--report", "terse") == BANNER[:16] + BANNER[-2:]


def test_banner_marks_what_is_not_exact(tmp_path):
    sampled = rank(0, mpi_sampled_ns=SECOND)
    lines = banner(tmp_path, [sampled], size=2, command="a\nb\033[2J")
    assert all(line.startswith("#") and line.isprintable() for line in lines)
    assert "# note      : times are estimates and counts are lower bounds" in lines
    assert "# note      : not every rank was seen from MPI_Init to MPI_Finalize" in lines
    assert "# mem [GB]  :           n/a          n/a          n/a          n/a" in lines


def test_a_trace_that_was_off_is_marked(tmp_path):
    ranks = [job_rank(0, trace_was_off=True)]
    assert "# note      : times are estimates and counts are lower bounds" in banner(
        tmp_path, ranks
    )
    assert " estimated=yes " in report(tmp_path, ranks, "--format", "line")
    text = report(tmp_path, ranks)
    assert "with the trace off" in text and "use --exact" not in text


def test_regions_have_one_order_and_the_rest_goes_to_ipm_noregion(tmp_path):
    ranks = [
        job_rank(0, regions=[region("a b", 2), region("inner", 1, depth=1), region("a;b", 1)]),
        job_rank(1, regions=[region("a;b", 4)]),
    ]
    tasks = read_log(report(tmp_path, ranks, "--format", "ipm-xml"))
    barriers = [
        {r.get("label"): counts_of(r).get("MPI_Barrier") for r in task.iter("region")}
        for task in tasks
    ]
    assert barriers == [
        {"ipm_noregion": 2, "a_b": 2, "a_b-2": 1},
        {"ipm_noregion": 1, "a_b": None, "a_b-2": 4},
    ]
    assert [float(task.find("regions/region").get("wtime")) for task in tasks] == [6, 8]
    titles = [line for line in banner(tmp_path, ranks) if line.startswith("# region")]
    assert titles == [f"# region    :'{name}'" for name in ("ipm_noregion", "a b", "a;b")]


def test_the_rest_is_marked_when_regions_outlast_the_rank(tmp_path):
    threads = region("threads", 1) | {"wall_ns": 30 * SECOND}
    ranks = [job_rank(0, regions=[threads]), job_rank(1, regions=[region("threads", 1)])]
    tasks = read_log(report(tmp_path, ranks, "--format", "ipm-xml"))
    assert [task.find("regions/region").get("estimated") for task in tasks] == ["1", None]


def test_log_keeps_a_jobs_text_harmless(tmp_path):
    ranks = [job_rank(n, program="x; rm -rf $HOME", host='"><h') for n in range(2)]
    command = './app "<a>" & é\uffff\n</cmdline>'
    text = report(tmp_path, ranks, "--format", "ipm-xml", command=command, job_id="`id`")
    tasks = read_log(text)
    assert tasks[0].find("cmdline").text.startswith('./app "<a>" & é')
    assert tasks[0].find("cmdline").get("realpath") == "x__rm_-rf__HOME"
    assert tasks[0].find("job").text == "_id_"


def test_full_log_has_each_peers_messages(tmp_path):
    ranks = [job_rank(0), job_rank(1)]
    task = read_log(report(tmp_path, ranks, "--format", "ipm-xml"))[1]
    rows = task.findall("hash/hent[@call='MPI_Send']")
    found = [[int(row.get(name)) for name in ("orank", "count", "bytes")] for row in rows]
    assert found == [[0, 4, 100], [1, 6, 1600]]
    assert [float(task.find("perf").get(name)) for name in ("wtime", "mtime", "gbyte")] == [
        10,
        4,
        2,
    ]
    terse = read_log(report(tmp_path, ranks, "--format", "ipm-xml", "--report", "terse"))
    assert terse[0].find("hash") is None


def test_flops(tmp_path):
    counters = [{"name": "PAPI_FP_OPS", "total": 25 * 10**9}]
    ranks = [job_rank(number, counters=counters) for number in range(2)]
    assert banner(tmp_path, ranks)[6].endswith("gflop/sec : 5.00")
    perf = read_log(report(tmp_path, ranks, "--format", "ipm-xml"))[0].find("perf")
    assert float(perf.get("gflop")) == 25 and "gflop" not in perf.get("unknown")


def test_scaled_and_unknown_flops_are_marked(tmp_path):
    scaled = {"name": "flops", "total": 10**9, "scaled": True, "counted_share": 0.5}
    ranks = [job_rank(0, counters=[scaled]), job_rank(1, counters=[{"name": "cs", "total": 1}])]
    note = "# note      : gflop/sec is scaled up from a part of the time"
    assert note in banner(tmp_path, ranks[:1]) and note not in banner(tmp_path, ranks)
    tasks = read_log(report(tmp_path, ranks, "--format", "ipm-xml"))
    assert [task.find("perf").get("gflop_is_estimated") for task in tasks] == ["1", None]
    assert [task.find(".//hpm").get("unknown") for task in tasks] == [None, "gflop"]


def test_a_window_does_not_pass_for_the_whole_job(tmp_path):
    ranks = [job_rank(0, series={"wall_ns": [5 * SECOND] * 2, "mpi_ns": [SECOND] * 2})]
    window = ["--from", "5s"]
    note = "only the window from 5.00 s to 10.00 s of the run"
    assert f"# note      : {note}" in banner(tmp_path, ranks, *window)
    assert f"<!-- {note} -->" in report(tmp_path, ranks, "--format", "ipm-xml", *window)
    line = report(tmp_path, ranks, "--format", "line", *window)
    assert " window_from_s=5.000 window_to_s=10.000 " in line


def test_one_line(tmp_path):
    line = report(tmp_path, [job_rank(0), job_rank(1)], "--format", "line", command='a"\nb=1')
    assert line == (
        "ranks=2 hosts=1 complete=yes estimated=no calls=32 size=2 wall_s=10.000 mpi_share=0.300 "
        'load_balance=0.875 memory_bytes=3221225472 top_call="MPI_Barrier" job="4711" user=n/a '
        'command="a\\"\\u000ab=1"\n'
    )
