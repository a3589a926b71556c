"""The check of the folders' direction, on a made-up tree."""

import subprocess
import sys

import pytest

from support.mpis import ROOT

TREE = {
    "docs/internals/architecture.md": """
| Folder | Its job |
|---|---|
| `user/low/` | Not `user/top/` |
| `user/left/`, `user/right/` | Two in a row |
| `user/top/` | The rest |

| Other table | |
|---|---|
| `user/new/` | |
""",
    "user/low/a.h": "int a(void);",
    "user/low/a.c": '#include "low/a.h"\nint a(void) { return 0; }',
    "user/left/b.h": "int b(void);",
    "user/left/b.c": '#include "b.h"\n#include "low/a.h"\nint b(void) { return a(); }',
    "user/right/c.h": '#include "user/left/b.h"',
    "user/top/main.c": '#include "right/c.h"\nint main(void) { return b(); }',
}


@pytest.fixture
def faults(tmp_path):
    """The lines that the check prints for TREE with these files added or replaced."""

    def check(changes):
        objects = []
        for name, text in {**TREE, **changes}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")
        for source in sorted(tmp_path.rglob("*.c")):
            objects.append(tmp_path / "build" / source.relative_to(tmp_path).with_suffix(".o"))
            objects[-1].parent.mkdir(parents=True, exist_ok=True)
            command = ["cc", "-I.", "-Iuser", "-c", source, "-o", objects[-1]]
            subprocess.run(command, cwd=tmp_path, check=True)
        command = [sys.executable, ROOT / "gen/check_layers.py", "--build", tmp_path / "build"]
        result = subprocess.run(
            [*command, "--linked", *objects], cwd=tmp_path, capture_output=True, text=True
        )
        assert result.returncode == bool(result.stderr), result.stderr
        return [line.strip().split(", but")[0] for line in result.stderr.splitlines()]

    return check


def test_a_tree_in_order_passes(faults):
    assert faults({}) == []


def test_a_folder_without_a_row(faults):
    assert faults({"user/new/n.h": "", "user/low/inner/i.h": ""}) == [
        f"user/{name}/ has no row in the folder table of docs/internals/architecture.md"
        for name in ("low/inner", "new")
    ]


def test_a_row_without_a_folder(faults):
    page = TREE["docs/internals/architecture.md"].replace(
        "`user/low/`", "`user/gone/`, `user/low/`"
    )
    assert faults({"docs/internals/architecture.md": page}) == [
        "user/gone/ is in the folder table of docs/internals/architecture.md"
    ]


@pytest.mark.parametrize("folder", ["low", "left"], ids=["earlier row", "same row"])
@pytest.mark.parametrize("name", ["right/c.h", "../right/c.h"])
def test_an_include_that_points_the_wrong_way(faults, folder, name):
    assert faults({f"user/{folder}/x.h": f'#include "{name}"'}) == [
        f"user/{folder}/x.h includes user/right/c.h"
    ]


def test_a_symbol_that_points_the_wrong_way(faults):
    assert faults({"user/low/x.c": "int b(void);\nint x(void) { return b(); }"}) == [
        "user/low/x.c uses b of user/left/b.c"
    ]


def test_a_cycle_through_a_header_and_a_symbol(faults):
    changes = {
        "user/low/a.c": "int x(void);\nint a(void) { return x(); }",
        "user/low/x.c": '#include "y.h"\nint x(void) { return 0; }',
        "user/low/y.h": '#include "a.h"',
    }
    assert faults(changes) == [
        "these files use each other in a circle:",
        "user/low/a.c uses x of user/low/x.c",
        "user/low/x.c includes user/low/y.h",
        "user/low/y.h includes user/low/a.h",
    ]


SHARED = {
    "user/low/a.h": "int a(void);\nint part(void);",
    "user/low/a.c": '#include "a.h"\nint a(void) { return part(); }',
}


def test_a_header_of_several_files_is_a_file_of_its_own(faults):
    part = '#include "a.h"\nint part(void) { return 0; }'
    assert faults({**SHARED, "user/low/part.c": part}) == []


def test_a_shared_header_hides_no_cycle(faults):
    part = '#include "a.h"\nint part(void) { return a(); }'
    assert faults({**SHARED, "user/low/part.c": part})[1:] == [
        "user/low/a.c uses part of user/low/part.c",
        "user/low/part.c uses a of user/low/a.c",
    ]
