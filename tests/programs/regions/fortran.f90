program regions
    use mpitrace
    implicit none
    include 'mpif.h'
    character(len=16) :: padded = 'solve'
    integer :: error, i

    call MPI_Init(error)
    do i = 1, 2
        call MPI_Pcontrol(1, 'solve')
        call MPI_Pcontrol(1, 'halo'//char(0))
        call MPI_Barrier(MPI_COMM_WORLD, error)
        call MPI_Pcontrol(-1, 'halo'//char(0))
        call MPI_Pcontrol(-1, 'solve')
    end do
    call MPI_Pcontrol(1, padded)
    call MPI_Pcontrol(0, 'step')
    call MPI_Pcontrol(-1, padded)
    call MPI_Pcontrol(0, 'enter', 'long form')
    call MPI_Pcontrol(0, 'exit', 'long form')
    call MPI_Pcontrol(0)
    call MPI_Pcontrol(1)

    call mpitrace_region_begin('module  ')
    call mpitrace_event('step')
    call ipm_region(1, 'ipm')
    call ipm_event('step')
    call MPI_Barrier(MPI_COMM_WORLD, error)
    call mpitrace_trace(.false.)
    call MPI_Barrier(MPI_COMM_WORLD, error)
    call ipm_trace(1)
    call ipm_region(-1, 'ipm')
    call mpitrace_region_end()
    call MPI_Finalize(error)
end program
