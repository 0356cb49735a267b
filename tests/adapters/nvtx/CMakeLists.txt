# Programs that are annotated with NVTX and know nothing of takt.
if(NOT TARGET takt_adapter_nvtx)
  return()
endif()
include_directories(../../programs)
include_directories(SYSTEM ${TAKT_NVTX_INCLUDES})
link_libraries(Threads::Threads ${CMAKE_DL_LIBS})
set(CMAKE_C_VISIBILITY_PRESET default)

add_executable(nvtx_ranges ranges.c)
set_target_properties(nvtx_ranges PROPERTIES ENABLE_EXPORTS ON)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/includes ${TAKT_NVTX_INCLUDES})
