target_sources(treadle-objects PRIVATE attention.c elementwise.c matmul.c numbers.c rope.c rows.c)
