find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
find_library(CSV_LIBRARY csv REQUIRED)
find_library(UNISTRING_LIBRARY unistring REQUIRED)
qdevs_folder(io qdevs_system HDF5::HDF5 ${CSV_LIBRARY} ${UNISTRING_LIBRARY})
