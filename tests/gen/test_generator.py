"""The generator writes the rows it is given, and refuses those the BPF programs cannot follow."""

import subprocess
import sys

import pytest

from support.mpis import ROOT

SEND = "send_buf send_count send_type"
RECEIVE = "recv_buf recv_count recv_type"
GOOD_ROW = f"7 MPI_Send p2p transfer=p2p often_hot ({SEND} dest send_tag comm)"

BAD_ROWS = {
    "8 MPI_X other": "expected ID MPI_NAME CLASS",
    "MPI_X other ()": "expected ID MPI_NAME CLASS",
    '8 MPI_"X other ()': "expected ID MPI_NAME CLASS",
    "7 MPI_X other ()": "rows.txt:2; the next free id is 8",
    "8 MPI_send other ()": "already has a row at",
    "0 MPI_X other ()": "id 0 is outside 1 to 895",
    "896 MPI_X other ()": "id 896 is outside 1 to 895",
    "8 MPI_X fast ()": "unknown class 'fast'",
    "8 MPI_X other warm ()": "unknown flag 'warm'",
    "8 MPI_X other colour=red ()": "unknown setting 'colour'",
    "8 MPI_X other transfer=pigeon ()": "unknown value of transfer 'pigeon'",
    "8 MPI_X other makes=pair (made)": "unknown value of makes 'pair'",
    "8 MPI_X init action=init action=abort ()": "'action' is given twice",
    "8 MPI_X other (buffer)": "unknown role 'buffer'",
    "8 MPI_X other (comm comm)": "role 'comm' is given twice",
    f"8 MPI_X other ({'_ ' * 16})": "more than 15 arguments",
    f"8 MPI_X p2p ({SEND})": "role send_buf needs transfer=",
    f"8 MPI_X p2p transfer=p2p ({SEND} send_tag comm)": "with role dest",
    f"8 MPI_X p2p transfer=p2p ({RECEIVE} source recv_tag comm)": "role status or new_request",
    f"8 MPI_X collective transfer=gather ({SEND} {RECEIVE} comm)": "with role root",
    f"8 MPI_X collective transfer=reduce_scatter ({SEND} {RECEIVE} op comm)": "no send_count",
    f"8 MPI_X rma transfer=rma ({SEND} dest)": "with role win",
    "8 MPI_X wait action=complete (status)": "with role request or requests",
    "8 MPI_X wait action=complete (requests statuses)": "with role request_count",
    "8 MPI_X wait (request_count requests status statuses)": "exclude each other",
    "8 MPI_X comm (made)": "role made needs makes=",
    "8 MPI_X comm frees=comm (comm)": "with role freed",
    "8 MPI_X p2p persistent (comm)": "with role new_request",
    "8 MPI_X local makes=group (made)": "a local call is not probed by default",
}


def generate(folder, text):
    (folder / "rows.txt").write_bytes(text.encode())
    command = [sys.executable, ROOT / "gen" / "generate.py", "--table", folder, folder / "out.c"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("row", BAD_ROWS)
def test_bad_row_is_refused_with_its_place(tmp_path, row):
    result = generate(tmp_path, f"# comment\n{GOOD_ROW}\n\n{row}\n")
    assert result.returncode == 1
    assert result.stderr.startswith(f"{tmp_path}/rows.txt:4: ")
    assert BAD_ROWS[row] in result.stderr
    assert not (tmp_path / "out.c").exists()


def test_empty_table_is_refused(tmp_path):
    result = generate(tmp_path, "# nothing\n")
    assert (result.returncode, result.stderr) == (1, f"{tmp_path}: no rows in any *.txt file\n")


@pytest.mark.parametrize("text", ["{}\n", "\ufeff\t{}  # why\r\n"], ids=["plain", "untidy"])
def test_row_becomes_an_initializer(tmp_path, text):
    row = "9 MPI_X comm makes=comm often_hot large_count (comm _ made+value)"
    assert generate(tmp_path, text.format(row)).returncode == 0
    assert (
        '    [9] = {"MPI_X", {.class = CLASS_COMM, .argument_count = 3, .made_kind = HANDLE_COMM, '
        ".flags = CALL_LARGE_COUNT | CALL_OFTEN_HOT, .position[ROLE_COMM] = 1, "
        ".position[ROLE_MADE] = 3, .position[ROLE_VALUE] = 3}},"
    ) in (tmp_path / "out.c").read_text().splitlines()
