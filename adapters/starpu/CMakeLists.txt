# Only StarPU's headers are needed: the adapter finds the library in the process that has one.
find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(STARPU QUIET starpu-1.3)
endif()
if(NOT STARPU_FOUND)
  message(STATUS "takt: StarPU 1.3 (libstarpu-dev) was not found, so there is no StarPU adapter")
  return()
endif()

takt_adapter(starpu hooks.c jobs.c library.c
             ../tasking/graph.c ../tasking/support.c ../tasking/table.c)
target_include_directories(takt_adapter_starpu SYSTEM PRIVATE ${STARPU_INCLUDE_DIRS})
