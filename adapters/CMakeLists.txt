# takt_adapter(NAME SOURCE...) builds libtakt-NAME.so, as the target takt_adapter_NAME.
function(takt_adapter name)
  set(target takt_adapter_${name})
  add_library(${target} SHARED ${ARGN})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src
                             ${PROJECT_SOURCE_DIR}/adapters)
  target_link_libraries(${target} PRIVATE takt Threads::Threads ${CMAKE_DL_LIBS})
  # Runtimes keep pointers into an adapter after they have closed it.
  target_link_options(${target} PRIVATE LINKER:-z,nodelete LINKER:--exclude-libs,ALL)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME takt-${name} INSTALL_RPATH "$ORIGIN/.."
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR}/takt)
  install(TARGETS ${target} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/takt)
endfunction()

takt_add_folders()

# takt run preloads these into every process, and most never call them. So their imports are bound
# on first use, which libtakt cannot do, as it runs in signal handlers.
foreach(name mpi openmp starpu)
  if(TARGET takt_adapter_${name})
    target_compile_options(takt_adapter_${name} PRIVATE -fplt)
  endif()
endforeach()

# Each preloaded object costs a short process several percent, so takt run takes the three as one
# where it can. That answers to the MPI adapter's name, for the programs that link that one.
set(tasking /tasking/[^/]*$)
takt_adapter(openmp-mpi $<TARGET_OBJECTS:takt_adapter_mpi> $<TARGET_OBJECTS:takt_adapter_openmp>)
if(TARGET takt_adapter_starpu)
  target_sources(takt_adapter_openmp-mpi PRIVATE
                 $<FILTER:$<TARGET_OBJECTS:takt_adapter_starpu>,EXCLUDE,${tasking}>)
endif()
target_link_libraries(takt_adapter_openmp-mpi PRIVATE takt_base)
target_link_options(takt_adapter_openmp-mpi PRIVATE LINKER:-soname,libtakt-mpi.so)
set_target_properties(takt_adapter_openmp-mpi PROPERTIES NO_SONAME ON LINKER_LANGUAGE C)
if(TAKT_LINKER_TAKES_LAYOUT AND NOT TAKT_SANITIZE)
  set(layout ${CMAKE_CURRENT_SOURCE_DIR}/startup.ld)
  target_link_options(takt_adapter_openmp-mpi PRIVATE LINKER:-T,${layout})
  set_property(TARGET takt_adapter_openmp-mpi APPEND PROPERTY LINK_DEPENDS ${layout})
endif()
