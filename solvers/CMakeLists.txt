qdevs_folder(solvers qdevs_core qdevs_qss)
