target_sources(treadle-objects PRIVATE driver.c host.c threads.c)
