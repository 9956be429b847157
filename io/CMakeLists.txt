qdevs_folder(io qdevs_core)
