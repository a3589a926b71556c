"""The ways to ask for the leak list: stacks, mid-run, after an attach, for pairs, in CI."""

import shutil
import signal
import subprocess

import pytest

from support.known_answers import marked_line
from support.live import attached, background, ready_ranks, wait_until
from support.mpis import MPICH, OPEN_MPI
from support.scenarios.leak_stacks import FIRST, INLINED, METHOD, SECOND, STACKS, stacks
from support.tracing import PROBES_ALONE, json_report, mpitrace, trace, trace_job

SCENES = "leaks/scenes.c"


def play(folder, scene, *options, mpi=MPICH, status=0):
    return trace_job(folder, mpi, 1, mpi.build(SCENES), scene, options=options, status=status)


def leaks(report):
    return [(leak["call"], leak["line"], leak["count"]) for leak in report["leaks"]]


def at(call, marker, count=1):
    return call, marked_line(SCENES, marker), count


@pytest.mark.parametrize(
    "options, variables, expected",
    [
        ([], {}, [([INLINED], 2)]),
        (
            ["--stack-depth", "3"],
            {"MPILEAKS_STACK_DEPTH": "1"},
            [([INLINED, METHOD, FIRST], 1), ([INLINED, METHOD, SECOND], 1)],
        ),
        (
            [],
            {"MPILEAKS_STACK_DEPTH": " 2 ", "MPILEAKS_STACK_START": "5"},
            [([METHOD, FIRST], 1), ([METHOD, SECOND], 1)],
        ),
    ],
)
def test_stack_depth(tmp_path, options, variables, expected):
    env = MPICH.environment(**variables)
    report = trace(tmp_path, [MPICH.build(STACKS)], env, options=["--leaks", *options]).report
    sites = [site for site in report["ranks"][0]["sites"] if site["call"] == "MPI_Comm_dup"]
    assert (stacks(report["leaks"]), stacks(sites), report["lost"]) == (expected, expected, {})


def test_whole_stacks_from_a_separate_debug_file(tmp_path):
    shutil.copy(MPICH.build(STACKS), tmp_path / "app")
    script = "objcopy --only-keep-debug app app.debug; objcopy -S --add-gnu-debuglink=app.debug app"
    subprocess.run(script, shell=True, cwd=tmp_path, check=True)
    options = ["--leaks", "--stack-depth", "-1"]
    frames, _ = stacks(trace(tmp_path, ["./app"], MPICH.environment(), options).report["leaks"])[0]
    assert (frames[:3], len(frames)) == ([INLINED, METHOD, FIRST], 6)  # two in libc, and _start

    (tmp_path / "app.debug").unlink()
    (leak,) = trace(tmp_path, ["./app"], MPICH.environment(), ["--leaks"]).report["leaks"]
    (frame,) = leak["stack"]
    assert (frame["module"], frame["line"], frame["offset"] > 0) == (f"{tmp_path}/app", None, True)


def test_pcontrol_levels_of_mpileaks(tmp_path, mpi):
    job = play(tmp_path, "levels", "--leaks", mpi=mpi)
    before, after = at("MPI_Info_create", "before"), at("MPI_Info_create", "after")
    assert leaks(json_report(tmp_path / "job.snapshot1.mpitrace")) == [before]
    assert sorted(leaks(job.report)) == [before, after]


def test_pcontrol_can_be_turned_off(tmp_path):
    report = play(tmp_path, "levels", "--leaks", "--pcontrol", "OFF").report
    assert (len(report["leaks"]), list(tmp_path.glob("*snapshot*"))) == (3, [])


def test_late_attach_names_the_growing_site_while_the_job_runs(tmp_path, mpi):
    command = mpi.launch(1, mpi.build(SCENES), "growth")
    snapshot = tmp_path / "attached.snapshot1.mpitrace"
    with background(command, cwd=tmp_path, env=mpi.environment()) as job:
        ready_ranks(tmp_path, 1)
        with attached(tmp_path, "--leaks", job.pid) as tracer:
            (tmp_path / "go").touch()
            ready_ranks(tmp_path, 2)
            tracer.process.send_signal(signal.SIGUSR1)
            wait_until(snapshot.exists, "the snapshot is saved")
            (tmp_path / "end").touch()
            final = tracer.wait().report
    expected = [at("MPI_Comm_dup", "growing", 50), at("MPI_Info_create", "tail")]
    assert (leaks(json_report(snapshot)), leaks(final), final["findings"]) == (
        expected,
        expected,
        [],
    )
    assert final["ranks"][0]["handles"]["communicator"]["live"] == 50


def test_pairs_of_other_functions(tmp_path):
    pairs = ["--pair", "libc:fopen,fclose", "--pair", "libc.so.6 : posix_memalign=*ARG1, free"]
    report = play(tmp_path, "pairs", *pairs, "--pair", "libnone:make,unmake").report
    assert leaks(report) == [at("fopen", "file", 3), at("posix_memalign", "block")]
    files = report["ranks"][0]["handles"]["fopen"]
    assert (files["made"], files["freed"]) == (4, 1)
    assert set(report["ranks"][0]["calls"]) == {"MPI_Init", "MPI_Finalize"}
    assert any("no library named libnone" in note for note in report["notes"])


def test_exit_code_and_suppressions(tmp_path):
    play(tmp_path, "levels", "--leaks", "--error-exitcode", "9", status=9)
    (tmp_path / "known").write_text("leak kind=info\r\n")
    job = play(tmp_path, "levels", "--leaks", "--error-exitcode", "9", "--suppressions", "known")
    assert (job.report["leaks"], job.report["suppressed"]["leaks"]) == ([], 2)


def test_past_a_million_handles_the_list_is_partial(tmp_path):
    job = play(tmp_path, "flood", "--leaks")
    report, limit = job.report, 1 << 20
    assert leaks(report) == [at("MPI_Alloc_mem", "flood", limit)]
    assert (report["lost"], report["leaks_partial"]) == ({"handles": 1_050_000 - limit}, True)
    assert "partial" in job.stderr


def test_a_throttled_kind_is_not_tracked_unless_leaks_are_asked_for(tmp_path):
    job = play(tmp_path, "churn", *PROBES_ALONE)
    handles = job.report["ranks"][0]["handles"]
    assert (handles["datatype"]["tracked"], handles["datatype"]["live"]) == (False, None)
    assert (handles["info"]["live"], job.report["leaks"]) == (1, [])
    assert "not tracked" in mpitrace("report", job.record).stdout

    report = play(tmp_path, "churn", "--leaks", *PROBES_ALONE).report
    (rank,) = report["ranks"]
    assert rank["handles"]["datatype"]["freed"] == rank["calls"]["MPI_Type_contiguous"]["count"]
    assert not rank["estimated"] and any(
        "more than the overhead budget" in n for n in report["notes"]
    )


def test_room_beyond_a_types_members_is_no_leak(tmp_path, mpi):
    report = play(tmp_path, "roomy_contents", "--leaks", mpi=mpi).report
    assert (report["leaks"], report["findings"]) == ([], [])


def test_spawn_connect_and_accept(tmp_path):
    """Open MPI only: MPICH 4 cannot spawn over UCX."""
    command = OPEN_MPI.launch(1, OPEN_MPI.build(SCENES), "dynamic")
    trace(
        tmp_path,
        command,
        OPEN_MPI.environment(OMPI_MCA_btl="self,tcp", OMPI_MCA_btl_tcp_if_include="lo"),
        ["--leaks"],
    )
    reports = [json_report(record) for record in tmp_path.glob("*.mpitrace")]
    assert sorted(sorted(call for call, *_ in leaks(report)) for report in reports) == [
        [],
        ["MPI_Comm_connect", "MPI_Comm_spawn"],
    ]
