"""Validates the call table and writes it as C."""

import argparse
import sys
from pathlib import Path

from table import Row, TableError, read_table
from validate import check_table
from wrappers import wrappers_as_c

SETTING_FIELDS = {
    "transfer": ("transfer", "TRANSFER"),
    "action": ("action", "ACTION"),
    "makes": ("made_kind", "HANDLE"),
    "frees": ("freed_kind", "HANDLE"),
}


def rule_as_c(row: Row) -> str:
    fields = [f".class = CLASS_{row.call_class.upper()}", f".argument_count = {row.argument_count}"]
    for setting, value in row.settings.items():
        member, prefix = SETTING_FIELDS[setting]
        fields.append(f".{member} = {prefix}_{value.upper()}")
    if row.flags:
        fields.append(".flags = " + " | ".join(f"CALL_{f.upper()}" for f in sorted(row.flags)))
    fields += [f".position[ROLE_{role.upper()}] = {at}" for role, at in row.positions.items()]
    return f'{{{", ".join(fields)}}}'


def row_as_c(row: Row) -> str:
    return f'    [{row.id}] = {{"{row.name}", {rule_as_c(row)}}},\n'


def table_as_c(rows: list[Row]) -> str:
    return (
        "/* Written by gen/generate.py from gen/calls/. */\n"
        '#include "mpi/calls.h"\n\n'
        "const struct call_row call_table[FIRST_UNLISTED_ID] = {\n"
        + "".join(row_as_c(row) for row in sorted(rows, key=lambda row: row.id))
        + "};\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the C file to write")
    parser.add_argument(
        "--table", type=Path, default=Path(__file__).parent / "calls", help="the folder of rows"
    )
    parser.add_argument("--agent", action="store_true", help="write the agent's wrappers instead")
    arguments = parser.parse_args()
    try:
        rows = read_table(arguments.table)
        check_table(rows)
        rules = {row.id: rule_as_c(row) for row in rows}
        arguments.output.write_text(
            wrappers_as_c(rules, rows) if arguments.agent else table_as_c(rows)
        )
    except (TableError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
