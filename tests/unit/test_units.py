"""Runs each cmocka program in this folder, and reports its cases one by one."""

import functools
import os
import re
import subprocess
from pathlib import Path

import pytest

from support.mpis import BUILD, ROOT

CASES = [
    (source.stem, case)
    for source in sorted(Path(__file__).parent.glob("test_*.c"))
    for case in re.findall(r"cmocka_unit_test\w*\(\s*(\w+)", source.read_text())
]


@functools.cache
def output_of(program):
    return subprocess.run(
        [BUILD / "tests" / "unit" / program],
        cwd=ROOT,
        env={**os.environ, "CMOCKA_MESSAGE_OUTPUT": "STDOUT"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        timeout=120,
        check=False,
    ).stdout


@pytest.mark.parametrize("program, case", CASES)
def test_unit(program, case):
    assert f"[       OK ] {case}\n" in output_of(program)
