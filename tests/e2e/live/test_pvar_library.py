"""Open MPI's own variables, compared with what the process reads through MPI_T."""

import json
import os
import random
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import mpis
from support.live import background, wait_until
from support.mpis import MPITRACE
from support.pvars import POSTED, UNEXPECTED, held_job, parse_listing, read, refusal
from support.tracing import json_report, mpitrace

CLASSES = (
    "state,level,size,percentage,high watermark,low watermark,counter,aggregate,timer,generic"
).split(",")
BINDS = {0: "process", 1: "communicator", 8: "window"}
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}


@pytest.fixture(params=[m for m in mpis.ALL if m.family == "openmpi"], ids=lambda m: m.name)
def open_mpi(request):
    return request.param


def launch(mpi, *arguments):
    return mpi.launch(3, mpi.build("pvar/queues.c"), *arguments)


def listing(pid):
    result = mpitrace("pvar", "list", "--parsable", pid)
    assert (result.returncode, result.stderr) == (0, "")
    return parse_listing(result.stdout)


def last_field(lines):
    return lines[0].split(":", 6)[6]


def as_lists(values):
    return {name: value if isinstance(value, list) else [value] for name, value in values.items()}


def assert_equal_to_mpi_t(job):
    listed = {
        name: [
            int(last_field(keys["level"])),
            CLASSES.index(last_field(keys["class"])),
            last_field(keys["bind"]),
            *(last_field(keys[flag]) == "true" for flag in ("read-only", "continuous", "atomic")),
        ]
        for name, keys in listing(job.pid).items()
        if not name.startswith("mpitrace_")
        # Open MPI 4 hides these from MPI_T, although it goes on counting.
        and (name in job.variables or not name.startswith("pml_monitoring_messages_"))
    }
    assert list(listed.items()) == [
        (name, [level, kind, BINDS[bind], *flags])
        for name, (level, kind, bind, *flags) in job.variables.items()
    ]
    for comm, expected in job.values.items():
        assert as_lists(read(job.pid, "--comm", comm, *expected)) == expected


def test_queues_and_plain_variables_without_a_tracer(open_mpi):
    with held_job(launch(open_mpi), env=open_mpi.environment()) as job:
        assert_equal_to_mpi_t(job)
        assert read(job.pid, "PML_OB1_*, test_*", "mpitrace_queues_any*") == {
            UNEXPECTED: [0, 500, 0],
            POSTED: [0, 0, 3],
            "mpitrace_queues_any_source_posted": [2],
            "test_plain_colour": "red",
            "test_plain_share": 0.25,
        }
        for comm in (job.reversed_handle, f"#{job.reversed_handle}", " Reversed "):
            assert read(job.pid, "--comm", comm, UNEXPECTED) == {UNEXPECTED: [4, 0, 0]}
        assert read(job.pid, "--comm", "self", POSTED) == {POSTED: [0]}
        assert mpitrace("pvar", "read", job.pid, POSTED).stdout == f"{POSTED} = 0 0 3\n"

        text = mpitrace("pvar", "list", job.pid).stdout
        assert "\033" not in text and max(map(len, text.splitlines())) <= 100
        assert "state, int, per process, verbosity 1, read-only, continuous; one of red" in text
        assert listing(job.pid)["test_plain_colour"]["enumerator"] == [
            "mca:test:plain:pvar:test_plain_colour:enumerator:value:-7:red",
            "mca:test:plain:pvar:test_plain_colour:enumerator:value:9:green",
        ]

        assert "reversed (#" in refusal("read", "--comm", "grid", job.pid, POSTED)
        assert f"did you mean {UNEXPECTED}?" in refusal("read", job.pid, "unexpected_msgq")
        assert f"mpitrace attach {job.pid}" in refusal("read", job.pid, "mpitrace_time_mpi_ns")
        assert "only code in the process" in refusal("read", job.pid, "osc_rdma_put_retry_count")
        assert "no Open MPI rank" in refusal("read", os.getpid(), POSTED)

        watch = [MPITRACE, "pvar", "read", "--watch", "20ms", "-f", "json", job.pid, POSTED]
        with background(watch) as watcher:
            for _ in range(2):
                assert json.loads(watcher.stdout.readline()) == {POSTED: [0, 0, 3]}
            job.finish()
            assert watcher.wait(10) == 0, watcher.stderr.read()


def test_monitoring_counters_and_the_format_of_ompi_info(open_mpi):
    env = open_mpi.environment(OMPI_MCA_pml="ob1,monitoring", OMPI_MCA_pml_monitoring_enable="1")
    with held_job(launch(open_mpi, "monitored"), env=env) as job:
        assert len([name for name in job.values["world"] if name[:4] in ("osc_", "coll")]) == 12
        assert job.values["world"]["osc_monitoring_messages_sent_size"] == [0, 12, 0]
        assert_equal_to_mpi_t(job)
        assert "MPI_COMM_WORLD only" in refusal(
            "read", "--comm", "reversed", job.pid, "pml_monitoring_messages_count"
        )
        ours = listing(job.pid)
        job.finish()
    ompi_info = Path(shutil.which(open_mpi.launcher[0])).with_name("ompi_info")
    printed = subprocess.check_output([ompi_info, "--all", "--parsable"], text=True, env=env)
    theirs = parse_listing(printed)
    for name in job.values["world"]:
        assert {key: ours[name][key] for key in theirs[name]} == theirs[name]
        assert len(theirs[name]) == 7


def test_monitoring_is_read_in_a_program_that_never_uses_mpi_t(open_mpi):
    env = open_mpi.environment(OMPI_MCA_pml="ob1,monitoring", OMPI_MCA_pml_monitoring_enable="2")
    command = open_mpi.launch(2, open_mpi.build("pvar/blocked.c"))
    with background(command, env=env, stdin=subprocess.PIPE) as job:
        values = read(int(job.stdout.readline()), "pml_monitoring_messages_*")
        job.communicate("\n", timeout=60)
    assert values == {
        "pml_monitoring_messages_count": [1, 0],
        "pml_monitoring_messages_size": [4, 0],
    }


def test_damaged_structures_give_errors(open_mpi):
    sizes = {"comm": 44, "state": 30, "peers": 3, "peer": 21, "ompi_comm_f_to_c_table": 15}
    sizes |= {POSTED: 13, "test_plain_colour": 13}
    chance = random.Random(6)
    with held_job(launch(open_mpi), env=open_mpi.environment()) as job:
        for target, word, value in [("peer", 0, 8), ("peer", 20, 1 << 40), ("peers", 1, "itself")]:
            job.damage(target, word, value)
            assert "corrupt" in refusal("read", job.pid, UNEXPECTED)
        job.damage(POSTED, 0, 0)
        assert "registry are corrupt" in mpitrace("pvar", "list", job.pid).stderr
        for _ in range(80):
            target = chance.choice(list(sizes))
            value = chance.choice([0, 1, (1 << 64) - 1, "itself", chance.getrandbits(47)])
            job.damage(target, chance.randrange(sizes[target]), value)
            result = mpitrace("pvar", "read", "--comm", "world", job.pid, "[pt]*", timeout=10)
            assert result.returncode == 0 or (result.returncode, result.stdout) == (1, "")
            assert "CRITICAL" not in result.stderr
        job.finish()


def test_the_report_names_the_flood_and_the_owner_needs_no_root(open_mpi):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.chown(folder, NOBODY["user"], NOBODY["group"])
        folder.chmod(0o755)
        program = shutil.copy(open_mpi.build("pvar/queues.c"), folder)
        tool = {"executable": shutil.copy(MPITRACE, folder), "cwd": folder}
        become = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
        command = [MPITRACE, "run", "-o", "job.mpitrace", "--", *become]
        env = open_mpi.environment(HOME=name, TMPDIR=name)
        with held_job([*command, *open_mpi.launch(3, program)], env=env, cwd=folder) as job:
            assert read(job.pid, UNEXPECTED, "mpitrace_requests_pending", **tool, **NOBODY) == {
                UNEXPECTED: [0, 500, 0],
                "mpitrace_requests_pending": 5,
            }
            assert "not yours" in refusal("list", job.pid, **tool, user=65533)
            sampled = {"mpitrace_queues_unexpected": 504, "mpitrace_queues_posted": 5}
            sampled["inexact"] = dict.fromkeys(sampled, "estimate")
            wait_until(lambda: read(job.pid, "mpitrace_queues_[up]*") == sampled, "it is sampled")
            summary = " ".join(job.finish().split())
        assert "Rank 0 is flooded by rank 1: at least 50" in summary
        queues = json_report(folder / "job.mpitrace")["ranks"][0]["queues"]["longest"]
    by_peer = {(queue["communicator"], queue["peer"]): queue for queue in queues}
    # A sample may also catch the message that follows them.
    assert by_peer["MPI_COMM_WORLD", 1]["unexpected_at_least"] in (500, 501)
    assert by_peer["MPI_COMM_WORLD", 2]["posted_at_least"] == 3
    assert by_peer["MPI_COMM_WORLD", "any"]["posted_at_least"] == 2
    assert by_peer["reversed", 2]["unexpected_at_least"] == 4
    assert [key for key, queue in by_peer.items() if queue["flooded"]] == [("MPI_COMM_WORLD", 1)]
