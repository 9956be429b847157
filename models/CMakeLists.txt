find_package(GSL REQUIRED)
qdevs_folder(models qdevs_core qdevs_qss GSL::gsl)
