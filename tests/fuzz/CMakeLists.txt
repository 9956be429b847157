# Fuzzes the Modelica front end. It needs a build of its own:
#
#   CC=clang cmake -S . -B build/fuzz -DQDEVS_TESTS=ON -DCMAKE_BUILD_TYPE=None \
#     -DCMAKE_C_FLAGS="-O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all"
#   cmake --build build/fuzz --target fuzz-modelica
#   mkdir build/corpus && cp tests/cases/*.mo build/corpus
#   build/fuzz/bin/fuzz-modelica build/corpus -dict=tests/fuzz/modelica.dict -max_total_time=1200
add_executable(fuzz-modelica modelica_fuzz.c)
qdevs_compile_options(fuzz-modelica)
target_link_options(fuzz-modelica PRIVATE -fsanitize=fuzzer)
target_link_libraries(fuzz-modelica PRIVATE qdevs)
target_compile_definitions(qdevs_modelica PRIVATE QD_MAX_SCALARS=20000)
