find_library(UNISTRING_LIBRARY unistring REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
qdevs_folder(modelica qdevs_callbacks ${CSV_LIBRARY} ${KLU_LIBRARY} ${UNISTRING_LIBRARY})
target_include_directories(qdevs_modelica SYSTEM PRIVATE ${KLU_INCLUDE_DIR})

# Matio is loaded when a model reads a MAT file, by the name of the version whose header this is.
find_library(MATIO_LIBRARY matio REQUIRED)
find_path(MATIO_INCLUDE_DIR matio.h REQUIRED)
get_filename_component(matio_file ${MATIO_LIBRARY} REALPATH)
string(REGEX MATCH "libmatio\\.so(\\.[0-9]+)?" matio_name ${matio_file})
set_source_files_properties(flatten/table_mat.c PROPERTIES INCLUDE_DIRECTORIES ${MATIO_INCLUDE_DIR}
                            COMPILE_DEFINITIONS QD_MATIO="${matio_name}")

# Makes the text of some files a list of bytes, for a source to include as NAME.inc.
function(qdevs_embed name)
  set(bytes "")
  foreach(file ${ARGN})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${file})
    file(READ ${PROJECT_SOURCE_DIR}/${file} text)
    string(REGEX REPLACE "#include \"[^\n]*" "" text "${text}")
    string(APPEND bytes "${text}")
  endforeach()
  string(HEX "${bytes}" bytes)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${bytes}")
  file(CONFIGURE OUTPUT ${name}.inc CONTENT "${bytes}\n" @ONLY)
endfunction()
target_include_directories(qdevs_modelica PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# Generated code includes no file. It starts with the text of these headers.
qdevs_embed(prelude core/math/taylor.h core/math/interval.h core/math/series.h core/system/kernel.h
            modelica/symbolic/operator.h modelica/symbolic/rounding.h modelica/native/prelude.h
            modelica/native/sine.h)
qdevs_embed(quick modelica/native/quick.h)
qdevs_embed(utilities modelica/built_in/ModelicaUtilities.h)
qdevs_embed(support core/system/message.h core/system/message.c
            modelica/built_in/ModelicaUtilities.h modelica/built_in/support.c.in)
qdevs_embed(predefined modelica/built_in/predefined.mo modelica/built_in/streams.mo
            modelica/built_in/tables.mo)
foreach(name Modelica SI math)
  qdevs_embed(${name} modelica/built_in/${name}.mo)
endforeach()
