foreach(op attention elementwise gather matmul norm pool rope softmax)
  target_sources(treadle-objects PRIVATE ${op}/variants.c)
endforeach()
add_subdirectory(simd)
