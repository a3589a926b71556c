"""The words that a row may use, read from the enums of call_rule.h so that they exist once."""

import re
from pathlib import Path

HEADER = (Path(__file__).resolve().parents[1] / "bpf" / "shared" / "call_rule.h").read_text()


def constant(name: str) -> int:
    return int(re.findall(rf"^#define {name} (\d+)$", HEADER, re.MULTILINE)[0])


def words(prefix: str, *excluded: str) -> frozenset[str]:
    """The enumerators PREFIX_X, each as a lower-case x."""
    found = re.findall(rf"^    {prefix}_(\w+)(?:,| =)", HEADER, re.MULTILINE)
    return frozenset(word.lower() for word in found) - set(excluded)


FIRST_UNLISTED_ID = constant("FIRST_UNLISTED_ID")
MAX_ARGUMENTS = constant("MAX_ARGUMENTS")
CLASSES = words("CLASS")
FLAGS = words("CALL")
ROLES = words("ROLE")
HANDLE_KINDS = words("HANDLE", "none", "pair", "request")
SETTINGS = {
    "transfer": words("TRANSFER", "none"),
    "action": words("ACTION", "none"),
    "makes": HANDLE_KINDS,
    "frees": HANDLE_KINDS,
}
