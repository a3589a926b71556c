"""Writes a man page for mpitrace and for each of its commands, from their --help."""

import argparse
import itertools
from collections.abc import Iterator
from pathlib import Path

from help_text import Help, read_help

EXIT_STATUS = (
    "0 on success, 1 on failure, and 2 for a usage error. mpitrace run exits with the status of "
    "its command, or with 125 if the tracer could not start, in which case the command is not run."
)


def roff(text: str) -> str:
    for plain, escaped in (("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"), ("`", r"\(ga")):
        text = text.replace(plain, escaped)
    return r"\&" + text if text.startswith(".") else text


def title(page: Help) -> str:
    return f"mpitrace-{page.name}" if page.name else "mpitrace"


def option_lines(page: Help) -> Iterator[str]:
    yield ".SH OPTIONS"
    options = [option for option in page.options if option.name not in ("--help", "--usage")]
    for group, members in itertools.groupby(options, lambda option: option.group):
        if group:
            yield f".SS {roff(group)}"
        for option in members:
            names = ", ".join(
                rf"\fB{roff(name)}\fR" for name in (option.short, option.name) if name
            )
            yield from (".TP", rf"{names}\fI{roff(option.argument)}\fR", roff(option.meaning))


def page_lines(page: Help, version: str, date: str) -> Iterator[str]:
    purpose = page.purpose or page.description[0].rstrip(".")
    yield f'.TH {title(page).upper()} 1 {date} "mpitrace {version}" "User Commands"'
    yield from (
        ".nh",
        ".ad l",
        ".SH NAME",
        roff(f"{title(page)} - {purpose[0].lower()}{purpose[1:]}"),
    )
    yield from (".SH SYNOPSIS", ".nf", *map(roff, page.usages), ".fi")
    yield from (".SH DESCRIPTION", "\n.PP\n".join(map(roff, page.description)))
    if page.commands:
        yield ".SH COMMANDS"
        for command in page.commands:
            yield from (".TP", f".BR {roff(title(command))} (1)", roff(command.purpose))
    else:
        yield from option_lines(page)
    yield from (".SH EXAMPLES", ".nf", *map(roff, page.examples), ".fi")
    if page.commands:
        yield from (".SH EXIT STATUS", EXIT_STATUS, ".SH SEE ALSO")
        yield "The full manual is in share/doc/mpitrace, under the prefix of the installation."
    else:
        yield from (".SH SEE ALSO", ".BR mpitrace (1)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("version")
    parser.add_argument("date")
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    program = read_help(arguments.program)
    for page in [*program.commands, program]:
        lines = page_lines(page, arguments.version, arguments.date)
        (arguments.folder / f"{title(page)}.1").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
