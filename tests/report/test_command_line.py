import re

import pytest

from support.tracing import mpitrace


@pytest.mark.parametrize(
    "arguments, message",
    [
        ([], "Usage: mpitrace COMMAND"),
        (["reprot"], "did you mean 'report'?"),
        (["frobnicate"], "`mpitrace --help` lists them"),
        (["report"], "name a record"),
        (["report", "--nonsense", "x"], "unrecognized option"),
        (["report", "--format", "yaml", "x"], "choose from text, json"),
        (["report", "--report", "long", "x"], "choose from none, terse, full"),
        (["report", "--error-exitcode", "256", "x"], "from 0 to 255"),
    ],
)
def test_usage_errors(arguments, message):
    result = mpitrace(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize("arguments", [["--help"], ["report", "--help"], ["help", "report"]])
def test_help_shows_examples_first(arguments):
    result = mpitrace(*arguments)
    assert result.returncode == 0
    assert re.findall(r"^\w+:$", result.stdout, re.MULTILINE)[0] == "Examples:"


def test_version():
    assert re.fullmatch(r"mpitrace \d+\.\d+\.\d+\n", mpitrace("--version").stdout)
