if(TREADLE_HAS_CUDA)
  target_sources(treadle-objects PRIVATE
    api.c driver.c interop.c launch.c list.c memory.c pipeline.c ptx.c)
  target_include_directories(treadle-objects SYSTEM PRIVATE ${TREADLE_CUDA_INCLUDE})
else()
  target_sources(treadle-objects PRIVATE absent.c)
endif()
