target_sources(treadle-objects PRIVATE case.c check.c harness.c judge.c layout.c
  quantized.c random_weights.c cases/dequantize.c cases/quantized_matmul.c
  cases/cache_write.c cases/copy_pages.c cases/planted.c
  cases/attention.c cases/elementwise.c cases/gather.c cases/matmul.c cases/norm.c cases/pool.c
  cases/qk_norm_rope.c cases/rope.c cases/sample.c cases/softmax.c
  cases/masks.c cases/merge.c cases/paged_attention.c cases/scores.c)
