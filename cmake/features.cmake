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

find_library(IBERTY_LIBRARY libiberty.a)
find_path(IBERTY_INCLUDE demangle.h PATH_SUFFIXES libiberty)
if(NOT IBERTY_LIBRARY OR NOT IBERTY_INCLUDE)
  message(STATUS "takt: libiberty (libiberty-dev) was not found, so Rust's names and the longest "
                 "of C++ will stay mangled")
endif()

find_library(ZSTD_LIBRARY zstd)
find_path(ZSTD_INCLUDE zstd.h)
if(NOT ZSTD_LIBRARY OR NOT ZSTD_INCLUDE)
  message(STATUS "takt: zstd (libzstd-dev) was not found, so traces will stay uncompressed")
endif()

find_library(NANOPB_LIBRARY protobuf-nanopb)
find_path(NANOPB_INCLUDE pb_encode.h PATH_SUFFIXES nanopb)
if(NOT NANOPB_LIBRARY OR NOT NANOPB_INCLUDE)
  message(STATUS
          "takt: nanopb (libnanopb-dev) was not found, so there is no perfetto or pprof export")
endif()

# The static library comes first, so that `takt run` does not have to load it.
find_library(OTF2_LIBRARY NAMES libopen-trace-format2.a open-trace-format2 otf2)
find_path(OTF2_INCLUDE otf2/OTF2_GlobalDefWriter.h)
if(OTF2_INCLUDE)
  file(STRINGS ${OTF2_INCLUDE}/otf2/OTF2_GeneralDefinitions.h OTF2_IS_RECENT
       REGEX "define OTF2_VERSION_MAJOR +[3-9]")
endif()
if(NOT OTF2_LIBRARY OR NOT OTF2_IS_RECENT)
  message(STATUS "takt: OTF2 3 (libopen-trace-format2-dev) was not found, so there is no otf2 export")
endif()

find_package(ZLIB QUIET)
if(NOT ZLIB_FOUND)
  message(STATUS "takt: zlib (zlib1g-dev) was not found, so pprof exports will stay uncompressed")
endif()

# Only its headers, as for libdw.
find_path(PFM_INCLUDE perfmon/pfmlib_perf_event.h)
if(NOT PFM_INCLUDE)
  message(STATUS "takt: libpfm4 (libpfm4-dev) was not found, so there are no hardware counters")
endif()

# Only its headers: the library is loaded when a report first needs a name.
find_path(LIBDW_INCLUDE elfutils/libdwfl.h)
if(NOT LIBDW_INCLUDE)
  message(STATUS "takt: libdw (libdw-dev) was not found, so samples will have offsets and no names")
endif()
