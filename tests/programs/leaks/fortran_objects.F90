! Leaks one handle of each kind below if it has an argument. The Fortran calls that make keyvals,
! error handlers and ops do not reach the C entry points in every library.
program objects
#if defined(USE_MPI_F08)
  use mpi_f08
  implicit none
  type(MPI_Comm) :: comm
  type(MPI_Datatype) :: datatype
  type(MPI_Errhandler) :: handler
  type(MPI_Op) :: op
  type(MPI_Request) :: request
  procedure(MPI_Comm_errhandler_function) :: on_error
  procedure(MPI_User_function) :: combine
#else
  implicit none
  include 'mpif.h'
  integer :: comm, datatype, handler, op, request
  external :: on_error, combine
#endif
  integer :: keyval, error
  integer(kind=MPI_ADDRESS_KIND) :: state = 0

  call MPI_Init(error)
  call MPI_Comm_dup(MPI_COMM_WORLD, comm, error)
  call MPI_Type_contiguous(3, MPI_INTEGER, datatype, error)
  call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, keyval, state, error)
  call MPI_Comm_create_errhandler(on_error, handler, error)
  call MPI_Op_create(combine, .true., op, error)
  call MPI_Recv_init(state, 1, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, request, error)
  if (command_argument_count() == 0) then
    call MPI_Comm_free(comm, error)
    call MPI_Type_free(datatype, error)
    call MPI_Comm_free_keyval(keyval, error)
    call MPI_Errhandler_free(handler, error)
    call MPI_Op_free(op, error)
    call MPI_Request_free(request, error)
  end if
  call MPI_Finalize(error)
end program

! Neither of these is ever called.
subroutine on_error(comm, code)
#if defined(USE_MPI_F08)
  use mpi_f08, only: MPI_Comm
  type(MPI_Comm) :: comm
#else
  integer :: comm
#endif
  integer :: code
end subroutine

subroutine combine(in, inout, count, datatype)
#if defined(USE_MPI_F08)
  use, intrinsic :: iso_c_binding, only: c_ptr
  use mpi_f08, only: MPI_Datatype
  type(c_ptr), value :: in, inout
  type(MPI_Datatype) :: datatype
#else
  integer :: in(*), inout(*), datatype
#endif
  integer :: count
end subroutine
