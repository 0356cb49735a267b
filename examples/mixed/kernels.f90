! The arithmetic of driver.cpp.

! Makes `halo` sweeps. Each thread works on a copy of its cells and their surroundings.
subroutine relax(heat, cells, halo) bind(c)
    use, intrinsic :: iso_c_binding, only: c_double, c_int
    use omp_lib
    use takt
    implicit none
    integer(c_int), value :: cells, halo
    real(c_double), intent(inout) :: heat(1 - halo:cells + halo)
    real(c_double), allocatable :: copy(:, :)
    integer :: first, last, pass

    call takt_begin("relax")
    !$omp parallel private(copy, first, last, pass)
    first = cells*omp_get_thread_num()/omp_get_num_threads() + 1
    last = cells*(omp_get_thread_num() + 1)/omp_get_num_threads()
    call takt_begin("sweeps")
    allocate (copy(first - halo:last + halo, 0:1))
    copy(:, 0) = heat(first - halo:last + halo)
    do pass = 1, halo
        call sweep(copy(first - halo + pass - 1, mod(pass - 1, 2)), &
                   copy(first - halo + pass, mod(pass, 2)), last - first + 1 + 2*(halo - pass))
    end do
    call takt_counter_add(takt_counter_get("flop"), 4*halo*(last - first + 1))
    call takt_end("sweeps")
    !$omp barrier
    heat(first:last) = copy(first:last, mod(halo, 2))
    deallocate (copy)
    !$omp end parallel
    call takt_end("relax")
end subroutine

subroutine sweep(old, new, count)
    use, intrinsic :: iso_c_binding, only: c_double
    implicit none
    integer, intent(in) :: count
    real(c_double), intent(in) :: old(0:count + 1)
    real(c_double), intent(out) :: new(count)
    new = 0.5_c_double*old(1:count) + 0.25_c_double*(old(0:count - 1) + old(2:count + 1))
end subroutine

real(c_double) function total_heat(heat, cells, halo) bind(c)
    use, intrinsic :: iso_c_binding, only: c_double, c_int
    use mpi
    use takt
    implicit none
    integer(c_int), value :: cells, halo
    real(c_double), intent(in) :: heat(1 - halo:cells + halo)
    integer :: error

    call takt_begin("total_heat")
    call MPI_Allreduce(sum(heat(1:cells)), total_heat, 1, MPI_DOUBLE_PRECISION, MPI_SUM, &
                       MPI_COMM_WORLD, error)
    call takt_end("total_heat")
end function
