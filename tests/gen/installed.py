"""What an installed MPI declares in its headers and exports from its library."""

import re
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache

from support.mpis import PROGRAMS

PROTOTYPE = re.compile(r"^\s*(?:extern )?(\w+)\s+(MPIX?_\w+)\s*\(([^()]*)\)\s*$")
# Open MPI hides the declarations of removed functions that it still exports.
SOURCE = """
#define __attribute__(x)
#define OMPI_OMIT_MPI1_COMPAT_DECLS 0
#include <mpi.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif
"""


@dataclass(frozen=True)
class Prototype:
    result: str
    parameters: tuple  # C types without const or spaces; an array is a pointer


def output(mpi, *command, text=None):
    return subprocess.check_output(command, input=text, text=True, env=mpi.environment())


def parameter_type(declaration):
    base = re.sub(r"\bconst\b", "", declaration).replace("*", " ").split()[0]
    return base + "*" * (declaration.count("*") + ("[" in declaration))


@cache
def prototypes(mpi):
    text = output(mpi, mpi.compilers["c"], "-E", "-P", "-x", "c", "-", text=SOURCE)
    found = {}
    for statement in text.split(";"):
        if match := PROTOTYPE.match(statement):
            result, name, parameters = match.groups()
            declarations = [] if parameters.strip() in ("", "void") else parameters.split(",")
            found[name] = Prototype(result, tuple(map(parameter_type, declarations)))
    return found


@cache
def exported_functions(mpi):
    # Not in the build folder, which may be root's.
    with tempfile.TemporaryDirectory() as folder:
        output(mpi, mpi.compilers["c"], PROGRAMS / "calls/empty.c", "-o", f"{folder}/empty")
        libraries = output(mpi, "ldd", f"{folder}/empty")
    (library,) = re.findall(r"^\s*libmpi(?:ch|_abi)?\.so\S* => (\S+)", libraries, re.MULTILINE)
    symbols = output(mpi, "nm", "--dynamic", "--defined-only", library)
    names = re.findall(r" [TW] (MPIX?_\w+)$", symbols, re.MULTILINE)
    # Names in capitals are Fortran helpers.
    return {name for name in names if not name.isupper()}
