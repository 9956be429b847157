cmake_minimum_required(VERSION 3.21)
project(qdevs VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Hybrid simulation with quantized states under Parallel DEVS")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
option(QDEVS_TESTS "Build the tests" OFF)
option(QDEVS_STRICT "Make strict type warnings errors" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
include(cmake/Folders.cmake)

add_library(qdevs STATIC)
target_include_directories(qdevs PUBLIC include)

add_subdirectory(core)
add_subdirectory(qss)
add_subdirectory(solvers)
add_subdirectory(models)
add_subdirectory(io)
add_subdirectory(modelica)
add_subdirectory(cli)
add_subdirectory(bench)
if(QDEVS_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
