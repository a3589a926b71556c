"""Reads the rows of the call table."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import vocabulary

ROW = re.compile(r"([0-9]+)\s+(MPIX?_\w+)\s+(\w+)([^()]*)\(([^()]*)\)", re.ASCII)


class TableError(Exception):
    def __init__(self, place: str, problem: str) -> None:
        super().__init__(f"{place}: {problem}")


@dataclass
class Row:
    place: str
    id: int
    name: str
    call_class: str
    argument_count: int
    settings: dict[str, str] = field(default_factory=dict)
    flags: set[str] = field(default_factory=set)
    positions: dict[str, int] = field(default_factory=dict)  # by role; the first argument is 1

    def error(self, problem: str) -> TableError:
        return TableError(self.place, f"{self.name}: {problem}")


def known(row: Row, what: str, word: str, choices: frozenset[str]) -> str:
    if word not in choices:
        raise row.error(f"unknown {what} '{word}'; use one of {', '.join(sorted(choices))}")
    return word


def add_attribute(row: Row, attribute: str) -> None:
    key, is_setting, value = attribute.partition("=")
    if key in row.settings or key in row.flags:
        raise row.error(f"'{key}' is given twice")
    if is_setting:
        known(row, "setting", key, frozenset(vocabulary.SETTINGS))
        row.settings[key] = known(row, f"value of {key}", value, vocabulary.SETTINGS[key])
    else:
        row.flags.add(known(row, "flag", key, vocabulary.FLAGS))


def add_argument(row: Row, position: int, roles: str) -> None:
    if roles == "_":
        return
    for role in roles.split("+"):
        if role in row.positions:
            raise row.error(f"role '{role}' is given twice")
        row.positions[known(row, "role", role, vocabulary.ROLES)] = position


def parse_row(place: str, text: str) -> Row:
    match = ROW.fullmatch(text)
    if not match:
        raise TableError(place, "expected ID MPI_NAME CLASS [ATTRIBUTE...] (ARGUMENT...)")
    number, name, call_class, attributes, arguments = match.groups()
    row = Row(place, int(number), name, call_class, len(arguments.split()))
    known(row, "class", call_class, vocabulary.CLASSES)
    for attribute in attributes.split():
        add_attribute(row, attribute)
    for position, roles in enumerate(arguments.split(), 1):
        add_argument(row, position, roles)
    return row


def read_table(folder: Path) -> list[Row]:
    rows = []
    for path in sorted(folder.glob("*.txt")):
        lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
        for number, line in enumerate(lines, 1):
            if text := line.partition("#")[0].strip():
                rows.append(parse_row(f"{path}:{number}", text))
    if not rows:
        raise TableError(str(folder), "no rows in any *.txt file")
    return rows
