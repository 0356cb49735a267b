! The loop of the Fortran module. loops_of_fortran.c lists it.
subroutine named(rounds) bind(c, name="fortran_named")
    use, intrinsic :: iso_c_binding, only: c_long
    use takt
    implicit none
    integer(c_long), value :: rounds
    integer(c_long) :: i
    do i = 1, rounds
        call takt_begin("assemble_element")
        call takt_end("assemble_element")
    end do
end subroutine
