"""The files of an MPI installation."""

import re
import subprocess
from pathlib import Path


def library_of(mpi):
    """The C library that the installation's programs load."""
    libraries = subprocess.check_output(["ldd", mpi.build("objects.c")], text=True)
    return Path(re.search(r"=> (\S+/libmpi(ch|_abi)?\.so\S*)", libraries)[1])
