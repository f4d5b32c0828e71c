# The examples use the public headers alone, and each is run as a test.
add_executable(classify classify.c)
target_link_libraries(classify PRIVATE treadle)
add_test(NAME example-classify COMMAND classify)
set_tests_properties(example-classify PROPERTIES
  ENVIRONMENT ${own_cache}
  PASS_REGULAR_EXPRESSION "^point 0: 0.665 0.245 0.090\npoint 1: 0.016 0.117 0.867\n$")

# It fails unless its results agree with those of dense attention.
add_executable(paged_decode paged_decode.c)
target_link_libraries(paged_decode PRIVATE treadle m)
add_test(NAME example-paged-decode COMMAND paged_decode)
set_tests_properties(example-paged-decode PROPERTIES ENVIRONMENT ${own_cache})

if(TREADLE_RUNNER)
  add_executable(search search.c)
  target_link_libraries(search PRIVATE treadle-model m)
  add_executable(complete complete.c)
  target_link_libraries(complete PRIVATE treadle-model)
endif()
