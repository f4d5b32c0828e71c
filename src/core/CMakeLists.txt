target_sources(treadle-objects PRIVATE status.c tensor.c types.c)
