target_sources(treadle-objects PRIVATE adopt.c driver.c host.c memory.c threads.c)
