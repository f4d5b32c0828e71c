target_sources(treadle-model-objects PRIVATE
  config.c fields.c files.c json.c random_checkpoint.c safetensors.c sentence.c
  shards.c)
