import pytest

from support.records import frame, rank
from support.tracing import json_report, mpitrace

FRAMES = [
    frame("/src/my mesh/split.c", 120, "Mesh::split(int)"),
    frame("/src/main.c", 9),
    {"module": "/lib/libpart.so.1", "offset": 5},
]
LEAKS = [
    {"kind": "datatype", "call": "MPI_Type_vector", "stack": 0, "count": 2},
    {"kind": "group", "call": "MPI_Comm_group", "stack": 1, "count": 3},
]
ERROR = {"kind": "double_free", "is_error": True, "stack": 0, "count": 1}
NOTE = {"kind": "send_freed_while_active", "count": 1}


@pytest.fixture
def with_rules(record, tmp_path):
    path = record(
        rank(0, leaks=LEAKS, findings=[ERROR]),
        frames=FRAMES,
        stacks=[[0, 1], [2]],
        leaks_listed=True,
    )

    def arguments(rules):
        (tmp_path / "rules").write_bytes(rules.encode())
        return "--suppressions", tmp_path / "rules", path

    return arguments


@pytest.mark.parametrize(
    "rules, leaks, findings",
    [
        ("", 0, 0),
        ("leak kind=*", 5, 0),
        ("leak call=MPI_Type_*", 2, 0),
        ("leak call=Comm_group", 3, 0),
        ("leak file=split.c:120", 2, 0),
        ("leak file=split.c:12\nleak file=lit.c", 0, 0),
        ('leak file="my mesh/*"', 2, 0),
        ("leak function=main", 2, 0),
        ("leak function=Mesh::split", 2, 0),
        ("leak function=main file=split.c", 0, 0),
        ("leak kind=datatype module=libpart*", 0, 0),
        ("\ufeff# ours\r\n\r\n LEAK:\tModule = LIBPART* , kind=Group # why\r\n", 3, 0),
        ("finding kind=double_free\rleak kind=gr?up", 3, 1),
    ],
)
def test_rules_remove_and_count_what_they_match(with_rules, rules, leaks, findings):
    report = json_report(*with_rules(rules))
    assert report["suppressed"] == {"leaks": leaks, "findings": findings}
    assert sum(leak["count"] for leak in report["leaks"]) == 5 - leaks
    assert len(report["findings"]) == 1 - findings


@pytest.mark.parametrize(
    "rule, cause",
    [
        ("leek kind=*", "a rule starts with 'leak' or 'finding'"),
        ("leak", "the rule has no condition"),
        ("leak colour=red", "'colour' is not one of"),
        ("leak kind", "'kind' has no '='"),
        ("leak kind=a kind=b", "'kind' stands twice"),
        ('leak file="a', "the pattern for 'file' is empty or lacks its closing quote"),
        ("leak file=a.c:x", "'x' is not a line number"),
    ],
)
def test_a_bad_rule_names_its_line(with_rules, rule, cause):
    result = mpitrace("report", *with_rules(f"# first\r\n{rule}\r\n"))
    assert result.returncode == 1 and f"rules:2: {cause}" in result.stderr


@pytest.mark.parametrize(
    "rule, cause",
    [
        ("leak kind=gruop", ": there is no kind 'gruop'; did you mean group?"),
        ("leak call=Comm_gruop", ": there is no call 'comm_gruop'; did you mean MPI_Comm_group?"),
        ("finding kind=duble_free", ": there is no kind 'duble_free'; did you mean double_free?"),
        ("finding kind=group", ": there is no kind 'group'"),
        ("leak kind=window", ""),
        ("leak file=spilt.c", ""),
    ],
)
def test_a_rule_that_matches_nothing_says_so(with_rules, rule, cause):
    arguments = with_rules(f"leak kind=datatype\n{rule}\nleak call=Type_*\n")
    result = mpitrace("report", *arguments)
    warning = f"mpitrace: warning: {arguments[1]}:2: the rule matched nothing{cause}\n"
    assert (result.returncode, result.stderr) == (0, warning)


def test_without_a_list_of_leaks_only_misspellings_are_warned_of(record, tmp_path):
    (tmp_path / "rules").write_text("leak kind=fopen\nleak kind=group\nleak kind=fopn\n")
    path = record(rank(0, handles=[{"kind": "fopen", "tracked": True}]))
    (line,) = mpitrace("report", "--suppressions", tmp_path / "rules", path).stderr.splitlines()
    assert line.endswith(
        ":3: the rule matched nothing: there is no kind 'fopn'; did you mean fopen?"
    )


def test_suppressed_problems_do_not_fail_the_job(with_rules):
    assert mpitrace("report", "--error-exitcode=7", *with_rules("leak kind=*")).returncode == 7
    result = mpitrace("report", "--error-exitcode=7", *with_rules("leak kind=*\nfinding kind=*"))
    assert result.returncode == 0 and "Suppressed  5 leaks, 1 finding\n" in result.stdout


@pytest.mark.parametrize(
    "problems, status",
    [
        ({"leaks": LEAKS}, 7),
        ({"findings": [ERROR]}, 7),
        ({"findings": [NOTE]}, 0),
        ({"leaks": LEAKS, "saw_finalize": False}, 0),
        ({"leaks": LEAKS[:1], "handles": [{"kind": "datatype", "tracked": False}]}, 0),
    ],
)
def test_only_proven_problems_set_the_exit_code(record, problems, status):
    path = record(rank(0, **problems), frames=FRAMES)
    assert mpitrace("report", "--error-exitcode", 7, path).returncode == status
    assert mpitrace("report", path).returncode == 0
