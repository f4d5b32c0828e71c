target_sources(treadle-model-objects PRIVATE json.c)
