if(NOT TAKT_CUDA_INCLUDES)
  message(STATUS "takt: no CUDA toolkit, so GPU work is not recorded (set TAKT_CUDA_ROOT)")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
takt_adapter(cuda ${sources})
target_include_directories(takt_adapter_cuda SYSTEM PRIVATE ${TAKT_CUDA_INCLUDES})
target_link_libraries(takt_adapter_cuda PRIVATE takt_base)
