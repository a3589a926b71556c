"""Each link in the manual, and each mention of a page in the code, leads somewhere."""

import re

from support.mpis import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, path, anchor))
    assert broken == []


def test_mentions():
    folders = "bpf", "gen", "packaging", "tests", "user"
    files = [ROOT / "Makefile", *(file for name in folders for file in (ROOT / name).rglob("*"))]
    text = b"".join(file.read_bytes() for file in files if file.is_file())
    named = {name.decode() for name in re.findall(rb"docs/[\w/-]+\.md", text)}
    assert len(named) > 1 and [name for name in named if not (ROOT / name).exists()] == []
