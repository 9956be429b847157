if(QDEVS_TESTS)
  add_subdirectory(direct)
endif()

add_executable(qdevs-bench kernel/main.c kernel/devstone.c kernel/diagram.c kernel/hold.c)
target_link_libraries(qdevs-bench PRIVATE qdevs_internal m)
qdevs_compile_options(qdevs-bench)
