import pytest

from support import mpis


@pytest.fixture(params=mpis.ALL, ids=lambda mpi: mpi.name)
def mpi(request):
    return request.param


def pytest_unconfigure(config):
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    passed, failed, errors, skipped = (
        len(stats.get(outcome, [])) for outcome in ("passed", "failed", "error", "skipped")
    )
    print(f"{passed} passed, {failed + errors} failed, {skipped} skipped")
