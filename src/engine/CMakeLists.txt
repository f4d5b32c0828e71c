target_sources(treadle-model-objects PRIVATE
  batch.c embed.c embedder.c lists.c passes.c request.c results.c stream.c)
