"""Leaks three communicators and a datatype if it has an argument."""

import sys

from mpi4py import MPI

handles = [MPI.COMM_WORLD.Dup() for _ in range(3)] + [MPI.INT.Create_vector(2, 1, 2)]
if len(sys.argv) == 1:
    for handle in handles:
        handle.Free()
