! Two sites that differ only beyond the binding's frame, in hot regions, on one rank.
program hot
  use mpitrace
#ifdef USE_MPI_F08
  use mpi_f08
  implicit none
  type(MPI_Request) :: request, requests(3)
#else
  implicit none
  include 'mpif.h'
  integer :: request, requests(3)
#endif
  integer :: out(10) = 0, in(10), round, error
  logical :: done

  call MPI_Init(error)
  do round = 1, 20000
    call MPI_Irecv(in, 10, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, request, error)
    call MPI_Test(request, done, MPI_STATUS_IGNORE, error)
    call mpitrace_region_begin('send')
    call MPI_Send(out, 3, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, error)
    call mpitrace_region_end()
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
    call MPI_Ssend(out, 1, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD, error)
    if (mod(round, 4) == 0) &
      call MPI_Ssend(out, 1, MPI_INTEGER, MPI_PROC_NULL, 1, MPI_COMM_WORLD, error)
  end do
  ! The binding has each of these requests in the same variable.
  do round = 1, 3000
    call MPI_Isend(out, 1, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &
                   requests(mod(round, 3) + 1), error)
    if (mod(round, 3) == 0) call MPI_Waitall(3, requests, MPI_STATUSES_IGNORE, error)
  end do
  call MPI_Finalize(error)
end program
