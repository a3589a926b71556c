"""Prints the part of the bash completion that comes from --help: commands, options and values."""

import argparse
from collections.abc import Iterator

from help_text import Help, Option, read_help

ACTIONS = {"=FILE": "@file", "=PATH": "@file", "=DIR": "@directory"}


def values(option: Option) -> str:
    return " ".join(option.choices()) or ACTIONS.get(option.argument, "")


def table_entries(command: Help) -> Iterator[tuple[str, str]]:
    words = [option.name + "=" * option.argument.startswith("=") for option in command.options]
    yield command.name, " ".join(words)
    for option in command.options:
        if option.argument.startswith("="):
            for name in filter(None, (option.short, option.name)):
                yield f"{command.name} {name}", values(option)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    commands = read_help(parser.parse_args().program).commands
    print(f"_mpitrace_commands='{' '.join(command.name for command in commands)}'")
    print("declare -gA _mpitrace_words=(")
    for command in commands:
        for key, words in table_entries(command):
            print(f"    ['{key}']='{words}'")
    print(")")


if __name__ == "__main__":
    main()
