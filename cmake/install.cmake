# Everything that is installed finds the rest by relative paths, so a prefix can be moved.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/takt)
install(TARGETS takt EXPORT takt LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
add_executable(takt::command ALIAS takt_command)
set_target_properties(takt_command PROPERTIES EXPORT_NAME command)
install(TARGETS takt_command EXPORT takt RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
install(DIRECTORY include/takt DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT takt NAMESPACE takt:: FILE taktConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(taktConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/taktConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" pc_to_prefix ${pc_to_prefix})
configure_file(cmake/takt.pc.in takt.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/takt.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
if(TARGET takt_fortran)
  configure_file(bindings/fortran/takt-fortran.pc.in takt-fortran.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/takt-fortran.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()

# A project that has taken takt in has manuals and packages of its own.
if(NOT CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  return()
endif()

set(data ${CMAKE_INSTALL_DATADIR})
install(FILES packaging/completion.bash DESTINATION ${data}/bash-completion/completions RENAME takt)
install(FILES packaging/completion.zsh DESTINATION ${data}/zsh/site-functions RENAME _takt)
file(RELATIVE_PATH module_to_prefix ${CMAKE_INSTALL_FULL_DATADIR}/modulefiles/takt
     ${CMAKE_INSTALL_PREFIX})
configure_file(packaging/modulefile.in modulefile @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/modulefile DESTINATION ${data}/modulefiles/takt
        RENAME ${PROJECT_VERSION})

install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
if(TAKT_SANITIZE OR (CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR))
  message(STATUS "takt: the build cannot count on running the command, so there are no man pages")
else()
  set(pages ${PROJECT_BINARY_DIR}/man1)
  set(command ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:takt_command>)
  add_custom_command(OUTPUT ${pages}/takt.1 VERBATIM COMMENT "Writing the man pages"
    COMMAND ${CMAKE_COMMAND} "-DTAKT=${command}" -DFOLDER=${pages} -DVERSION=${PROJECT_VERSION}
            -DDOCDIR=${CMAKE_INSTALL_DOCDIR} -P ${PROJECT_SOURCE_DIR}/cmake/manual.cmake
    DEPENDS takt_command cmake/manual.cmake cmake/takt.1.in)
  add_custom_target(takt_manual ALL DEPENDS ${pages}/takt.1)
  install(DIRECTORY ${pages} DESTINATION ${CMAKE_INSTALL_MANDIR})
endif()

set(CPACK_GENERATOR TGZ)
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
else()
  message(STATUS "takt: dpkg-shlibdeps (dpkg-dev) was not found, so cpack will make no .deb")
endif()
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME takt-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "takt maintainers" CACHE STRING "The maintainer that packages name")
set(CPACK_PACKAGE_DESCRIPTION "A call tree with times, counters and samples, from one library and
one command.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libdw1, libpfm4") # Loaded on demand.
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "/[.]git/" "^${PROJECT_SOURCE_DIR}/build/" "^${PROJECT_BINARY_DIR}/")
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
