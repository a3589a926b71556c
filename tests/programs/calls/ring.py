"""The ring_* programs make the same calls, each in its own language."""

from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
peer = 1 - world.rank
out, into = array("i", [0] * 10), array("i", [0] * 10)
for _ in range(5):
    requests = [world.Irecv(into, peer), world.Isend(out[:3], peer)]
    MPI.Request.Waitall(requests, [MPI.Status(), MPI.Status()])
world.Allreduce([out, 4, MPI.INT], [into, 4, MPI.INT])
world.Allgather(MPI.IN_PLACE, into)
world.Barrier()
