! The collective calls. Rank r makes r + 1 calls of "work", and the last has a region of its own.
program fortran_ranks
    use, intrinsic :: iso_fortran_env, only: real64
    use mpi
    use takt
    implicit none
    real(real64) :: most
    integer :: rank, ranks, half, request, error, stat, i
    integer, volatile :: letter = 0

    call takt_mpi_print(MPI_COMM_WORLD, stat=stat)
    if (index(takt_error(), "MPI_Init") == 0 .or. stat >= 0) error stop "before MPI_Init"
    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
    call takt_enable(.true.)

    ! This receive would take a message of takt's that came on the program's communicator.
    call MPI_Irecv(letter, 1, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, request, &
                   error)
    call takt_mpi_begin(MPI_COMM_WORLD, "step  ")
    do i = 0, rank
        call takt_begin("work")
        call takt_end("work")
    end do
    call takt_end("step")
    if (rank == ranks - 1) call takt_begin("last")
    if (rank == ranks - 1) call takt_end("last")

    call takt_mpi_metric_value(MPI_COMM_WORLD, "work ", "calls", most)
    if (nint(most) /= ranks*(ranks + 1)/2) error stop "the metric"
    call takt_mpi_print(MPI_COMM_WORLD, options=takt_report_options(format=TAKT_FORMAT_JSON))
    call MPI_Comm_split(MPI_COMM_WORLD, min(rank, 1), rank, half, error)
    if (rank > 0) call takt_mpi_write(half, "rest.json ", &
                                      takt_report_options(format=TAKT_FORMAT_JSON))
    call takt_mpi_write(MPI_COMM_WORLD, "no/such/folder", stat=stat)
    if (stat >= 0) error stop "a failure on rank 0 is one on every rank"
    call takt_mpi_print(MPI_COMM_NULL, stat=stat)
    if (index(takt_error(), "MPI_COMM_NULL") == 0 .or. stat >= 0) error stop "MPI_COMM_NULL"

    call MPI_Send(rank + 7, 1, MPI_INTEGER, rank, 0, MPI_COMM_WORLD, error)
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
    if (letter /= rank + 7) error stop "the program's message"
    call MPI_Finalize(error)
    call takt_mpi_print(MPI_COMM_WORLD, stat=stat)
    if (stat >= 0) error stop "after MPI_Finalize"
end program
