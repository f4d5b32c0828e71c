target_sources(treadle-objects PRIVATE find.c self_test.c)
