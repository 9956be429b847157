pkg_check_modules(libzip REQUIRED IMPORTED_TARGET GLOBAL libzip)
pkg_check_modules(expat REQUIRED IMPORTED_TARGET GLOBAL expat)

qdevs_target(fmi_import ${CMAKE_CURRENT_SOURCE_DIR}/import ${CMAKE_CURRENT_SOURCE_DIR}
             qdevs_instance PkgConfig::libzip PkgConfig::expat)
