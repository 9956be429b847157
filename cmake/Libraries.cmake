# The three libraries that the folders' objects go into.

# qdevs::qdevs, the shared one. Before 1.0 each minor version may change the interface.
add_library(qdevs SHARED)
add_library(qdevs::qdevs ALIAS qdevs)
set_target_properties(qdevs PROPERTIES VERSION ${PROJECT_VERSION} INSTALL_RPATH_USE_LINK_PATH ON
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_link_options(qdevs PRIVATE LINKER:-Bsymbolic-functions LINKER:--exclude-libs,ALL)

# For tests and benchmarks: a static one in which internal names can be reached.
add_library(qdevs_internal STATIC)

# qdevs::static. Its objects are joined into one, so that internal names can be made local.
set(joined ${PROJECT_BINARY_DIR}/qdevs.o)
add_custom_command(
  OUTPUT ${joined} DEPENDS qdevs_internal VERBATIM
  COMMAND ${CMAKE_LINKER} -r --whole-archive $<TARGET_FILE:qdevs_internal> -o ${joined}
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${joined})
add_library(qdevs_static STATIC ${joined})
add_library(qdevs::static ALIAS qdevs_static)
set_target_properties(qdevs_static PROPERTIES OUTPUT_NAME qdevs EXPORT_NAME static
                                              LINKER_LANGUAGE C)

foreach(library qdevs qdevs_internal qdevs_static)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endforeach()

# Passes dependencies on to the static library as files and flags, so that its users need not find
# the packages again.
function(qdevs_link_static)
  foreach(dependency IN LISTS ARGN)
    string(REGEX REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1" dependency "${dependency}")
    if(NOT TARGET ${dependency})
      target_link_libraries(qdevs_static INTERFACE ${dependency})
    elseif(NOT dependency MATCHES "^qdevs_")
      get_target_property(type ${dependency} TYPE)
      if(NOT type STREQUAL INTERFACE_LIBRARY)
        get_target_property(file ${dependency} LOCATION)
        target_link_libraries(qdevs_static INTERFACE ${file})
      endif()
      get_property(further TARGET ${dependency} PROPERTY INTERFACE_LINK_LIBRARIES)
      qdevs_link_static(${further})
    endif()
  endforeach()
endfunction()

# Adds a folder's objects to the libraries. The other arguments are what it depends on.
function(qdevs_link_folder folder)
  target_link_libraries(qdevs PRIVATE ${folder})
  target_link_libraries(qdevs_internal PRIVATE ${folder})
  qdevs_link_static(${ARGN})
endfunction()
