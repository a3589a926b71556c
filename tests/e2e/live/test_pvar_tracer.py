"""Our own variables, the C library, and the tracer's socket."""

import contextlib
import os
import socket
import struct
import subprocess
from pathlib import Path

from support.live import background
from support.mpis import BUILD, MPITRACE, OPEN_MPI, ROOT
from support.pvars import await_calls, parse_listing, read, refusal
from support.tracing import mpitrace, trace, trace_job

NOBODY = 65534
NO_TRACER = -2


def test_a_program_reads_its_own_figures(mpi, tmp_path):
    program = mpi.build("pvar/own_figures.c", f"-L{BUILD}/lib", "-lmpitrace-pvar")
    traced = trace_job(tmp_path, mpi, 2, "env", f"LD_LIBRARY_PATH={BUILD}/lib", program)
    assert traced.stdout == "all answers were right\n" * 2
    for rank in traced.report["ranks"]:
        assert rank["handles"]["datatype"]["peak"] == 50


def test_the_installed_library_needs_only_libc_and_works_in_a_pid_namespace(tmp_path):
    make = ["make", "-s", "install", f"BUILD={BUILD}", f"PREFIX={tmp_path}"]
    subprocess.run(make, cwd=ROOT, check=True)
    library = tmp_path / "lib" / "libmpitrace-pvar.so"
    dynamic = subprocess.check_output(["readelf", "-d", library], text=True).splitlines()
    assert [line.split()[-1] for line in dynamic if "NEEDED" in line] == ["[libc.so.6]"]
    names = subprocess.check_output(["nm", "-Dj", "--defined-only", library], text=True).split()
    assert [name for name in names if not name.lower().startswith("mpitrace_pvar_")] == []

    env = {**os.environ, "PKG_CONFIG_PATH": str(tmp_path / "lib" / "pkgconfig")}
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "mpitrace-pvar"], env=env)
    program = tmp_path / "own_figures"
    source = ROOT / "tests" / "programs" / "pvar" / "own_figures.c"
    compiler = [OPEN_MPI.compilers["c"], source, *flags.split(), "-idirafter", BUILD / "include"]
    subprocess.run([*compiler, f"-Wl,-rpath,{tmp_path}/lib", "-o", program], check=True)
    contained = ["unshare", "--pid", "--fork", "--mount-proc", *OPEN_MPI.launch(1, program)]
    assert trace(tmp_path, contained, OPEN_MPI.environment()).stdout == "all answers were right\n"


def test_a_blocked_rank_shows_its_call(mpi, tmp_path):
    job = mpi.launch(2, mpi.build("pvar/blocked.c"))
    command = [MPITRACE, "run", "--exact", "-e", "page-faults", "-o", "job.mpitrace", "--", *job]
    with background(command, env=mpi.environment(), cwd=tmp_path, stdin=subprocess.PIPE) as run:
        pid = int(run.stdout.readline())
        await_calls([pid], "MPI_Wait")
        values = read(pid, "mpitrace_*")
        text = mpitrace("pvar", "read", "--of", "barrier", pid, "mpitrace_calls_count").stdout
        region, misspelled = (
            mpitrace("pvar", "read", "--of", name, pid, "mpitrace_regions_entries")
            for name in (" Solve", "slove")
        )
        run.communicate("\n", timeout=60)
    assert region.stdout == "mpitrace_regions_entries[solve] = 1\n"
    assert (misspelled.returncode, misspelled.stdout) == (1, "")
    assert "has not entered a region 'slove'; did you mean solve?" in misspelled.stderr
    assert text == "mpitrace_calls_count[MPI_Barrier] = 3\n"
    assert values["mpitrace_calls_count"] == {
        "MPI_Init": 1,
        "MPI_Barrier": 3,
        "MPI_Send": 1,
        "MPI_Irecv": 1,
        "MPI_Wait": 1,
    }
    assert (values["mpitrace_current_peer"], values["mpitrace_current_tag"]) == (0, 7)
    assert values["mpitrace_handles_live"] == {"request": 1}
    # Whether the kernel shows every switch is not up to the tracer.
    assert set(values["mpitrace_lost_count"]) - {"counter_readings"} == set()
    assert values["inexact"]["mpitrace_calls_bytes_received[MPI_Irecv]"] == "lower_bound"
    assert 0 < values["mpitrace_time_mpi_share"] <= 1
    assert values["mpitrace_memory_resident_bytes"] > 1 << 20
    assert values["mpitrace_events_total"]["page-faults"] > 0


def test_the_command_line():
    listed = parse_listing(mpitrace("pvar", "list", "--parsable").stdout)
    assert listed["mpitrace_handles_most"]["class"] == [
        "mca:mpitrace:handles:pvar:mpitrace_handles_most:class:high watermark"
    ]
    assert "no PID" in refusal("read", "app", "x", status=2)
    assert "name a process and variables" in refusal("read", 1, status=2)
    assert "pvar list [PID]" in refusal(status=2)
    assert "no process 2147483647" in refusal("list", 2147483647)


def key_of(pid):
    return f"{os.stat(f'/proc/{pid}/ns/pid').st_ino}.{pid}"


def addresses_of(pid):
    names = {line.split()[-1] for line in Path("/proc/net/unix").read_text().splitlines()}
    return [name for name in names if name.startswith(f"@mpitrace/{key_of(pid)}/")]


@contextlib.contextmanager
def acting_as(uid):
    os.seteuid(uid)
    try:
        yield
    finally:
        os.seteuid(0)


def connect(address, uid=0):
    caller = socket.socket(socket.AF_UNIX)
    caller.settimeout(30)
    with acting_as(uid):
        caller.connect("\0" + address[1:])
    return caller


def sized(data):
    return struct.pack("I", len(data)) + data


def request(*fields):
    return sized(b"".join(sized(field.encode()) + b"\0" for field in fields))


def status_of(caller, data):
    caller.sendall(data)
    (length,) = struct.unpack("I", caller.recv(4, socket.MSG_WAITALL))
    return struct.unpack_from("q", caller.recv(length, socket.MSG_WAITALL), 4)[0]


def test_the_socket_refuses_strangers_and_bad_requests(tmp_path):
    command = [MPITRACE, "run", "-o", "job.mpitrace", "--", "sh", "-c", "echo $$; read line"]
    with background(command, cwd=tmp_path, stdin=subprocess.PIPE) as run:
        pid = int(run.stdout.readline())
        (address,) = addresses_of(pid)
        opening = request("pvar.open", key_of(pid))
        with connect(address) as slow, connect(address) as silent:
            slow.sendall(opening[:9])
            for bad in (b"\xff" * 4, sized(b""), sized(b"\xff" * 9), request("launch")):
                with connect(address) as caller:
                    assert (status_of(caller, bad), caller.recv(1)) == (-1, b"")
            with connect(address, NOBODY) as stranger:
                assert status_of(stranger, opening) == NO_TRACER
                assert status_of(stranger, request("pvar.count")) == -1
            with connect(address) as caller:
                assert status_of(caller, opening) == 0
                for kind in ("info", "query", "end", "bind", "unbind", "shape", "apply"):
                    assert status_of(caller, request(f"pvar.{kind}", "x")) < 0
                assert (slow.recv(1), silent.recv(1)) == (b"", b"")
                assert status_of(caller, request("pvar.count")) == 0
        assert read(pid, "mpitrace_overhead_probe_hits") == {"mpitrace_overhead_probe_hits": 0}
        run.kill()
        run.wait()
        assert addresses_of(pid) == []
        assert "none has process" in refusal("read", pid, "mpitrace_time_wall_ns")


def test_another_users_server_is_not_believed():
    with background(["sleep", "60"]) as process, socket.socket(socket.AF_UNIX) as impostor:
        impostor.bind(f"\0mpitrace/{key_of(process.pid)}/false")
        with acting_as(NOBODY):
            impostor.listen()
        assert "not believed" in refusal("read", process.pid, "mpitrace_time_wall_ns")
