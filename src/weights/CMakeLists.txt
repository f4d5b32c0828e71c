target_sources(treadle-objects PRIVATE bitsandbytes.c formats.c packed.c plain.c upload.c weights.c)
