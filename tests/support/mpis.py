"""The MPI installations that the tests build against and launch."""

import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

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


def debian(name, launcher, env):
    compilers = {"c": f"mpicc.{name}", "c++": f"mpicxx.{name}", "fortran": f"mpif90.{name}"}
    return Mpi(name, name, compilers, launcher, env)


OPEN_MPI = debian("openmpi", ("mpirun.openmpi", "--oversubscribe"), OPEN_MPI_ENV)
MPICH = debian("mpich", ("mpiexec.mpich", "-hosts", "127.0.0.1"), MPICH_ENV)


def build_static(source, folder):
    """Makes FOLDER/app, with MPICH linked into it."""
    flags = subprocess.check_output(["pkg-config", "--static", "--cflags", "--libs", "mpich"])
    flags = flags.decode().replace("-lmpich", "-l:libmpich.a").split()
    command = ["gcc", "-O2", "-g", f"-I{PROGRAMS}", PROGRAMS / source]
    command += [flag for flag in flags if "lto" not in flag]
    subprocess.run([*command, "-lm", "-o", folder / "app"], check=True)
    return folder / "app"


def version_5(prefix):
    """The builds that `make check-mpi5` installs under prefix."""

    def conda(name, family, c_compiler, options, env):
        folder = Path(prefix) / family / "bin"
        compilers = {"c": folder / c_compiler, "c++": folder / "mpicxx"}
        compilers["fortran"] = folder / "mpif90"
        return Mpi(name, family, compilers, (str(folder / "mpiexec"), *options), env)

    open_mpi_env = {
        **OPEN_MPI_ENV,
        "OMPI_MCA_btl": "self,sm",
        "OMPI_MCA_osc": "^ucx",
        **{"OMPI_CC": "gcc", "OMPI_CXX": "g++", "OMPI_FC": "gfortran"},
    }
    mpich_env = {**MPICH_ENV, "MPICH_CC": "gcc", "MPICH_CXX": "g++", "MPICH_FC": "gfortran"}
    mpich_env["LD_RUN_PATH"] = f"{prefix}/mpich/lib"  # its compiler wrappers set no run path
    local = ("-hosts", "127.0.0.1")
    return [
        conda("openmpi5", "openmpi", "mpicc", ("--oversubscribe",), open_mpi_env),
        conda("mpich5", "mpich", "mpicc", local, mpich_env),
        conda("abi", "mpich", "mpicc_abi", local, mpich_env),
    ]


ALL = version_5(os.environ["MPI5_PREFIX"]) if "MPI5_PREFIX" in os.environ else [OPEN_MPI, MPICH]
