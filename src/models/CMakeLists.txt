target_sources(treadle-model-objects PRIVATE decoder.c encoder.c loader.c model.c steps.c)
