"""The MPI installations that the tests build against and launch."""

import os
import subprocess
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
PROGRAMS = ROOT / "tests" / "programs"
MPITRACE = BUILD / "mpitrace"
# The build with ASan and UBSan, if the tests are to use it.
SANITIZED = ROOT / os.environ["SANITIZED"] if "SANITIZED" in os.environ else None

# Shared memory only, and more ranks than cores must not spin against each other.
OPEN_MPI_ENV = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}
MPICH_ENV = {"UCX_TLS": "self,sm", "MPIR_CVAR_CH4_NETMOD": "ucx", "UCX_LOG_LEVEL": "error"}
LANGUAGES = {".c": "c", ".cpp": "c++", ".f90": "fortran", ".F90": "fortran"}


@dataclass(frozen=True)
class Mpi:
    name: str
    family: str
    compilers: dict = field(compare=False)
    launcher: tuple = field(compare=False)
    env: dict = field(compare=False)
    title: str = "MPICH"  # what reports call it
    standard: int = 4  # 3 if it lacks the sessions of MPI 4
    has_modules: bool = True  # for Fortran

    def launch(self, ranks, *command):
        return [*self.launcher, "-np", str(ranks), *map(str, command)]

    def environment(self, **extra):
        return {**os.environ, **self.env, **extra}

    def build(self, source, *flags):
        """Compiles tests/programs/SOURCE, unless that is done, and returns the program."""
        source = PROGRAMS / source
        suffix = "".join(c if c.isalnum() else "_" for c in "".join(flags))
        folder = BUILD / "tests" / "programs" / self.name / source.parent.name
        program = folder / (source.stem + suffix)
        inputs = [source, *PROGRAMS.rglob("*.h")]
        if not program.exists() or program.stat().st_mtime < max(p.stat().st_mtime for p in inputs):
            folder.mkdir(parents=True, exist_ok=True)
            language = LANGUAGES[source.suffix]
            strict = [] if language == "fortran" else ["-Wall", "-Wextra", "-Werror", "-pthread"]
            includes = [f"-I{PROGRAMS}", f"-I{BUILD}/include", f"-iquote{ROOT}"]
            command = [self.compilers[language], "-O2", "-g", *strict, *includes, source, *flags]
            subprocess.run(
                [*command, "-o", program], check=True, cwd=folder, env=self.environment()
            )
        return program


def debian(name, launcher, env, **facts):
    compilers = {"c": f"mpicc.{name}", "c++": f"mpicxx.{name}", "fortran": f"mpif90.{name}"}
    return Mpi(name, name, compilers, launcher, env, **facts)


OPEN_MPI = debian(
    "openmpi", ("mpirun.openmpi", "--oversubscribe"), OPEN_MPI_ENV, title="Open MPI", standard=3
)
MPICH = debian("mpich", ("mpiexec.mpich", "-hosts", "127.0.0.1"), MPICH_ENV)


def build_static(source, folder):
    """Makes FOLDER/app, with MPICH linked into it."""
    flags = subprocess.check_output(["pkg-config", "--static", "--cflags", "--libs", "mpich"])
    flags = flags.decode().replace("-lmpich", "-l:libmpich.a").split()
    command = ["gcc", "-O2", "-g", f"-I{PROGRAMS}", PROGRAMS / source]
    command += [flag for flag in flags if "lto" not in flag]
    subprocess.run([*command, "-lm", "-o", folder / "app"], check=True)
    return folder / "app"


def others(prefix):
    """The builds that `make check-mpis` installs under prefix, and Debian's over UCX."""
    local = ("-hosts", "127.0.0.1")

    def conda(name, family, home, options, env, c_compiler="mpicc", **facts):
        folder = Path(prefix) / home / "bin"
        compilers = {"c": folder / c_compiler, "c++": folder / "mpicxx"}
        compilers["fortran"] = folder / "mpif90"
        return Mpi(name, family, compilers, (str(folder / "mpiexec"), *options), env, **facts)

    def mpich(name, home=None, **facts):
        env = {**MPICH_ENV, "MPICH_CC": "gcc", "MPICH_CXX": "g++", "MPICH_FC": "gfortran"}
        env["LD_RUN_PATH"] = f"{prefix}/{home or name}/lib"  # its compiler wrappers set no run path
        return conda(name, "mpich", home or name, local, env, has_modules=False, **facts)

    root = f"{prefix}/impi"
    intel_env = {
        "I_MPI_ROOT": root,
        "I_MPI_FABRICS": "shm",
        "I_MPI_PIN": "0",
        "I_MPI_HYDRA_BOOTSTRAP": "fork",
    }
    open_mpi_env = {
        **OPEN_MPI_ENV,
        "OMPI_MCA_btl": "self,sm",
        "OMPI_MCA_osc": "^ucx",
        **{"OMPI_CC": "gcc", "OMPI_CXX": "g++", "OMPI_FC": "gfortran"},
    }
    # Without a network card, Open MPI takes UCX only if any transport and device will do.
    ucx_env = {
        **OPEN_MPI_ENV,
        "OMPI_MCA_pml": "ucx",
        "UCX_TLS": "self,sm",
        "UCX_LOG_LEVEL": "error",
    }
    ucx_env |= {f"OMPI_MCA_pml_ucx_{what}": "any" for what in ("tls", "devices")}
    return [
        conda(
            "openmpi5", "openmpi", "openmpi", ("--oversubscribe",), open_mpi_env, title="Open MPI"
        ),
        replace(OPEN_MPI, name="openmpi_ucx", env=ucx_env),
        mpich("mpich5", "mpich"),
        mpich("abi", "mpich", c_compiler="mpicc_abi", title="MPI standard ABI"),
        mpich("mpich32", standard=3),
        mpich("mpich34", "mpich3", standard=3),
        mpich("mpich42"),
        mpich("mpich43"),
        mpich("mvapich", title="MVAPICH"),
        conda("impi", "mpich", "impi", local, intel_env, title="Intel MPI", has_modules=False),
    ]


ALL = others(os.environ["MPI5_PREFIX"]) if "MPI5_PREFIX" in os.environ else [OPEN_MPI, MPICH]


def only_in_longer_checks(condition=True):
    if condition and "MPI5_PREFIX" not in os.environ:
        pytest.skip("left to `make check-mpis`, to keep this suite short")
