# omp-tools.h comes with LLVM's runtime, among clang's own headers. Neither runtime is linked.
file(GLOB clang_folders /usr/lib/llvm-*/lib/clang/*/include /usr/lib*/clang/*/include)
find_path(OMPT_INCLUDE omp-tools.h HINTS ${clang_folders})

takt_adapter(openmp family.c frame.c gomp.c gomp_task.c longest.c provider.c site.c task.c
             ../tasking/graph.c ../tasking/support.c ../tasking/table.c)
# A tail call keeps the program's own address for an OMPT tool of the user's.
target_compile_options(takt_adapter_openmp PRIVATE -foptimize-sibling-calls)
if(OMPT_INCLUDE)
  target_sources(takt_adapter_openmp PRIVATE ompt.c)
  # By its path: the rest of that folder would hide the compiler's own headers.
  target_compile_definitions(takt_adapter_openmp PRIVATE OMPT_HEADER="${OMPT_INCLUDE}/omp-tools.h")
else()
  message(STATUS "takt: omp-tools.h (libomp-dev) was not found, so OpenMP is seen only in libgomp")
endif()
