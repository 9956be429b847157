# A project outside qdevs. With REPOSITORY it fetches qdevs, and otherwise finds it installed.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(qdevs GIT_REPOSITORY ${REPOSITORY} GIT_TAG ${COMMIT})
  FetchContent_MakeAvailable(qdevs)
else()
  find_package(qdevs 0.1 REQUIRED)
endif()

foreach(library qdevs static)
  add_executable(with-${library} decay.cpp)
  target_link_libraries(with-${library} PRIVATE qdevs::${library})
endforeach()
