find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
qdevs_folder(io qdevs_core HDF5::HDF5)
