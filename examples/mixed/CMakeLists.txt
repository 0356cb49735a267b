# A project of its own, which uses an installed takt:
#
#   cmake -S examples/mixed -B build/mixed -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build/mixed
#   takt run --heap -- mpirun -np 2 build/mixed/mixed
cmake_minimum_required(VERSION 3.16)
project(mixed CXX Fortran)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED)
find_package(OpenMP REQUIRED Fortran)
find_package(takt REQUIRED)

add_executable(mixed driver.cpp kernels.f90)
target_compile_features(mixed PRIVATE cxx_std_17)
target_link_libraries(mixed PRIVATE takt::takt takt::fortran MPI::MPI_CXX MPI::MPI_Fortran
                      OpenMP::OpenMP_Fortran)
