target_sources(treadle-model-objects PRIVATE
  batch.c embed.c embedder.c inspect.c lists.c passes.c request.c results.c stream.c
  generate/block.c generate/budget.c generate/completion.c generate/generator.c generate/open.c
  generate/pool.c generate/request.c generate/runner.c generate/scheduler.c generate/seen.c)
