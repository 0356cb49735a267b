! The same calls through one of Fortran's bindings, on two ranks. BINDING is 1, 2 or 3.
subroutine exchange() bind(c)
#if BINDING == 1
  implicit none
  include 'mpif.h'
#elif BINDING == 2
  use mpi
  implicit none
#else
  use mpi_f08
  implicit none
#endif
#if BINDING == 3
#define HANDLE(kind) type(kind)
#define AND_ERROR
#else
#define HANDLE(kind) integer
#define AND_ERROR , error
#endif
  HANDLE(MPI_Request) :: requests(2)
  HANDLE(MPI_Comm) :: reversed
  HANDLE(MPI_File) :: file
  integer :: rank, error, first
  integer, asynchronous :: sent(8), got(8)
  logical :: ready

  call MPI_Initialized(ready, error)
  if (.not. ready) call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank AND_ERROR)
  call MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, reversed AND_ERROR)
  sent = rank + 1
  call MPI_Irecv(got, 8, MPI_INTEGER, MPI_ANY_SOURCE, 1, reversed, requests(1) AND_ERROR)
  call MPI_Isend(sent, 3, MPI_INTEGER, rank, 1, reversed, requests(2) AND_ERROR)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE AND_ERROR)
  if (got(3) /= 2 - rank) error stop 'wrong message'
  call MPI_Irecv(got, 8, MPI_INTEGER, rank, 2, reversed, requests(1) AND_ERROR)
  call MPI_Send(sent, 5, MPI_INTEGER, rank, 2, reversed AND_ERROR)
  call MPI_Waitany(2, requests, first, MPI_STATUS_IGNORE AND_ERROR)
  call MPI_Send(sent, 5, MPI_INTEGER, MPI_PROC_NULL, 2, reversed AND_ERROR)
  got = rank
  call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, got, 2, MPI_INTEGER, &
                     MPI_COMM_WORLD AND_ERROR)
  if (got(1) /= 0 .or. got(4) /= 1) error stop 'wrong gather'
  call MPI_File_open(reversed, 'written', MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, &
                     file AND_ERROR)
  call MPI_File_write_all(file, sent, 4, MPI_INTEGER, MPI_STATUS_IGNORE AND_ERROR)
  call MPI_File_close(file AND_ERROR)
  call MPI_Comm_free(reversed AND_ERROR)
  if (.not. ready) call MPI_Finalize(error)
end subroutine

#ifndef LIBRARY
program bindings
  interface
    subroutine exchange() bind(c)
    end subroutine
  end interface
  call exchange()
end program
#endif
