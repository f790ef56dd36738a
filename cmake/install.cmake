# What `cmake --install` gives. Every path in it is relative, so the installed tree can be moved. The component `runtime`
# is the part that the Python wheel holds too.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS isobit COMPONENT runtime)
# The library finds the packages from its own place, so their folder is fixed.
install(DIRECTORY packages DESTINATION share/isobit COMPONENT runtime)
install(TARGETS library EXPORT isobit LIBRARY COMPONENT runtime NAMELINK_COMPONENT development
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES include/isobit.h TYPE INCLUDE COMPONENT development)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/isobit)
set_target_properties(library PROPERTIES EXPORT_NAME isobit)
write_basic_package_version_file(isobit-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT isobit NAMESPACE isobit:: FILE isobit-config.cmake DESTINATION ${config_folder} COMPONENT development)
install(FILES ${PROJECT_BINARY_DIR}/isobit-config-version.cmake DESTINATION ${config_folder} COMPONENT development)

file(RELATIVE_PATH includes_from_libraries ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/isobit.pc.in isobit.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/isobit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)
