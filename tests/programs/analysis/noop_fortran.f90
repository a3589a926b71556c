! As noop.c, on a communicator with a name.
program noop
  implicit none
  include 'mpif.h'
  integer :: rank, value, total, comm, error, bcast_error

  call MPI_Init(error)
  call MPI_Comm_dup(MPI_COMM_WORLD, comm, error)
  call MPI_Comm_set_name(comm, "solver", error)
  call MPI_Comm_rank(comm, rank, error)
  value = rank + 10
  bcast_error = -1
  call MPI_Bcast(value, 1, MPI_INTEGER, 1, comm, bcast_error)
  call MPI_Allreduce(value, total, 1, MPI_INTEGER, MPI_SUM, comm, error)
  if (rank == 0) print '(i0, 1x, i0, 1x, i0)', bcast_error, value, total
  call MPI_Finalize(error)
end program
