# The module finds the library three folders up. Under /usr, Debian's Python looks here by itself.
install(DIRECTORY python/takt DESTINATION ${CMAKE_INSTALL_LIBDIR}/python3/dist-packages
        PATTERN __pycache__ EXCLUDE)

# A module file suits only the compiler that wrote it, so others need the source.
set(fortran_sources fortran/takt.f90 fortran/takt_mpi.f90)
install(FILES ${fortran_sources} DESTINATION ${CMAKE_INSTALL_DATADIR}/takt)

# A project that has taken takt in decides for itself whether there is Fortran.
if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT CMAKE_CROSSCOMPILING)
  include(CheckLanguage)
  check_language(Fortran)
endif()
if(NOT CMAKE_Fortran_COMPILER)
  message(STATUS "takt: there is no Fortran compiler, so the module is installed only as source")
  return()
endif()
enable_language(Fortran)

set_directory_properties(PROPERTIES COMPILE_OPTIONS "" COMPILE_DEFINITIONS "") # They are for C.
# Static, so that a begin takes one jump between libraries, and takt needs no Fortran runtime.
add_library(takt_fortran STATIC ${fortran_sources})
add_library(takt::fortran ALIAS takt_fortran)
set(modules ${CMAKE_CURRENT_BINARY_DIR}/modules)
set(installed_modules ${CMAKE_INSTALL_LIBDIR}/fortran/takt)
set_target_properties(takt_fortran PROPERTIES OUTPUT_NAME takt-fortran EXPORT_NAME fortran
                      Fortran_MODULE_DIRECTORY ${modules})
target_include_directories(takt_fortran INTERFACE $<BUILD_INTERFACE:${modules}>
                           $<INSTALL_INTERFACE:${installed_modules}>)
target_link_libraries(takt_fortran PUBLIC takt)
if(CMAKE_Fortran_COMPILER_ID STREQUAL GNU)
  # -frecursive keeps every local variable off static memory, which threads would share.
  target_compile_options(takt_fortran PRIVATE -std=f2008 -Wall -Wextra -frecursive -fno-plt
                         $<$<BOOL:${TAKT_WERROR}>:-Werror>)
endif()
install(TARGETS takt_fortran EXPORT takt ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(FILES ${modules}/takt.mod DESTINATION ${installed_modules})
