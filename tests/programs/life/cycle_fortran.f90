! Each of two ranks waits for a message from the other.
program cycle
  implicit none
  include 'mpif.h'
  integer :: rank, word, unit, error
  character(len=16) :: name

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  write (name, '("ready.", i0)') rank
  open (newunit=unit, file=name)
  write (unit, *) getpid()
  close (unit)
  call MPI_Recv(word, 1, MPI_INTEGER, 1 - rank, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
  call MPI_Finalize(error)
end program
