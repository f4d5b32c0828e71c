target_sources(treadle-objects PRIVATE adopt.c driver.c host.c threads.c)
