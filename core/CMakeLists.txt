qdevs_folder(core m Threads::Threads ${CMAKE_DL_LIBS})

# Their loops are a few terms long: as vectors they take half as long again as unrolled.
set_source_files_properties(math/series.c math/series_functions.c PROPERTIES COMPILE_OPTIONS
                                                                             -fno-tree-vectorize)
target_compile_options(qdevs_core PRIVATE -fno-tree-slp-vectorize)
