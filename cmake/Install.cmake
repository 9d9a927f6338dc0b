include(CMakePackageConfigHelpers)

if(TARGET pullarm-cli)
  install(TARGETS pullarm-cli)
endif()
install(DIRECTORY include/pullarm TYPE INCLUDE PATTERN private.h EXCLUDE)

file(RELATIVE_PATH pc_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
foreach(library IN LISTS libraries)
  install(TARGETS ${library} ${library}-static EXPORT pullarm)
  set(pc_requires "")
  if(library STREQUAL pullarm)
    list(JOIN outer_modules " " pc_requires)
  endif()
  configure_file(cmake/pullarm.pc.in ${library}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${library}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/pullarm)
configure_file(cmake/pullarm-config.cmake.in pullarm-config.cmake @ONLY)
write_basic_package_version_file(pullarm-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT pullarm NAMESPACE pullarm:: FILE pullarm-targets.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/pullarm-config.cmake
              ${PROJECT_BINARY_DIR}/pullarm-config-version.cmake DESTINATION ${package_folder})
