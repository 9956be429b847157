qdevs_folder(models qdevs_core qdevs_qss)
