find_package(GSL REQUIRED)
find_package(SUNDIALS CONFIG REQUIRED)
# The KLU beside SUNDIALS comes first, since two versions in one process would share their names.
get_filename_component(sundials_libraries ${SUNDIALS_DIR}/../.. ABSOLUTE)
find_library(KLU_LIBRARY klu HINTS ${sundials_libraries} REQUIRED)
find_path(KLU_INCLUDE_DIR klu.h HINTS ${sundials_libraries}/../include PATH_SUFFIXES suitesparse
          REQUIRED)
qdevs_folder(solvers qdevs_qss GSL::gsl SUNDIALS::cvode SUNDIALS::arkode ${KLU_LIBRARY})
target_include_directories(qdevs_solvers SYSTEM PRIVATE ${KLU_INCLUDE_DIR})
