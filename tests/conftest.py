import contextlib
import fcntl
import os
import tempfile
import zlib
from pathlib import Path

import pytest

from support import leftovers, mpis

TESTS = Path(__file__).parent

# CI has no time for these on both libraries. Without EVERY_LIBRARY, each test takes one.
ONE_LIBRARY_FILES = {
    *("test_both_paths.py", "test_buffer_faults.py", "test_live.py"),
    *("test_endings.py", "test_epochs.py", "test_governor.py", "test_harm.py"),
    *("test_leak_options.py", "test_per_rank.py", "test_regions.py", "test_timeline.py"),
}

pytest.register_assert_rewrite("support.scenarios")


@pytest.fixture(params=mpis.ALL, ids=lambda mpi: mpi.name)
def mpi(request):
    return request.param


@pytest.fixture
def public_folder():
    """pytest's own folders are closed to other users."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        yield Path(folder)


@pytest.fixture(autouse=True)
def node_to_itself(request):
    """Two MPI jobs at once spoil each other's timings, so suites on one machine take turns."""
    with contextlib.ExitStack() as stack:
        if request.path.relative_to(TESTS).parts[0] in ("e2e", "mpi"):
            lock = open(Path(tempfile.gettempdir()) / "mpitrace-tests.lock", "a")
            fcntl.flock(stack.enter_context(lock), fcntl.LOCK_EX)
        yield


def pytest_runtest_logstart():
    leftovers.begin_step()


def pytest_runtest_logreport(report):
    if report.failed:
        leftovers.end_processes_of_step()
    leftovers.begin_step()


def pytest_addoption(parser):
    parser.addoption("--mpis", help="run only the tests of the installations with these names")


def is_left_to_other_library(item):
    params = getattr(item, "callspec", None) and item.callspec.params
    if item.path.name not in ONE_LIBRARY_FILES or "mpi" not in (params or ()):
        return False
    cases = [
        other.callspec.params["mpi"]
        for other in item.session.items
        if other.path == item.path and other.originalname == item.originalname
    ]
    libraries = list(dict.fromkeys(cases))
    return params["mpi"] != libraries[zlib.crc32(item.originalname.encode()) % len(libraries)]


def pytest_collection_modifyitems(config, items):
    if names := config.getoption("--mpis"):
        chosen = [mpi for mpi in mpis.ALL if mpi.name in names.split()]
        items[:] = [
            item
            for item in items
            if hasattr(item, "callspec")
            and any(isinstance(p, mpis.Mpi) and p in chosen for p in item.callspec.params.values())
        ]
    elif not os.environ.get("EVERY_LIBRARY"):
        items[:] = [item for item in items if not is_left_to_other_library(item)]
    # The kernel removes classic uprobes one by one, and other tests leave it minutes of that.
    items.sort(key=lambda item: "leaves_nothing" not in item.name)


def pytest_unconfigure(config):
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    passed, failed, errors, skipped = (
        len(stats.get(outcome, [])) for outcome in ("passed", "failed", "error", "skipped")
    )
    print(f"{passed} passed, {failed + errors} failed, {skipped} skipped")
