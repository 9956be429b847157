# The Python package, in python/ of the build. It suits any version of Python, since cffi calls the
# library as it is, by declarations that are generated from the public headers.
find_program(QDEVS_PYTHON python3 HINTS /usr/bin)
execute_process(COMMAND ${QDEVS_PYTHON} -E -c "import cffi" RESULT_VARIABLE failed ERROR_QUIET)
if(failed)
  message(WARNING "The Python package is left out: it needs a python3 with cffi, see QDEVS_PYTHON")
  return()
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/qdevs)
file(GLOB modules CONFIGURE_DEPENDS qdevs/*.py qdevs/py.typed)
file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/qdevs/*.h)
add_custom_command(
  OUTPUT qdevs/_declarations.py DEPENDS declare.py ${headers} ${modules} VERBATIM
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${package}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${package}
  COMMAND ${CMAKE_COMMAND} -E copy ${modules} ${package}
  COMMAND ${CMAKE_COMMAND} -E create_symlink ../../$<TARGET_FILE_NAME:qdevs> ${package}/libqdevs.so
  COMMAND ${CMAKE_COMMAND} -E create_symlink ../../include ${package}/include
  COMMAND ${QDEVS_PYTHON} -E ${CMAKE_CURRENT_SOURCE_DIR}/declare.py ${CMAKE_C_COMPILER}
          ${PROJECT_SOURCE_DIR}/include ${PROJECT_VERSION} ${package}/_declarations.py)
add_custom_target(qdevs-python ALL DEPENDS qdevs/_declarations.py)
add_dependencies(qdevs-python qdevs)

add_custom_target(wheel VERBATIM COMMAND ${QDEVS_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/backend.py
                                         ${package} ${PROJECT_BINARY_DIR})
add_dependencies(wheel qdevs-python)

# Once installed, its two links lead to the library and the headers of the same prefix.
set(QDEVS_INSTALL_PYTHONDIR lib/python3/dist-packages CACHE STRING
    "Where the Python package is installed, under the prefix")
set(installed ${QDEVS_INSTALL_PYTHONDIR}/qdevs)
file(RELATIVE_PATH library ${CMAKE_INSTALL_PREFIX}/${installed}
     ${CMAKE_INSTALL_FULL_LIBDIR}/libqdevs.so)
file(RELATIVE_PATH includes ${CMAKE_INSTALL_PREFIX}/${installed} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(links ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/links)
file(MAKE_DIRECTORY ${links})
file(CREATE_LINK ${library} ${links}/libqdevs.so SYMBOLIC)
file(CREATE_LINK ${includes} ${links}/include SYMBOLIC)
install(FILES ${modules} ${package}/_declarations.py DESTINATION ${installed})
install(DIRECTORY ${links}/ DESTINATION ${installed})
