pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(qdevs-cli EXCLUDE_FROM_ALL ${sources})
set_target_properties(qdevs-cli PROPERTIES OUTPUT_NAME qdevs)
target_link_libraries(qdevs-cli PRIVATE qdevs PkgConfig::jansson m)
qdevs_compile_options(qdevs-cli)
