"""The core holds with the basic programs, which MPITRACE_WITHOUT forces on a newer kernel."""

import os

import pytest
import test_attach
import test_calls
import test_endings
import test_governor
import test_languages
import test_leak_options
import test_leaks
import test_monitor
import test_regions

from support.mpis import MPICH, OPEN_MPI
from support.nodes import cluster
from support.tracing import mpitrace, trace_job

REQUIRED = ["CONFIG_DEBUG_INFO_BTF", "CONFIG_UPROBE_EVENTS", "bpf_ringbuf_reserve", "bpf_atomics"]
REQUIRED += ["bpf_task_storage_get", "bpf_for_each_map_elem", "bpf_task_pt_regs"]
REQUIRED += ["bpf_get_attach_cookie"]
OPTIONAL = ["bpf_loop", "sleepable_uprobes", "bpf_copy_from_user_task", "bpf_mem_alloc"]


@pytest.fixture
def basic(monkeypatch):
    monkeypatch.setenv("MPITRACE_WITHOUT", ",".join(OPTIONAL))


def refusal(folder, without, *options):
    env = {**os.environ, "MPITRACE_WITHOUT": without}
    result = mpitrace("run", *options, "--", "touch", "ran", env=env, cwd=folder)
    assert (result.returncode, os.listdir(folder)) == (125, [])
    (line,) = result.stderr.splitlines()
    return line


@pytest.mark.parametrize("feature", REQUIRED)
def test_below_the_floor_the_command_is_not_run(tmp_path, feature):
    line = refusal(tmp_path, f" bpf_loop, {feature.swapcase()} ")
    assert f"lacks or forbids {feature}; mpitrace needs Linux 5.15" in line


@pytest.mark.parametrize("feature", OPTIONAL)
def test_buffer_checks_are_refused(tmp_path, feature):
    line = refusal(tmp_path, feature, "--check-buffers")
    assert "--check-buffers needs" in line and feature in line


def case(test, *arguments):
    return pytest.param(test, arguments, id=test.__name__.removeprefix("test_"))


CORE = [
    case(test_calls.test_family, OPEN_MPI, "completion"),
    case(test_calls.test_family, MPICH, "neighbors"),
    case(test_languages.test_counts_and_lines, OPEN_MPI, "ring_fortran.F90"),
    case(test_leaks.test_objects, MPICH, "leak"),
    case(test_leak_options.test_whole_stacks_from_a_separate_debug_file),
    case(test_regions.test_pcontrol_as_ipm, MPICH, "-O2"),
    case(test_regions.test_markers_in_stripped_files, MPICH),
    case(test_endings.test_exception_longjmp_and_swapcontext_out_of_a_call),
    case(test_attach.test_launcher_until_the_job_ends, MPICH),
    case(test_governor.test_only_the_hot_function_comes_off_and_it_comes_back, MPICH),
]


@pytest.mark.parametrize("test, arguments", CORE)
def test_core(tmp_path, basic, test, arguments):
    test(tmp_path, *arguments)


def test_the_monitor(basic):
    with cluster() as make_node:
        test_monitor.test_finds_jobs_and_tells_them_apart(make_node(), MPICH)


def run_unpausable(folder, scene, *options):
    program = MPICH.build("life/unpausable.c")
    job = trace_job(folder, MPICH, 1, program, scene, options=["--exact", *options])
    assert job.stdout == "0 disturbances\n"
    return job.report


@pytest.mark.parametrize("scene", ["handler", "thread"])
def test_a_rank_that_would_notice_is_not_stopped(tmp_path, basic, scene):
    (rank,) = run_unpausable(tmp_path, scene)["ranks"]
    counts = {name: call["count"] for name, call in rank["calls"].items()}
    assert counts == {"MPI_Init_thread": 1, "MPI_Barrier": 1, "MPI_Finalize": 1}


def test_an_absent_page_is_a_loss_and_no_leak(tmp_path, basic):
    report = run_unpausable(tmp_path, "page", "--leaks")
    assert (report["lost"], report["leaks"]) == ({"reads": 1, "request_arrays": 1}, [])
    assert not report["ranks"][0]["handles"]["request"]["tracked"]
