"""Checks the source against the folder table of docs/internals/architecture.md.

A folder may use only those before it in the table, and no files may use each other in a circle.
A use is an #include or a symbol that is linked. Run this from the top of the tree.
"""

import argparse
import os
import re
import subprocess
import sys
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PAGE = Path("docs/internals/architecture.md")
SOURCE_ROOTS = ("bpf", "user", "vmlinux")
INCLUDE_PATH = (Path("."), Path("user"))
INCLUDE = re.compile(r'(?m)^\s*#\s*include\s*"([^"]+)"')
DECLARATION = re.compile(r"(?m)^(?!static\b|typedef\b)\w[^(;{=\n]*?\b(\w+) *[(\[;]")


@dataclass(frozen=True, order=True)
class Use:
    user: Path
    used: Path
    how: str

    def __str__(self) -> str:
        return f"{self.user} {self.how} {self.used}"


def read_folders() -> list[Path]:
    """Lowest first."""
    table = re.search(r"(?m)^\| Folder \|.*\n((?:\|.*\n?)+)", PAGE.read_text())
    cells = [row.split("|")[1] for row in table[1].splitlines()] if table else []
    return [Path(name) for cell in cells for name in re.findall(r"`([^`]+)/`", cell)]


def includes(source: Path) -> Iterator[Use]:
    for name in INCLUDE.findall(source.read_text()):
        paths = (Path(os.path.normpath(folder / name)) for folder in (source.parent, *INCLUDE_PATH))
        if header := next(filter(Path.is_file, paths), None):
            yield Use(source, header, "includes")


def read_symbols(build: Path, objects: list[Path]) -> tuple[dict[str, Path], list[Use]]:
    """Where each symbol of one program is defined, and its uses. Generated code is left out."""
    defined, needed = {}, []
    command = ["nm", "--extern-only", "--portability", "--print-file-name", *map(str, objects)]
    for line in subprocess.check_output(command, text=True).splitlines():
        file, symbol, kind = line.split()[:3]
        source = Path(file.removesuffix(":")).relative_to(build).with_suffix(".c")
        if kind in "Uvw":
            needed.append((source, symbol))
        elif source.is_file():
            defined[symbol] = source
    return defined, [
        Use(source, defined[symbol], f"uses {symbol} of")
        for source, symbol in needed
        if symbol in defined and source.is_file()
    ]


def unit_of(file: Path, defined: dict[str, Path]) -> Path:
    """x.h is a part of x.c, unless it is also the header of other files."""
    source = file.with_suffix(".c")
    if file == source or not source.is_file():
        return file
    declared = DECLARATION.findall(file.read_text())
    return source if all(defined.get(name, source) == source for name in declared) else file


def shortest_cycle(start: Path, graph: dict[Path, dict[Path, Use]]) -> list[Use]:
    queue: deque[tuple[Path, list[Use]]] = deque([(start, [])])
    seen = set()
    while queue:
        unit, path = queue.popleft()
        for other, use in graph.get(unit, {}).items():
            if other == start:
                return [*path, use]
            if other not in seen:
                seen.add(other)
                queue.append((other, [*path, use]))
    return []


def cycles(uses: list[Use], units: dict[Path, Path]) -> Iterator[list[Use]]:
    """Enough of them to name each file that is in one."""
    graph: dict[Path, dict[Path, Use]] = defaultdict(dict)
    for use in uses:
        if units[use.user] != units[use.used]:
            graph[units[use.user]].setdefault(units[use.used], use)
    named: set[Path] = set()
    for unit in sorted(graph):
        if unit not in named and (cycle := shortest_cycle(unit, graph)):
            named.update(units[use.user] for use in cycle)
            yield cycle


def faults(build: Path, programs: list[list[Path]]) -> Iterator[str]:
    height = {folder: number for number, folder in enumerate(read_folders())}
    sources = [file for root in SOURCE_ROOTS for file in Path(root).rglob("*.[ch]")]
    folders = {source.parent for source in sources}
    for folder in sorted(folders - height.keys()):
        yield f"{folder}/ has no row in the folder table of {PAGE}"
    for folder in sorted(height.keys() - folders):
        yield f"{folder}/ is in the folder table of {PAGE}, but has no source"

    found = {use for source in sources for use in includes(source)}
    defined: dict[str, Path] = {}
    for objects in programs:
        definitions, links = read_symbols(build, objects)
        defined |= definitions
        found.update(links)
    uses = sorted(found)
    for use in uses:
        user, used = use.user.parent, use.used.parent
        if user in height and height.get(used, len(height)) > height[user]:
            yield f"{use}, but {used}/ does not come before {user}/ in {PAGE}"

    files = {file for use in uses for file in (use.user, use.used)}
    for cycle in cycles(uses, {file: unit_of(file, defined) for file in files}):
        yield "\n    ".join(["these files use each other in a circle:", *map(str, cycle)])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the objects' top folder")
    parser.add_argument(
        "--linked",
        type=Path,
        nargs="+",
        action="append",
        required=True,
        metavar="OBJECT",
        help="the objects of one program or library; may be repeated",
    )
    arguments = parser.parse_args()
    found = list(faults(arguments.build, arguments.linked))
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
