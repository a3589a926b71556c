"""A tracer's parser processes."""

import contextlib
import re
from pathlib import Path


def parsers_of(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [
        int(child)
        for child in children
        if Path(f"/proc/{child}/comm").read_text() == "mpitrace-parser\n"
    ]


def parsers_mib(pid):
    """A parser shares most pages with its tracer, so it counts with its share of them."""
    total_kib = 0
    for parser in parsers_of(pid):
        with contextlib.suppress(ProcessLookupError, FileNotFoundError):
            text = Path(f"/proc/{parser}/smaps_rollup").read_text()
            total_kib += int(re.search(r"Pss:\s*(\d+)", text)[1])
    return total_kib / 1024
