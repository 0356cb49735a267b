# One static library for each layer, linked as the includes point.
function(takt_layer name)
  cmake_parse_arguments(layer "" "" FOLDERS ${ARGN})
  if(NOT layer_FOLDERS)
    set(layer_FOLDERS ${name})
  endif()
  list(TRANSFORM layer_FOLDERS APPEND /*.c)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer_FOLDERS})
  add_library(takt_${name} STATIC ${sources})
  target_include_directories(takt_${name} PUBLIC . ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(takt_${name} PUBLIC ${layer_UNPARSED_ARGUMENTS})
endfunction()

takt_layer(base Threads::Threads ${CMAKE_DL_LIBS})
takt_layer(store takt_base)
takt_layer(unwind takt_store)
takt_layer(watcher takt_unwind)
takt_layer(reader takt_store FOLDERS reader/output reader/profile reader/symbols reader/table
           reader/report reader/topics reader/render reader/compare reader/live
           reader/scale)
if(LIBDW_INCLUDE)
  target_compile_definitions(takt_reader PRIVATE HAVE_LIBDW)
  target_include_directories(takt_reader SYSTEM PRIVATE ${LIBDW_INCLUDE})
endif()
if(IBERTY_LIBRARY AND IBERTY_INCLUDE)
  target_compile_definitions(takt_reader PRIVATE HAVE_LIBIBERTY)
  target_include_directories(takt_reader SYSTEM PRIVATE ${IBERTY_INCLUDE})
  target_link_libraries(takt_reader PUBLIC ${IBERTY_LIBRARY})
endif()
file(GLOB page_files CONFIGURE_DEPENDS page/*.js page/*.css page/*.html)
add_custom_command(OUTPUT html_page.c
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=html_page.c
          -P ${CMAKE_CURRENT_SOURCE_DIR}/page/embed.cmake
  DEPENDS ${page_files} page/embed.cmake VERBATIM)
target_sources(takt_reader PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/html_page.c)
takt_layer(timeline takt_reader FOLDERS reader/timeline)
if(ZSTD_LIBRARY AND ZSTD_INCLUDE)
  target_compile_definitions(takt_timeline PRIVATE HAVE_ZSTD)
  target_include_directories(takt_timeline SYSTEM PRIVATE ${ZSTD_INCLUDE})
  target_link_libraries(takt_timeline PUBLIC ${ZSTD_LIBRARY})
endif()
if(TAKT_HAVE_DEMANGLER)
  target_compile_definitions(takt_base PRIVATE HAVE_DEMANGLER)
  target_link_libraries(takt_base PUBLIC -l:libsupc++.a)
endif()

takt_layer(export takt_timeline FOLDERS reader/export)
if(NANOPB_LIBRARY AND NANOPB_INCLUDE)
  target_compile_definitions(takt_export PUBLIC HAVE_NANOPB)
  target_include_directories(takt_export SYSTEM PRIVATE ${NANOPB_INCLUDE})
  target_link_libraries(takt_export PUBLIC ${NANOPB_LIBRARY})
else()
  set_source_files_properties(reader/export/protobuf.c reader/export/perfetto.c
                              reader/export/pprof.c
                              PROPERTIES HEADER_FILE_ONLY ON)
endif()
if(OTF2_LIBRARY AND OTF2_IS_RECENT)
  target_compile_definitions(takt_export PUBLIC HAVE_OTF2)
  target_include_directories(takt_export SYSTEM PRIVATE ${OTF2_INCLUDE})
  target_link_libraries(takt_export PUBLIC ${OTF2_LIBRARY})
else()
  file(GLOB otf2_sources reader/export/otf2/*.c)
  set_source_files_properties(${otf2_sources} PROPERTIES HEADER_FILE_ONLY ON)
endif()
if(ZLIB_FOUND)
  target_compile_definitions(takt_export PRIVATE HAVE_ZLIB)
  target_link_libraries(takt_export PUBLIC ZLIB::ZLIB)
endif()

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS recorder/*.c api/*.c)
add_library(takt SHARED ${library_sources})
add_library(takt::takt ALIAS takt)
target_include_directories(takt INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(takt PRIVATE takt_unwind takt_reader)
# The hot path's instruction counts are tuned at -O2.
target_compile_options(takt PRIVATE $<$<CONFIG:Release>:-O2>)
# nodelete: threads and exit handlers refer to the library after a dlclose.
# now: lazy binding is not safe in signal handlers or after vfork.
target_link_options(takt PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/libtakt.map LINKER:--exclude-libs,ALL
  LINKER:-z,nodelete LINKER:-z,now LINKER:-Bsymbolic-functions)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS recorder/libc/calls.c)
file(STRINGS recorder/libc/calls.c wrapped REGEX "^(WRAP[A-Z_]*|DEFINE)\\(")
list(TRANSFORM wrapped REPLACE "^[A-Z_]+\\(([a-z_0-9]+).*" "LINKER:--wrap=\\1")
target_link_options(takt PRIVATE ${wrapped} LINKER:--wrap=syscall)
if(NOT TAKT_SANITIZE)
  target_link_options(takt PRIVATE LINKER:-z,defs)
  # Not every linker can add a script to its own.
  include(CheckCSourceCompiles)
  set(layout ${CMAKE_CURRENT_SOURCE_DIR}/startup.ld)
  set(CMAKE_REQUIRED_LINK_OPTIONS -Wl,-T,${layout})
  check_c_source_compiles("int main(void) { return 0; }" TAKT_LINKER_TAKES_LAYOUT)
  unset(CMAKE_REQUIRED_LINK_OPTIONS)
  if(TAKT_LINKER_TAKES_LAYOUT)
    target_link_options(takt PRIVATE LINKER:-T,${layout})
    set_property(TARGET takt APPEND PROPERTY LINK_DEPENDS ${layout})
  endif()
endif()
set_target_properties(takt PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})

# The command finds the library by its place beside itself, in the build folder as in a prefix.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(GLOB command_sources CONFIGURE_DEPENDS cli/*.c cli/run/*.c cli/doctor/*.c)
add_executable(takt_command ${command_sources})
target_link_libraries(takt_command PRIVATE takt_export takt_watcher)
target_compile_definitions(takt_command PRIVATE BIN_TO_LIB="${bin_to_lib}"
                           LIBRARY_SONAME="$<TARGET_SONAME_FILE_NAME:takt>")
add_dependencies(takt_command takt)
set_target_properties(takt_command PROPERTIES OUTPUT_NAME takt
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
