"""One program gives the same profile from C, C++, each Fortran binding and Python."""

from pathlib import Path

import pytest

from support.known_answers import require_fortran
from support.scenarios.languages import CALLS, check_counts_and_lines, check_mpi4py, checked_ranks


@pytest.mark.parametrize("name", ["ring_c.c", "ring_cxx.cpp", "ring_fortran.F90"])
def test_counts_and_lines(tmp_path, mpi, name):
    check_counts_and_lines(tmp_path, mpi, name)


@pytest.mark.parametrize("binding", ["USE_MPI", "USE_MPI_F08"])
def test_fortran_modules(tmp_path, mpi, binding):
    require_fortran(mpi, modules=True)
    for rank in checked_ranks(tmp_path, mpi, "calls/ring_fortran.F90", f"-D{binding}"):
        # With these bindings gfortran's own line table gives many calls the wrong line.
        places = {(site["call"], Path(site["file"] or "").name) for site in rank["sites"]}
        assert places == {(name, "ring_fortran.F90") for name in CALLS}


def test_mpi4py(tmp_path):
    check_mpi4py(tmp_path)
