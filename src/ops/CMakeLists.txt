target_sources(treadle-objects PRIVATE
  cache.c choose.c door.c matrix.c registry.c views.c
  cache_write.c copy_pages.c
  attend.c attend_passes.c attention.c merge.c paged_attention.c
  elementwise.c gather.c matmul.c norm.c pool.c qk_norm_rope.c rope.c sample.c softmax.c)
