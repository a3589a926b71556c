import pytest

from support import tracing
from support.mpis import SANITIZED
from support.records import write_record


@pytest.fixture(autouse=True)
def under_sanitizers(monkeypatch):
    """The fuzzers look for leaks in the same code, at far less cost than a scan at each exit."""
    if SANITIZED:
        monkeypatch.setattr(tracing, "MPITRACE", SANITIZED / "mpitrace")
        monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")


@pytest.fixture
def record(tmp_path):
    """Writes a record of these ranks and header fields, and returns its path."""

    def write(*ranks, name="job", **header):
        return write_record(tmp_path / f"{name}.mpitrace", ranks, **header)

    return write
