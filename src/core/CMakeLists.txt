target_sources(treadle-objects PRIVATE status.c)
