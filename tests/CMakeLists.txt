pkg_check_modules(criterion REQUIRED IMPORTED_TARGET criterion)

# No test may see the Modelica libraries of whoever runs it. A page of the manual has a home of its
# own, to which it may add some.
set(no_libraries MODELICAPATH= OPENMODELICALIBRARY=)

# Compiling their models is most of the tests' time, and the code is the same for every build. Each
# program has a cache of its own, since together they would overflow one.
set(QDEVS_TEST_CACHES ${PROJECT_BINARY_DIR}/caches CACHE PATH "Where the tests keep compiled models")
file(MAKE_DIRECTORY ${QDEVS_TEST_CACHES})
set(environment XDG_CACHE_HOME=${QDEVS_TEST_CACHES}/others ${no_libraries})

# One program a folder, which may look into that folder's own headers.
foreach(folder core qss solvers models io modelica fmi cli)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*_test.c)
  file(GLOB support CONFIGURE_DEPENDS ${folder}/support/*.c support/*.c)
  if(NOT sources)
    continue()
  endif()
  add_executable(test-${folder} ${sources} ${support})
  target_compile_options(test-${folder} PRIVATE -Wall -Wextra)
  target_compile_definitions(test-${folder} PRIVATE _GNU_SOURCE
                             QD_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                             QD_PROGRAM_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
  target_include_directories(test-${folder} PRIVATE . ${PROJECT_SOURCE_DIR}/core ${PROJECT_SOURCE_DIR}/qss
                             ${PROJECT_SOURCE_DIR}/run
                             $<TARGET_PROPERTY:qdevs_io,INTERFACE_INCLUDE_DIRECTORIES>
                             ${PROJECT_SOURCE_DIR}/${folder})
  target_link_libraries(test-${folder} PRIVATE qdevs_internal PkgConfig::criterion m)
  foreach(call malloc calloc realloc reallocarray aligned_alloc strdup pwrite ftruncate rename)
    target_link_options(test-${folder} PRIVATE LINKER:--wrap=${call}) # for support/faults.c
  endforeach()
  add_test(NAME ${folder} COMMAND test-${folder})
  # Criterion passes a test whose process reports a leak as it exits.
  set_tests_properties(${folder} PROPERTIES
                       ENVIRONMENT "XDG_CACHE_HOME=${QDEVS_TEST_CACHES}/${folder};${no_libraries}"
                       FAIL_REGULAR_EXPRESSION "ERROR: [A-Za-z]+Sanitizer;runtime error:")
endforeach()

target_include_directories(test-modelica SYSTEM PRIVATE ${KLU_INCLUDE_DIR})

# An FMU of our own, in both versions.
foreach(version 2 3)
  add_library(toy${version} MODULE fmi/toy/toy.c)
  target_compile_definitions(toy${version} PRIVATE VERSION=${version})
  target_include_directories(toy${version} PRIVATE ${PROJECT_SOURCE_DIR}/fmi)
  target_link_libraries(toy${version} PRIVATE m)
  add_dependencies(test-fmi toy${version})
  target_compile_definitions(test-fmi PRIVATE QD_TOY${version}="$<TARGET_FILE:toy${version}>")
endforeach()
target_include_directories(test-fmi PRIVATE ${PROJECT_SOURCE_DIR}/fmi)
target_link_libraries(test-fmi PRIVATE PkgConfig::libzip)

# The reference for the random models drives CVODE itself.
find_package(SUNDIALS CONFIG REQUIRED)
target_link_libraries(test-solvers PRIVATE SUNDIALS::cvode)

if(CMAKE_C_FLAGS MATCHES "fuzzer-no-link")
  add_subdirectory(fuzz)
endif()

# The command's tests read its files as users do, with the Python that has Debian's h5py.
find_program(QDEVS_PYTHON python3 HINTS /usr/bin REQUIRED)
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)
add_dependencies(test-cli qdevs-cli)
target_link_libraries(test-cli PRIVATE PkgConfig::jansson)
target_compile_definitions(test-cli PRIVATE QD_PYTHON="${QDEVS_PYTHON}")
if(QDEVS_MPI AND MPIEXEC_EXECUTABLE)
  target_compile_definitions(test-cli PRIVATE QD_MPIEXEC="${MPIEXEC_EXECUTABLE}")
endif()

# The examples go into the library's tests, each with a name of its own for qd_build().
file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/models/examples/*.c)
target_sources(test-models PRIVATE ${examples})
foreach(example IN LISTS examples)
  get_filename_component(name ${example} NAME_WE)
  set_source_files_properties(${example} PROPERTIES COMPILE_DEFINITIONS qd_build=build_${name})
endforeach()

# A test for each page of the manual.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
if(CMAKE_C_FLAGS MATCHES -fsanitize)
  list(FILTER pages EXCLUDE REGEX "(install|python|README).md$")
endif()
separate_arguments(flags UNIX_COMMAND "${CMAKE_C_FLAGS}")
foreach(page IN LISTS pages)
  get_filename_component(name ${page} NAME)
  add_test(NAME ${name} COMMAND ${QDEVS_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/docs/run_page.py ${page}
                                ${PROJECT_BINARY_DIR} ${CMAKE_C_COMPILER} ${flags})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment};XDG_DATA_HOME=")
endforeach()

# Programs that are built without a sanitizer cannot use a library that has one.
if(NOT CMAKE_C_FLAGS MATCHES -fsanitize)
  add_test(NAME python COMMAND ${QDEVS_PYTHON} -B -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/python)
  set_tests_properties(python PROPERTIES ENVIRONMENT "${environment};XDG_DATA_HOME=/dev/null;\
PYTHONPATH=${PROJECT_BINARY_DIR}/python;PATH=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}:$ENV{PATH}")
  add_test(NAME packaging COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/packaging/install.sh
                                  ${PROJECT_BINARY_DIR})
  set_tests_properties(packaging PROPERTIES ENVIRONMENT "${environment};XDG_DATA_HOME=/dev/null")
endif()

# Criterion does not start under ThreadSanitizer, so the tests of the kernel's threads stand alone.
add_executable(test-threads threads/main.c core/support/random_models.c)
target_compile_definitions(test-threads PRIVATE _GNU_SOURCE)
target_include_directories(test-threads PRIVATE . ${PROJECT_SOURCE_DIR}/core)
target_link_libraries(test-threads PRIVATE qdevs_internal Threads::Threads m)
add_test(NAME threads COMMAND test-threads)
