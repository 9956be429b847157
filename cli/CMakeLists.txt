pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(qdevs-cli ${sources})
set_target_properties(qdevs-cli PROPERTIES OUTPUT_NAME qdevs)
target_link_libraries(qdevs-cli PRIVATE qdevs PkgConfig::jansson Threads::Threads m)
qdevs_compile_options(qdevs-cli)

option(QDEVS_MPI "Let runs and sweeps go across MPI ranks, if MPI is found" ON)
if(QDEVS_MPI)
  find_package(MPI COMPONENTS C)
endif()
if(QDEVS_MPI AND MPI_C_FOUND)
  target_link_libraries(qdevs-cli PRIVATE MPI::MPI_C)
  target_compile_definitions(qdevs-cli PRIVATE QD_MPI)
endif()

# The command finds the library, and the headers that models in C include, relative to itself. A
# link in the build tree gives the headers the place that they have once installed.
file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(qdevs-cli PROPERTIES INSTALL_RPATH $ORIGIN/${libraries})
target_compile_definitions(qdevs-cli PRIVATE QD_HEADERS_FROM_PROGRAM="../include")
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include SYMBOLIC)
