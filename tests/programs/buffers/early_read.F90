! The first receive is read too early. The sends are legal, and share a request.
program early_read
  implicit none
  include 'mpif.h'
  integer :: rank, peer, request, requests(2), ierror
  double precision, volatile :: inbox(4), first(1), second(1), seen

  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  peer = 1 - rank
  first = 1
  second = 2
  call MPI_Irecv(inbox, 4, MPI_DOUBLE_PRECISION, peer, 0, MPI_COMM_WORLD, request, ierror)
  seen = inbox(4)
  call MPI_Isend(first, 1, MPI_DOUBLE_PRECISION, peer, 0, MPI_COMM_WORLD, requests(1), ierror)
  call MPI_Isend(second, 1, MPI_DOUBLE_PRECISION, peer, 0, MPI_COMM_WORLD, requests(2), ierror)
  call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
  call MPI_Recv(inbox, 4, MPI_DOUBLE_PRECISION, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierror)
  call MPI_Wait(requests(2), MPI_STATUS_IGNORE, ierror)
  second = 3
  call MPI_Wait(requests(1), MPI_STATUS_IGNORE, ierror)
  first = 3
  call MPI_Finalize(ierror)
end program
