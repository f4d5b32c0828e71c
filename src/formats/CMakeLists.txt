target_sources(treadle-model-objects PRIVATE
  config_decoder.c config_rope.c generation.c rope.c gguf/decoder_keys.c
  config.c fields.c files.c json.c random_checkpoint.c safetensors.c sentence.c
  bitsandbytes.c folder_checkpoint.c quantization.c recipe.c shards.c
  gguf/checkpoint.c gguf/file.c gguf/keys.c gguf/names.c gguf/parts.c gguf/settings.c
  gguf/tensors.c gguf/types.c)
