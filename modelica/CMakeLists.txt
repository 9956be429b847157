qdevs_folder(modelica qdevs_core)
