# The programs of ./run, which builds the target gpu_checks. They use the real driver and CUPTI.
if(NOT TARGET takt_adapter_cuda OR NOT TAKT_CUPTI_LIBRARY)
  return()
endif()
list(GET TAKT_CUDA_INCLUDES 0 headers)
find_library(TAKT_CUDA_DRIVER NAMES cuda libcuda.so.1
             HINTS ${headers}/../lib64/stubs ${headers}/../lib/stubs)
if(NOT TAKT_CUDA_DRIVER)
  return()
endif()

# A path among the link options stays out of the run path, where the stub would hide the driver.
get_filename_component(folder ${TAKT_CUDA_DRIVER} DIRECTORY)
get_filename_component(driver ${TAKT_CUDA_DRIVER} NAME)
foreach(program questions unmarked workload)
  add_executable(gpu_${program} EXCLUDE_FROM_ALL ${program}.c)
  target_include_directories(gpu_${program} PRIVATE ../programs)
  target_include_directories(gpu_${program} SYSTEM PRIVATE ${TAKT_CUDA_INCLUDES})
  target_link_options(gpu_${program} PRIVATE -L${folder})
  target_link_libraries(gpu_${program} PRIVATE -l:${driver} Threads::Threads)
endforeach()
target_link_libraries(gpu_questions PRIVATE ${TAKT_CUPTI_LIBRARY})
target_link_libraries(gpu_unmarked PRIVATE ${TAKT_CUPTI_LIBRARY} ${CMAKE_DL_LIBS})
target_link_libraries(gpu_workload PRIVATE takt)

add_custom_target(gpu_checks)
add_dependencies(gpu_checks gpu_questions gpu_unmarked gpu_workload takt_command takt_adapter_cuda)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/cupti ${TAKT_CUPTI_LIBRARY})
