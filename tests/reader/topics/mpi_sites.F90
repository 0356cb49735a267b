! mpi_sites.c, through the bindings that BINDINGS chooses.
subroutine exchange(rank)
#if BINDINGS == 2008
    use mpi_f08
#elif BINDINGS == 90
    use mpi
#endif
    implicit none
#if BINDINGS == 77
    include "mpif.h"
#endif
    integer, intent(in) :: rank
    integer :: i, error, own(64), all(64)
    own = 0
    do i = 1, 3
        call MPI_Allreduce(own, all, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error) ! first
    end do
    do i = 1, 5
        call MPI_Allreduce(own, all, 4, MPI_INTEGER, MPI_MAX, MPI_COMM_WORLD, error) ! second
    end do
    if (rank == 0) then
        call MPI_Send(own, 10, MPI_INTEGER, 1, 0, MPI_COMM_WORLD, error) ! send
    else
        call MPI_Recv(own, 64, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error) ! receive
    end if
end subroutine

program sites
    use mpi
    implicit none
    integer :: rank, error
    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    call exchange(rank)
    call exchange(rank)
    call MPI_Finalize(error)
end program
