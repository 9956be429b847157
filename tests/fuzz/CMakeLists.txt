# Needs Clang, with -fsanitize=fuzzer-no-link among its flags. See docs/modelica.md.
add_executable(fuzz-modelica modelica_fuzz.c)
qdevs_compile_options(fuzz-modelica)
target_link_options(fuzz-modelica PRIVATE -fsanitize=fuzzer)
target_link_libraries(fuzz-modelica PRIVATE qdevs)
target_compile_definitions(qdevs_modelica PRIVATE QD_MAX_SCALARS=20000)
