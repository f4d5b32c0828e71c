if(NOT TREADLE_HAS_CUDA)
  add_test(NAME cuda COMMAND ${CMAKE_COMMAND} -E echo "This build has no CUDA back end.")
  set_tests_properties(cuda PROPERTIES SKIP_REGULAR_EXPRESSION "no CUDA")
  return()
endif()
include_directories(SYSTEM ${TREADLE_CUDA_INCLUDE})

add_library(cuda-stand-in SHARED stand_in/devices.c stand_in/graphs.c stand_in/kernels.c
            stand_in/memory.c stand_in/streams.c)
target_include_directories(cuda-stand-in PUBLIC ${PROJECT_SOURCE_DIR}/src)
set_target_properties(cuda-stand-in PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/stand-in)
target_compile_options(cuda-stand-in PRIVATE -Wno-unused-parameter)
# As an RPATH, its folder comes before LD_LIBRARY_PATH, where the real library may be.
target_link_options(cuda-stand-in INTERFACE LINKER:--disable-new-dtags)

treadle_add_test(cuda_driver kernel-test-support treadle-objects cuda-stand-in)

treadle_add_test_program(cuda_cards kernel-test-support treadle cuda-stand-in)
if(NOT TREADLE_SANITIZE)
  set(ptxas ${TREADLE_CUDA_TOOLS}/ptxas)
endif()
add_test(NAME cuda_cards COMMAND test_cuda_cards ${ptxas})

treadle_add_test_program(cuda_interop kernel-test-support treadle-objects)
treadle_test_on(cuda cuda_interop)

# Used by hand: see docs/cuda.md. It takes the place of dlsym, which a sanitizer needs to start.
if(NOT TREADLE_SANITIZE)
  add_library(cuda-fence MODULE fence.c)
  target_link_libraries(cuda-fence PRIVATE ${CMAKE_DL_LIBS})
endif()
