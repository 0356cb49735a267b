# Looks for the CUDA toolkit. Only its headers are needed: the libraries are loaded on demand.
#
#   TAKT_CUDA_INCLUDES  the folders of cuda.h and cupti.h, or false
#   TAKT_NVTX_INCLUDES  the folder that holds nvtx3/, or false
#   TAKT_CUPTI_LIBRARY  the libcupti that goes with those headers, or false
#
# FindCUDAToolkit will not do: it needs nvcc, which a folder of headers lacks.
set(TAKT_CUDA_ROOT "" CACHE PATH "The CUDA toolkit, or a folder with its headers; empty to search")

function(takt_find_cuda)
  if(TAKT_CUDA_ROOT)
    set(roots ${TAKT_CUDA_ROOT})
  else()
    find_program(TAKT_NVCC nvcc)
    set(beside_nvcc "")
    if(TAKT_NVCC)
      get_filename_component(beside_nvcc ${TAKT_NVCC} REALPATH)
      get_filename_component(beside_nvcc ${beside_nvcc}/../.. ABSOLUTE)
    endif()
    set(roots ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH} ${beside_nvcc} /usr/local/cuda
              /opt/cuda $ENV{CONDA_PREFIX} /usr)
  endif()

  set(includes FALSE)
  set(nvtx FALSE)
  set(library FALSE)
  foreach(root ${roots})
    set(target ${root}/targets/${CMAKE_SYSTEM_PROCESSOR}-linux)
    set(places ${root} ${target} ${root}/targets/sbsa-linux ${root}/extras/CUPTI)
    set(driver "")
    set(cupti "")
    set(libraries "")
    foreach(place ${places})
      if(NOT driver AND EXISTS ${place}/include/cuda.h)
        set(driver ${place}/include)
      endif()
      if(NOT cupti AND EXISTS ${place}/include/cupti_pcsampling.h)
        set(cupti ${place}/include)
      endif()
      if(NOT nvtx AND EXISTS ${place}/include/nvtx3/nvToolsExt.h)
        set(nvtx ${place}/include)
      endif()
      file(GLOB found ${place}/lib64/libcupti.so.* ${place}/lib/libcupti.so.*
                      ${place}/lib/${CMAKE_LIBRARY_ARCHITECTURE}/libcupti.so.*)
      list(APPEND libraries ${found})
    endforeach()
    if(driver AND cupti)
      set(includes ${driver} ${cupti})
      list(REMOVE_DUPLICATES includes)
      if(libraries)
        list(GET libraries 0 library)
      endif()
      break()
    endif()
  endforeach()
  set(TAKT_CUDA_INCLUDES ${includes} PARENT_SCOPE)
  set(TAKT_NVTX_INCLUDES ${nvtx} PARENT_SCOPE)
  set(TAKT_CUPTI_LIBRARY ${library} PARENT_SCOPE)
endfunction()

takt_find_cuda()

# Run with cmake -P, the exit status tells whether there is a toolkit.
if(CMAKE_SCRIPT_MODE_FILE AND NOT TAKT_CUDA_INCLUDES)
  message(FATAL_ERROR "No CUDA toolkit was found")
endif()
