if(QDEVS_TESTS)
  add_subdirectory(direct)
endif()
