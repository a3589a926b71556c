import os
import tempfile
from pathlib import Path

import pytest

from support import tracing
from support.mpis import MPITRACE
from vm import kernels
from vm.machine import Machine


@pytest.fixture(scope="session", params=os.environ.get("KERNELS", " ".join(kernels.DEBIAN)).split())
def machine(request):
    package = kernels.DEBIAN.get(request.param)
    if package and not kernels.is_offered(package):
        pytest.skip(f"apt does not offer {package}; add bookworm-security to its sources")
    with Machine(kernels.named(request.param)) as booted:
        yield booted


@pytest.fixture(scope="session")
def checks_buffers(machine):
    """False where the basic programs are loaded."""
    release = machine.run(["uname", "-r"]).stdout
    return tuple(map(int, release.split(".")[:2])) >= (6, 1)


@pytest.fixture
def folder(machine, monkeypatch):
    """While a test has this, `mpitrace run` runs in the machine. Programs are built here."""
    on_host = tracing.mpitrace

    def mpitrace(*arguments, **options):
        if arguments[0] != "run":
            return on_host(*arguments, **options)
        env = dict((options["env"] or {}).items() - os.environ.items())
        return machine.run([MPITRACE, *arguments], env, options["cwd"])

    monkeypatch.setattr(tracing, "mpitrace", mpitrace)
    return Path(tempfile.mkdtemp(dir=machine.scratch))
