! The scenario "imbalanced" of mpi_imbalance.c.
program imbalance
    use, intrinsic :: iso_c_binding, only: c_int
    use mpi
    use takt
    implicit none
    interface
        subroutine work(milliseconds) bind(c)
            import :: c_int
            integer(c_int), value :: milliseconds
        end subroutine
        integer(c_int) function start_barrier() bind(c)
            import :: c_int
        end function
    end interface
    integer :: rank, ranks, step, barrier, error
    integer :: outgoing(16384) = 0, incoming(16384)

    call work(500)
    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
    do step = 1, 5
        call takt_begin("step")
        call takt_begin("sweep")
        call work(merge(70, 10, rank == 2))
        call takt_end("sweep")
        barrier = start_barrier()
        call MPI_Wait(barrier, MPI_STATUS_IGNORE, error)
        call MPI_Sendrecv(outgoing, 25 * (rank + 1), MPI_INTEGER, modulo(rank + 1, ranks), 0, &
                          incoming, size(incoming), MPI_INTEGER, modulo(rank - 1, ranks), 0, &
                          MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
        call work(9)
        call takt_end("step")
    end do
    call MPI_Finalize(error)
    call work(100 * rank)
end program
