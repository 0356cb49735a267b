# libtakt-mpi.so has the entry points and knows no MPI. It loads libtakt-mpi-KIND.so, which has the
# wrappers for one MPI's binary interface, once the program calls that MPI.
include(calls.cmake)
takt_read_calls(${CMAKE_CURRENT_SOURCE_DIR}/calls.txt ${CMAKE_CURRENT_BINARY_DIR})
include_directories(${CMAKE_CURRENT_BINARY_DIR})
if(NOT TAKT_SANITIZE)
  add_link_options(LINKER:-z,defs)
endif()

file(GLOB front_sources CONFIGURE_DEPENDS front/*.c)
# takt_base's copy would have its imports bound at the start of every process.
takt_adapter(mpi ${front_sources} ${PROJECT_SOURCE_DIR}/src/base/elf/imports.c)

file(GLOB back_sources CONFIGURE_DEPENDS back/*.c)
# Hundreds of thin functions, which would otherwise take longer to compile than the rest of takt.
set_source_files_properties(back/wrappers.c PROPERTIES COMPILE_OPTIONS "-O1;-g1;-fno-sanitize=all")
set(kinds ${TAKT_MPIS} abi)
set(TAKT_MPI_abi_INCLUDE ${CMAKE_CURRENT_SOURCE_DIR}/abi)
if(TAKT_SANITIZE MATCHES thread)
  message(STATUS "takt: MPI is not built for ThreadSanitizer, so its calls will not be recorded")
  set(kinds)
endif()
foreach(kind IN LISTS kinds)
  takt_adapter(mpi-${kind} ${back_sources})
  set(target takt_adapter_mpi-${kind})
  target_include_directories(${target} SYSTEM PRIVATE ${TAKT_MPI_${kind}_INCLUDE})
  target_link_libraries(${target} PRIVATE takt_base)
  # An error handler may throw through a wrapper, which must still end its region.
  target_compile_options(${target} PRIVATE -fexceptions $<$<CONFIG:Release>:-O2>)
endforeach()

configure_file(takt-mpi.pc.in takt-mpi.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/takt-mpi.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
