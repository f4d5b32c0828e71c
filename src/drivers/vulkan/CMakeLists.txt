target_sources(treadle-objects PRIVATE
  api.c driver.c encode.c features.c interop.c list.c matrices.c memory.c pipeline.c probe.c
  queue.c spirv.c staging.c survey.c)
treadle_add_shader(probe probe.comp)

target_include_directories(treadle-objects SYSTEM PUBLIC ${TREADLE_VULKAN_HEADERS})
if(TREADLE_MATRIX_TIERS)
  target_compile_definitions(treadle-objects PUBLIC TRD_MATRIX_TIERS)
endif()
