find_package(GSL REQUIRED)
find_package(SUNDIALS CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(qdevs-direct ${sources})
target_link_libraries(qdevs-direct PRIVATE GSL::gsl SUNDIALS::cvode SUNDIALS::sunlinsolklu m)
qdevs_compile_options(qdevs-direct)
# It is never installed, and qdevs compiles its models for this processor too.
target_compile_options(qdevs-direct PRIVATE -march=native)
