target_sources(treadle-objects PRIVATE cache_file.c caps.c processors.c ranges.c)
add_subdirectory(cpu)
add_subdirectory(cuda)
add_subdirectory(vulkan)
