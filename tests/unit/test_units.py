"""Runs each cmocka program in this folder, and reports its cases one by one."""

import functools
import os
import re
import subprocess
from pathlib import Path

import pytest

from support.mpis import BUILD, ROOT, SANITIZED

CASES = [
    (source.stem, case)
    for source in sorted(Path(__file__).parent.glob("test_*.c"))
    for case in re.findall(r"(?:cmocka_unit_test\w*|SCRATCH_TEST)\(\s*(\w+)", source.read_text())
]


@functools.cache
def run(program):
    return subprocess.run(
        [(SANITIZED or BUILD) / "tests" / "unit" / program],
        cwd=ROOT,
        env={**os.environ, "CMOCKA_MESSAGE_OUTPUT": "STDOUT", "G_SLICE": "always-malloc"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        timeout=120,
        check=False,
    )


@pytest.mark.parametrize("program, case", CASES)
def test_unit(program, case):
    if skipped := re.search(rf"(?m)^(.*)\n\[  SKIPPED \] {case}$", run(program).stdout):
        pytest.skip(skipped[1])
    assert f"[       OK ] {case}\n" in run(program).stdout


@pytest.mark.parametrize("program", sorted({program for program, _ in CASES}))
def test_ends_well(program):
    """Leaks are reported only at the exit."""
    assert run(program).returncode == 0, run(program).stdout
