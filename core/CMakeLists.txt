# Each folder here is included by its name, as in "base/arena.h". A link in the build tree shows it
# to those that may use it, without showing its siblings.
function(qdevs_core_folder name)
  set(root ${PROJECT_BINARY_DIR}/headers/${name})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${name} ${root}/${name} SYMBOLIC)
  qdevs_target(${name} ${CMAKE_CURRENT_SOURCE_DIR}/${name} ${root} ${ARGN})
  target_compile_options(qdevs_${name} PRIVATE -fno-tree-slp-vectorize)
endfunction()

pkg_check_modules(lz4 REQUIRED IMPORTED_TARGET GLOBAL liblz4)

find_library(SCOTCH_LIBRARY scotch REQUIRED)
find_library(SCOTCHERR_LIBRARY scotcherr REQUIRED)
find_path(SCOTCH_INCLUDE_DIR scotch.h PATH_SUFFIXES scotch REQUIRED)

qdevs_core_folder(math m)
qdevs_core_folder(base qdevs_math PkgConfig::lz4 ${SCOTCH_LIBRARY} ${SCOTCHERR_LIBRARY}
                  Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(qdevs_base SYSTEM PRIVATE ${SCOTCH_INCLUDE_DIR})
qdevs_core_folder(devs qdevs_base)
qdevs_core_folder(system qdevs_base)
qdevs_core_folder(instance qdevs_devs qdevs_system)
qdevs_core_folder(callbacks qdevs_system)

# Their loops are a few terms long: as vectors they take half as long again as unrolled.
set_source_files_properties(math/series.c math/series_functions.c PROPERTIES COMPILE_OPTIONS
                                                                             -fno-tree-vectorize)
