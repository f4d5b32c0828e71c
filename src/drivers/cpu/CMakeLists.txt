target_sources(treadle-objects PRIVATE driver.c host.c interop.c memory.c threads.c)
