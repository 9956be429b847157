# A project in C++ that uses both installed libraries.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)

find_package(qdevs 0.1 REQUIRED)

foreach(library qdevs static)
  add_executable(with-${library} decay.cpp)
  target_link_libraries(with-${library} PRIVATE qdevs::${library})
endforeach()
