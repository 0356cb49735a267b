cmake_minimum_required(VERSION 3.16)

file(STRINGS include/takt/common.h version_lines REGEX "define TAKT_VERSION_")
string(REGEX REPLACE "[^0-9;]" "" version "${version_lines}")
string(REPLACE ";" "." version "${version}")
project(takt VERSION ${version} LANGUAGES C
        DESCRIPTION "A profiler for scientific and parallel programs")

option(TAKT_WERROR "Treat compiler warnings as errors" OFF)
set(TAKT_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")
if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  option(BUILD_TESTING "Build the tests" ON)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
  endif()
endif()

set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Where libraries go, under the prefix")
include(GNUInstallDirs)
include(cmake/flags.cmake)
include(cmake/features.cmake)
add_subdirectory(src)
include(cmake/install.cmake)

if(BUILD_TESTING AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  enable_testing()
  add_subdirectory(tests)
endif()
