"""Ignores every status, on one rank."""

from mpi4py import MPI

out, back = bytearray(12), bytearray(40)
for _ in range(20000):
    request = MPI.COMM_WORLD.Irecv(back, 0)
    request.Test()
    MPI.COMM_WORLD.Send(out, 0)
    request.Wait()
