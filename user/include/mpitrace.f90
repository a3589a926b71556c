! Tells mpitrace about a program's regions and events. Compile this file with the program.
!
! The tracer finds mpitrace_fortran_mark and mpitrace_fortran_agent by name, so keep those symbols
! when you strip the program.
module mpitrace
    use, intrinsic :: iso_c_binding
    implicit none
    private
    public :: mpitrace_region_begin, mpitrace_region_end, mpitrace_event, mpitrace_trace
    public :: mpitrace_fortran_mark, mpitrace_fortran_agent

    ! As in mpitrace.h.
    integer(c_int), parameter :: op_region = 1, op_event = 2, op_trace = 3

    ! The agent, where there is one, puts a function like mpitrace_fortran_mark here.
    type(c_funptr), volatile, bind(c) :: mpitrace_fortran_agent = c_null_funptr

contains

    subroutine mpitrace_region_begin(name)
        character(len=*), intent(in) :: name
        call mark(op_region, 1_c_int, name)
    end subroutine

    subroutine mpitrace_region_end()
        call mark(op_region, -1_c_int, '')
    end subroutine

    subroutine mpitrace_event(name)
        character(len=*), intent(in) :: name
        call mark(op_event, 0_c_int, name)
    end subroutine

    subroutine mpitrace_trace(on)
        logical, intent(in) :: on
        call mark(op_trace, merge(1_c_int, 0_c_int, on), '')
    end subroutine

    subroutine mark(operation, number, name)
        integer(c_int), intent(in) :: operation, number
        character(len=*), intent(in) :: name
        character(kind=c_char, len=128) :: text
        integer :: length
        ! Through a volatile pointer, so that no optimiser can inline or drop the empty call.
        type(c_funptr), volatile :: address
        procedure(mpitrace_fortran_mark), pointer :: marker

        length = min(len_trim(name), len(text) - 1)
        text(:length) = name
        text(length + 1:length + 1) = c_null_char
        address = mpitrace_fortran_agent
        if (c_associated(address)) then
            call c_f_procpointer(address, marker)
            call marker(number, text, operation)
        end if
        address = c_funloc(mpitrace_fortran_mark)
        call c_f_procpointer(address, marker)
        call marker(number, text, operation)
    end subroutine

    subroutine mpitrace_fortran_mark(number, name, operation) bind(c)
        integer(c_int), value :: number, operation
        character(kind=c_char), intent(in) :: name(*)
        integer, volatile :: used

        used = number + operation + ichar(name(1))
    end subroutine

end module
