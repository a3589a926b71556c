"""However a hot program reaches MPI or leaves it, it runs as it does untraced, and is counted."""

import subprocess

import pytest

from support.batches import trace_each
from support.known_answers import count_by_line, line_of, nonsense_program
from support.live import once_traced
from support.mpis import MPICH, OPEN_MPI, PROGRAMS, build_static
from support.scenarios.tallies import HEATING_CALLS, amounts, check_tallies, recorders
from support.schema import schema_errors
from support.tracing import TIMEOUT_S, mpitrace, trace, trace_job

BINDINGS, HEATED = "agent/bindings.c", "agent/heated.c"
LINKINGS = {
    "lazy": [],
    "now": ["-Wl,-z,now,-z,relro"],
    "no_plt": ["-fno-plt"],
    "no_pie": ["-fno-pic", "-no-pie"],
}


def library_of(program):
    listing = subprocess.check_output(["ldd", program], text=True)
    return next(line.split()[2] for line in listing.splitlines() if "libmpi" in line)


def test_every_way_to_reach_a_function(tmp_path, mpi):
    library = library_of(mpi.build(BINDINGS))
    host = tmp_path / "app"
    subprocess.run(["gcc", PROGRAMS / "agent/host.c", "-o", host], check=True)
    commands = {name: [mpi.build(BINDINGS, *flags), library] for name, flags in LINKINGS.items()}
    commands["plugin"] = [host, library, mpi.build(BINDINGS, "-DPLUGIN", "-shared", "-fPIC")]
    commands = {name: mpi.launch(1, *command) for name, command in commands.items()}
    for name, job in trace_each(tmp_path, commands, mpi.environment()).items():
        report, calls = job.report, 30_000 if name == "plugin" else 10_000
        (rank,) = report["ranks"]
        assert (rank["recorder"], report["lost"], report["notes"]) == ("agent", {}, []), name
        sites = count_by_line([s for s in rank["sites"] if s["call"] == "MPI_Send"])
        assert [(file, count) for (file, _), count in sites.items()] == [("bindings.c", calls)] * 8


def test_calls_that_pass_the_agent_by_stay_with_the_probes(tmp_path):
    program = MPICH.build("agent/bypass.c")
    library = library_of(program)
    symbols = subprocess.check_output(["nm", "-D", library], text=True).splitlines()
    (address,) = [line.split()[0] for line in symbols if line.endswith(" PMPI_Barrier")]
    (rank,) = trace(tmp_path, [program, library, address], MPICH.environment()).report["ranks"]
    counts = [rank["calls"][name]["count"] for name in ("MPI_Barrier", "MPI_Ssend")]
    assert (rank["recorder"], counts) == ("probes", [6, HEATING_CALLS])


def test_mpi_that_is_linked_in_needs_the_probes(tmp_path):
    program, env = build_static(HEATED, tmp_path), MPICH.environment()
    (rank,) = trace(tmp_path, [program], env).report["ranks"]
    assert (rank["recorder"], rank["calls"]["MPI_Ssend"]["count"]) == ("probes", 51_000)
    job = trace(tmp_path, [program, 3], env, ["--recorder", "agent"], status=3)
    assert "it has MPI linked in" in job.stderr


def test_address_sanitizer(tmp_path):
    program = MPICH.build(HEATED, "-fsanitize=address", "-no-pie")
    command = ["env", "ASAN_OPTIONS=detect_leaks=0", program]
    job = trace(tmp_path, command, MPICH.environment(UCX_MEM_EVENTS="no"), ())
    check_tallies(tmp_path, job.report)


def test_any_way_out_of_a_hot_call(tmp_path):
    job = trace_job(tmp_path, OPEN_MPI, 1, OPEN_MPI.build("agent/escapes.cpp"), options=())
    left, sends = map(int, job.stdout.split())
    (rank,) = job.report["ranks"]
    assert (left, rank["recorder"], rank["open_call"]) == (60, "agent", None)
    assert (
        count_by_line(rank["sites"], "call")[
            "MPI_Send", "escapes.cpp", line_of("agent/escapes.cpp", "MPI_Send")
        ]
        == sends
    )
    calls = rank["calls"]
    assert (calls["MPI_Barrier"]["count"], calls["MPI_Barrier"]["untimed"]) == (60, 0)


def test_errors_errno_forks_and_the_time_are_as_untraced(tmp_path, mpi):
    if mpi.name == "abi":
        pytest.skip("the standard ABI's library crashes on these arguments, traced or not")
    command, env = mpi.launch(1, mpi.build("agent/unchanged.c")), mpi.environment()
    (tmp_path / "plain").mkdir()
    plain = subprocess.check_output(
        command, cwd=tmp_path / "plain", env=env, text=True, timeout=TIMEOUT_S
    )
    job = trace(tmp_path, command, env, ["--only", "all"])
    assert job.stdout == plain
    report = job.report
    local = {name for name, call in report["ranks"][0]["calls"].items() if call["class"] == "local"}
    # One call is given NULL for its requests.
    check_tallies(tmp_path, report, {*local, "MPI_Comm_set_errhandler"}, lost={"request_arrays": 1})
    assert report["ranks"][0]["calls"]["MPI_Wtime"]["count"] == 6001


def test_wild_handles_and_pointers(tmp_path, mpi):
    options = ["--recorder", "agent", "--leaks"]
    job = trace(tmp_path, [nonsense_program(mpi)], mpi.environment(), options)
    report = job.report
    assert (job.stdout, report["job"]["complete"], schema_errors(report)) == ("done\n", True, [])
    calls = report["ranks"][0]["calls"]
    counts = [calls[f"MPI_{name}"]["count"] for name in ("Barrier", "Send", "Startall", "Bcast")]
    assert counts == [4, 20, 5, 6]


def test_preloaded_tools_keep_their_calls_and_their_order(tmp_path, mpi):
    tools = [mpi.build("agent/tool.c", "-shared", "-fPIC", *more) for more in (["-DNEXT"], [])]
    preload = "LD_PRELOAD=" + ":".join(map(str, tools))
    job = trace_job(tmp_path, mpi, 1, "env", preload, mpi.build(HEATED), options=())
    assert job.stdout == "shim 51000\ntool 51000\n"
    check_tallies(tmp_path, job.report)


def test_a_rank_that_overwrites_its_figures_spoils_no_others(tmp_path):
    options = ["--leaks", "--interval", "10ms"]
    job = trace_job(tmp_path, MPICH, 2, MPICH.build("agent/scribbler.c"), options=options)
    report = job.report
    assert (job.stdout, recorders(report)) == ("2 segments\n", ["agent"] * 2)
    assert amounts(report["ranks"][0]["calls"])["MPI_Ssend"] == (HEATING_CALLS, 0, 0)
    for name in "text", "html", "csv", "ipm":
        assert mpitrace("report", "--format", name, job.record).returncode == 0


def test_no_agent_loads_nothing_and_finds_a_library_that_begins_with_code(tmp_path):
    library = ["-DLIBRARY", "-shared", "-fPIC", "-Wl,-z,noseparate-code"]
    vendor = PROGRAMS / "life/other_vendor.c"
    subprocess.run(["gcc", "-O2", *library, vendor, "-o", tmp_path / "libvendor.so"], check=True)
    sources = [PROGRAMS / "life/crowds.c", tmp_path / "libvendor.so"]
    subprocess.run(["gcc", "-O1", "-pthread", *sources, "-o", tmp_path / "crowds"], check=True)
    script = 'grep -c memfd:mpitrace /proc/$$/maps; "$@" </dev/null'
    command = ["sh", "-c", script, "sh", *once_traced(tmp_path, tmp_path / "crowds", "nest", 1)]
    job = trace(tmp_path, command, options=["--no-agent"])
    assert job.stdout == "0\ndone\n"
    assert job.report["ranks"][0]["calls"]["MPI_Vendor_call"]["count"] == 1


def test_an_ignored_datatype_is_never_read(tmp_path):
    program = OPEN_MPI.build("harm/ignored_type.c")
    job = trace_job(tmp_path, OPEN_MPI, 2, program, options=("--recorder", "agent"))
    assert [rank["calls"]["MPI_Gather"]["bytes_received"] for rank in job.report["ranks"]] == [
        16,
        0,
    ]
