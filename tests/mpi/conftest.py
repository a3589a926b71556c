import subprocess

import pytest

from support.mpis import BUILD, ROOT


@pytest.fixture(scope="session")
def reader():
    program = BUILD / "tests" / "mpi" / "reader"
    folder = BUILD.relative_to(ROOT) if BUILD.is_relative_to(ROOT) else BUILD
    subprocess.run(
        ["make", "-s", f"BUILD={folder}", folder / "tests/mpi/reader"], cwd=ROOT, check=True
    )
    return program
