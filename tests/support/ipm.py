"""Reads an IPM log both as XML and by the line rules that format_ipm_xml.c lists."""

import re
import xml.etree.ElementTree as ElementTree

WORD = r"[A-Za-z0-9_][A-Za-z0-9_.-]*"
NUMBER = r"[0-9.]+(?:e[-+]\d+)?"
ATTRIBUTES = r'(?: \w+="[^"]*")*'
LINE_RULES = {
    "task": rf'<task ipm_version="2\.0\.\d+"{ATTRIBUTES} >',
    "job": rf"<job{ATTRIBUTES} >{WORD}</job>",
    "host": rf"<host{ATTRIBUTES} >{WORD}</host>",
    "perf": rf"<perf{ATTRIBUTES} ></perf>",
    "cmdline": rf'<cmdline realpath="{WORD}"{ATTRIBUTES} >[^<>]*</cmdline>',
    "regions": r'<regions n="\d+" >',
    "region": rf'<region label="{WORD}"{ATTRIBUTES} >',
    "func": rf'<func name="{WORD}" count="\d+" bytes="\d+"{ATTRIBUTES} > {NUMBER} </func>',
    "hent": rf"<hent{ATTRIBUTES} >{NUMBER} {NUMBER} {NUMBER}</hent>",
    "counter": rf'<counter name="{WORD}" > \d+ </counter>(<!-- (estimated|lower bound) -->)?',
}


def check_task(task, labels):
    regions = task.findall("regions/region")
    assert [region.get("label") for region in regions] == labels
    assert int(task.find("regions").get("n")) == len(regions) == len(list(task.iter("region")))
    for timed in [task.find("perf"), *regions]:
        assert float(timed.get("wtime")) > 0 and float(timed.get("mtime")) > 0
    for position, region in enumerate(regions):
        counts = {func.get("name"): int(func.get("count")) for func in region.iter("func")}
        assert len(counts) == len(region.findall("func"))
        for name, count in counts.items() if task.find("hash") is not None else ():
            rows = task.findall(f"hash/hent[@call='{name}'][@region='{position}']")
            assert sum(int(row.get("count")) for row in rows) == count


def read_log(text):
    """The log's tasks, once it has passed every check."""
    assert text.isascii() and "\r" not in text
    for line in text.splitlines():
        assert line.startswith("<")
        tags = re.findall(r"<(\w+)", line)
        assert len(tags) <= 1, line
        assert not tags or re.fullmatch(LINE_RULES.get(tags[0], ".*"), line), line
    root = ElementTree.fromstring(text)
    section, tasks = root.find("calltable/section"), root.findall("task")
    assert root.tag == "ipm_job_profile" and int(section.get("nentries")) == len(section)
    assert {func.get("name") for func in root.iter("func")} <= {e.get("name") for e in section}
    labels = [region.get("label") for region in tasks[0].iter("region")]
    assert labels[0] == "ipm_noregion" and len(set(labels)) == len(labels)
    for task in tasks:
        check_task(task, labels)
    return tasks


def counts_of(element):
    return {func.get("name"): int(func.get("count")) for func in element.iter("func")}
