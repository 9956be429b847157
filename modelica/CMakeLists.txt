find_path(KLU_INCLUDE_DIR klu.h PATH_SUFFIXES suitesparse REQUIRED)
find_library(KLU_LIBRARY klu REQUIRED)
find_package(SUNDIALS CONFIG REQUIRED)
qdevs_folder(modelica qdevs_core ${KLU_LIBRARY} SUNDIALS::kinsol SUNDIALS::sunlinsolklu)
target_include_directories(qdevs_modelica SYSTEM PRIVATE ${KLU_INCLUDE_DIR})

# Generated code includes no file. It starts with the text of these headers, kept as a list of bytes.
set(prelude "")
foreach(header core/math/path.h core/math/interval.h core/math/series.h core/hybrid/kernel.h
               modelica/native/runtime.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${header})
  file(READ ${PROJECT_SOURCE_DIR}/${header} text)
  string(REGEX REPLACE "#include \"[^\n]*" "" text "${text}")
  string(APPEND prelude "${text}")
endforeach()
string(HEX "${prelude}" prelude)
string(REGEX REPLACE "(..)" "'\\\\x\\1'," prelude "${prelude}")
file(CONFIGURE OUTPUT prelude.inc CONTENT "${prelude}\n" @ONLY)
target_include_directories(qdevs_modelica PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
