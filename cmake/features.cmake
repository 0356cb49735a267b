# Optional dependencies. Each that is missing turns off one feature, and the build says which.
include(CheckCSourceCompiles)
include(CMakePushCheckState)

find_package(Threads REQUIRED)

cmake_push_check_state(RESET)
set(CMAKE_REQUIRED_LIBRARIES -l:libsupc++.a)
set(CMAKE_REQUIRED_QUIET ON)
check_c_source_compiles("
  int __gcclibcxx_demangle_callback(const char *, void *, void *);
  int main(void) { return __gcclibcxx_demangle_callback(\"\", 0, 0); }" TAKT_HAVE_DEMANGLER)
cmake_pop_check_state()
if(NOT TAKT_HAVE_DEMANGLER)
  message(STATUS "takt: libsupc++.a (part of g++) was not found, so C++ names will stay mangled")
endif()
