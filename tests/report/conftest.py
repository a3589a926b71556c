import pytest

from support.records import write_record


@pytest.fixture
def record(tmp_path):
    """Writes a record of these ranks and header fields, and returns its path."""

    def write(*ranks, name="job", **header):
        return write_record(tmp_path / f"{name}.mpitrace", ranks, **header)

    return write
