# Everything that is installed finds the rest by relative paths, so a prefix can be moved.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/takt)
install(TARGETS takt EXPORT takt LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(TARGETS takt_command RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
install(DIRECTORY include/takt DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT takt NAMESPACE takt:: FILE taktConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(taktConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/taktConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" pc_to_prefix ${pc_to_prefix})
configure_file(cmake/takt.pc.in takt.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/takt.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
