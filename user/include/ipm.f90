! Lets a Fortran program that calls IPM's subroutines link without IPM. Compile after mpitrace.f90.

subroutine ipm_region(direction, name)
    use mpitrace
    implicit none
    integer, intent(in) :: direction
    character(len=*), intent(in) :: name

    if (direction == 1) call mpitrace_region_begin(name)
    if (direction == -1) call mpitrace_region_end()
end subroutine

subroutine ipm_event(name)
    use mpitrace
    implicit none
    character(len=*), intent(in) :: name

    call mpitrace_event(name)
end subroutine

subroutine ipm_trace(on)
    use mpitrace
    implicit none
    integer, intent(in) :: on

    call mpitrace_trace(on /= 0)
end subroutine
