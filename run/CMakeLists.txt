find_package(GSL REQUIRED)
qdevs_folder(run qdevs_solvers qdevs_modelica qdevs_fmi_import GSL::gsl)
