# Finds Open MPI and MPICH, side by side. Each is known by its mpi.h, not by its wrapper's name.
#
# TAKT_MPIS                  the kinds that were found: openmpi, mpich, both or neither
# TAKT_MPI_<kind>_INCLUDE    the folder of a kind's headers
#
# takt links no MPI, so only the headers are needed.
include_guard(GLOBAL)

set(TAKT_MPICC "" CACHE STRING "MPI compiler wrappers to build adapters for, before those on PATH")

function(takt_probe_mpi wrapper)
  execute_process(COMMAND ${wrapper} -E ${CMAKE_CURRENT_BINARY_DIR}/mpi_probe.c
                  OUTPUT_VARIABLE text RESULT_VARIABLE failed ERROR_QUIET)
  if(failed OR NOT text MATCHES "takt_mpi_is_([a-z]+)")
    return()
  endif()
  set(kind ${CMAKE_MATCH_1})
  if(NOT kind IN_LIST found AND text MATCHES "\"([^\"\n]*)/mpi\\.h\"")
    set(TAKT_MPI_${kind}_INCLUDE ${CMAKE_MATCH_1} CACHE INTERNAL "")
    set(found ${found} ${kind} PARENT_SCOPE)
  endif()
endfunction()

function(takt_find_mpis)
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/mpi_probe.c "#include <mpi.h>
#if MPI_VERSION < 3
#elif defined(OPEN_MPI)
takt_mpi_is_openmpi
#elif defined(MPICH_VERSION)
takt_mpi_is_mpich
#endif
")
  set(found)
  set(wrappers ${TAKT_MPICC} ${MPI_C_COMPILER})
  if(NOT CMAKE_CROSSCOMPILING)
    list(APPEND wrappers mpicc mpicc.openmpi mpicc.mpich)
  endif()
  foreach(wrapper IN LISTS wrappers)
    takt_probe_mpi(${wrapper})
  endforeach()
  if(NOT openmpi IN_LIST found)
    message(STATUS
            "takt: Open MPI (libopenmpi-dev) was not found, so its calls will not be recorded")
  endif()
  if(NOT mpich IN_LIST found)
    message(STATUS "takt: MPICH (libmpich-dev) was not found, so its calls will not be recorded")
  endif()
  set(TAKT_MPIS "${found}" CACHE INTERNAL "")
endfunction()

takt_find_mpis()
