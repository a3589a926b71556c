"""`mpitrace doctor`, as root, as a user, and where something is missing."""

import json
import os
import subprocess

import pytest

from support.containers import NO_CAPABILITIES, refusing
from support.mpis import MPITRACE, OPEN_MPI
from support.nodes import ALICE, cluster
from support.tracing import mpitrace, trace_job


def verdicts(report):
    return {name: check["verdict"] for name, check in report["checks"].items()}


def doctor(*prefix, **variables):
    command = [*prefix, MPITRACE, "doctor", "--format", "json"]
    result = subprocess.run(command, capture_output=True, env={**os.environ, **variables})
    report = json.loads(result.stdout)
    assert result.returncode == (0 if report["can_trace"] else 1)
    return report


def test_as_root_and_with_features_missing():
    report = doctor()
    assert report["can_trace"] and report["call_ns"] > 0 and report["stepped_call_ns"] > 0
    for name in ("privilege", "CONFIG_DEBUG_INFO_BTF", "perf events", "trial run", "agent"):
        assert verdicts(report)[name] == "ok"
    perf = subprocess.run("perf stat -x, -e instructions true".split(), capture_output=True)
    counts = b"not supported" not in perf.stderr
    assert verdicts(report)["hardware counters"] == ("ok" if counts else "limited")

    lacking = doctor(MPITRACE_WITHOUT="bpf_loop", MPITRACE_NO_WATCHPOINTS="1")
    assert lacking["can_trace"]
    assert verdicts(lacking) == verdicts(report) | {"bpf_loop": "limited", "watchpoints": "limited"}

    text = mpitrace("doctor", env={"MPITRACE_WITHOUT": "bpf_get_attach_cookie"})
    assert text.returncode == 0 and max(map(len, text.stdout.splitlines())) <= 100
    words = " ".join(text.stdout.split())
    assert "limited bpf_get_attach_cookie missing or forbidden, so there are no probes" in words
    assert "Fix: use Linux 5.15 or later" in words and "records through it alone" in words
    assert words.endswith("Tracing works here, within the limits above.")


@pytest.mark.parametrize("lack", ["privilege", "BPF"])
def test_in_a_container_the_demo_runs_as_doctor_says(tmp_path, lack):
    prefix = refusing("bpf") if lack == "BPF" else NO_CAPABILITIES
    report = doctor(*prefix)
    assert report["can_trace"] and report["call_ns"] is None
    assert (verdicts(report)[lack], verdicts(report)["agent"]) == ("limited", "ok")
    assert "alone" in report["checks"]["agent"]["detail"] and "use Linux" not in str(report)

    job = trace_job(tmp_path, OPEN_MPI, 2, OPEN_MPI.build("demo.c"), options=(), prefix=prefix)
    assert [rank["calls"]["MPI_Allreduce"]["count"] for rank in job.report["ranks"]] == [200, 200]


def test_it_fails_only_with_neither_probes_nor_the_agent():
    no_room = ["prlimit", "--fsize=4096"]
    assert verdicts(doctor(*no_room))["agent"] == "limited"
    text = mpitrace("doctor", prefix=[*no_room, *NO_CAPABILITIES])
    words = " ".join(text.stdout.split())
    assert text.returncode == 1 and "failed agent a program did not load it" in words
    assert words.endswith("Tracing cannot work until what failed is fixed.")


def test_with_a_static_shell():
    script = 'mount --bind "$(command -v busybox)" /bin/sh && exec "$@"'
    report = doctor("unshare", "--mount", "sh", "-c", script, "sh", *NO_CAPABILITIES)
    assert verdicts(report)["agent"] == "ok"


def test_settings_that_forbid_probes():
    """The real ones cannot be undone without a reboot, so files in a namespace stand for them."""
    script = """
        mount -t tmpfs none /sys/kernel && mkdir /sys/kernel/security
        echo 'none integrity [confidentiality]' > /sys/kernel/security/lockdown
        mount -t tmpfs none /proc/sys && mkdir -p /proc/sys/kernel/yama /proc/sys/net/core
        echo 3 > /proc/sys/kernel/yama/ptrace_scope
        echo 3 > /proc/sys/kernel/perf_event_paranoid
        echo 0 > /proc/sys/net/core/bpf_jit_enable
        exec unshare --map-root-user "$@" """
    report = doctor("unshare", "--mount", "sh", "-ec", script, "sh")
    for name in (
        "user namespace",
        "lockdown",
        "process memory",
        "BPF JIT",
        "CONFIG_DEBUG_INFO_BTF",
    ):
        assert verdicts(report)[name] == "limited" and report["checks"][name]["fix"]
    assert "kernel.perf_event_paranoid is 3" in report["checks"]["perf events"]["detail"]
    assert report["call_ns"] is None


def test_as_a_user_without_a_monitor_and_with_one():
    with cluster() as make_node:
        node = make_node()
        command = [node.share(MPITRACE), "doctor", "-f", "JSON"]
        alone = json.loads(node.run(command, ALICE).stdout)
        node.monitor()
        served = json.loads(node.run(command, ALICE).stdout)
    assert "no monitor answers" in alone["checks"]["privilege"]["detail"]
    assert "alone" in alone["checks"]["agent"]["detail"]
    assert "alone" not in served["checks"]["agent"]["detail"]
    assert [each["commands"]["attach"]["verdict"] for each in (alone, served)] == ["no", "limited"]
    assert verdicts(served) == verdicts(alone) and verdicts(alone)["privilege"] == "limited"
    assert (verdicts(alone)["CONFIG_DEBUG_INFO_BTF"], alone["call_ns"]) == ("ok", None)
