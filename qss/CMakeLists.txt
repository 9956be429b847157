qdevs_folder(qss qdevs_core)
