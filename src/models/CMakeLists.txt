target_sources(treadle-model-objects PRIVATE
  cache.c decoder.c encoder.c language.c loader.c model.c steps.c upload.c)
