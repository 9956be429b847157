qdevs_folder(core m Threads::Threads ${CMAKE_DL_LIBS})
