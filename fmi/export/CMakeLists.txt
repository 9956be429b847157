set(fmi ${PROJECT_SOURCE_DIR}/fmi)
qdevs_target(fmi_bundle ${fmi}/bundle ${fmi} qdevs_instance)

# The binary of every exported FMU. From an archive the linker takes only what is needed, and with
# its own table of methods that is nothing of GSL. Since no symbol may stay undefined, the link
# fails if that ever changes.
add_library(qdevs_fmu_parts STATIC)
foreach(part math base devs system instance callbacks qss solvers modelica run fmi_bundle)
  target_sources(qdevs_fmu_parts PRIVATE $<TARGET_OBJECTS:qdevs_${part}>)
endforeach()
file(GLOB sources CONFIGURE_DEPENDS ${fmi}/runtime/*.c)
add_library(qdevs_fmu_runtime MODULE ${sources} ${PROJECT_SOURCE_DIR}/solvers/methods.c)
qdevs_compile_options(qdevs_fmu_runtime)
target_compile_definitions(qdevs_fmu_runtime PRIVATE QD_WITHOUT_GSL)
target_compile_options(qdevs_fmu_runtime PRIVATE -Wno-missing-prototypes)
target_include_directories(qdevs_fmu_runtime PRIVATE
                           $<TARGET_PROPERTY:qdevs_run,INTERFACE_INCLUDE_DIRECTORIES>)
find_package(SUNDIALS CONFIG REQUIRED)
target_link_libraries(qdevs_fmu_runtime PRIVATE qdevs_fmu_parts SUNDIALS::cvode SUNDIALS::arkode
                      SUNDIALS::sunlinsolklu ${KLU_LIBRARY} ${CSV_LIBRARY} ${UNISTRING_LIBRARY}
                      PkgConfig::lz4 Threads::Threads ${CMAKE_DL_LIBS} m)
set_target_properties(qdevs_fmu_runtime PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN
                      PREFIX "" LIBRARY_OUTPUT_DIRECTORY $<1:${CMAKE_CURRENT_BINARY_DIR}>)
# The old kind of search path holds for the libraries' own needs too.
target_link_options(qdevs_fmu_runtime PRIVATE LINKER:--version-script=${fmi}/runtime/exports.map
                    LINKER:--disable-new-dtags LINKER:--as-needed)
target_link_options(qdevs_fmu_runtime PRIVATE LINKER:--strip-all)
if(NOT CMAKE_C_FLAGS MATCHES -fsanitize)
  target_link_options(qdevs_fmu_runtime PRIVATE LINKER:-z,defs)
endif()

qdevs_target(fmi_export ${CMAKE_CURRENT_SOURCE_DIR} ${fmi} qdevs_run qdevs_fmi_bundle)
add_dependencies(qdevs_fmi_export qdevs_fmu_runtime)
set(runtime ${CMAKE_CURRENT_BINARY_DIR}/qdevs_fmu_runtime${CMAKE_SHARED_MODULE_SUFFIX})
set_source_files_properties(binaries.c PROPERTIES OBJECT_DEPENDS ${runtime}
                            COMPILE_DEFINITIONS QD_FMU_RUNTIME="${runtime}")
