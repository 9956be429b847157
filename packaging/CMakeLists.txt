# What cmake --install and cpack give. An installed tree may be moved as a whole.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/qdevs)
install(TARGETS qdevs-cli)
install(TARGETS qdevs qdevs_static EXPORT qdevs INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ../include/qdevs TYPE INCLUDE)
install(DIRECTORY ../examples/ ../models/examples/
        DESTINATION ${CMAKE_INSTALL_DATADIR}/qdevs/examples)
install(DIRECTORY ../docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES ../README.md ../CHANGELOG.md TYPE DOC)
install(FILES completion.bash RENAME qdevs
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

install(EXPORT qdevs NAMESPACE qdevs:: FILE qdevsConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(qdevsConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/qdevsConfigVersion.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH headers_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
get_target_property(static_flags qdevs_static INTERFACE_LINK_LIBRARIES)
list(FILTER static_flags EXCLUDE REGEX "^::@")
list(TRANSFORM static_flags PREPEND -l REGEX "^[^-/]")
list(JOIN static_flags " " static_flags)
configure_file(qdevs.pc.in qdevs.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/qdevs.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

add_custom_command(
  OUTPUT qdevs.1 DEPENDS qdevs-cli qdevs.1.in Manual.cmake VERBATIM
  COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:qdevs-cli> -DVERSION=${PROJECT_VERSION}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/Manual.cmake)
add_custom_target(qdevs-manual ALL DEPENDS qdevs.1)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/qdevs.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The qdevs project")
set(CPACK_PACKAGE_DESCRIPTION
    "Simulates differential equations with events, written in Modelica or C, together with
discrete-event models. It holds the command, the libraries, their headers, the
Python package and examples.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
# Models are compiled when they are run, and gnuplot draws the plots.
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "gcc | c-compiler, libc6-dev, gnuplot-nox | gnuplot-qt | gnuplot-x11, fonts-dejavu-core")
# LAPACK and Matio are loaded only for a model that needs them. Models start sooner with tcc.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "liblapack3, libmatio11, tcc")
string(APPEND CPACK_DEBIAN_PACKAGE_RECOMMENDS ", python3-cffi, python3-xarray") # for Python
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "bash-completion, git, libcsv-dev, libgsl-dev, libhdf5-dev, liblz4-dev, libsuitesparse-dev, \
libscotch-dev, libsundials-dev, libunistring-dev, libexpat1-dev, libzip-dev")
include(CPack)
