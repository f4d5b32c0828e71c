target_sources(treadle-objects PRIVATE attention.c elementwise.c formats.c matmul.c numbers.c pages.c rope.c
  rows.c cache.c merge.c paged_attention.c sample.c)
