target_sources(treadle-objects PRIVATE
  batch.c case.c check.c harness.c judge.c layout.c quantized.c random_weights.c)

foreach(name attention attention_specs cache_write copy_pages dequantize elementwise gather masks
             matmul merge norm paged_attention paged_attention_specs planted pool qk_norm_rope
             quantized_matmul rope sample scores softmax)
  target_sources(treadle-objects PRIVATE cases/${name}.c)
endforeach()
