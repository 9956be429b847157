if(QDEVS_TESTS)
  add_subdirectory(direct)

  # The command compiles these itself. Building them keeps them in step with the headers.
  file(GLOB features CONFIGURE_DEPENDS features/*.c parallel/*.c)
  add_library(qdevs-features OBJECT ${features})
  target_include_directories(qdevs-features PRIVATE ${PROJECT_SOURCE_DIR}/include)
  qdevs_compile_options(qdevs-features)
endif()

add_executable(qdevs-bench kernel/main.c kernel/devstone.c kernel/diagram.c kernel/hold.c)
target_link_libraries(qdevs-bench PRIVATE qdevs_internal m)
qdevs_compile_options(qdevs-bench)

add_executable(qdevs-stepping stepping.c)
target_link_libraries(qdevs-stepping PRIVATE qdevs_internal m)
qdevs_compile_options(qdevs-stepping)
