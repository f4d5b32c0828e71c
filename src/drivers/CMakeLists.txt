target_sources(treadle-objects PRIVATE caps.c processors.c)
add_subdirectory(cpu)
