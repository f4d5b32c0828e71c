add_library(runner-support STATIC fetch.c folder.c tiny_model.c)
target_include_directories(runner-support PRIVATE ${PROJECT_SOURCE_DIR}/src
                                                  ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(runner-support PUBLIC treadle-model PkgConfig::cmocka PkgConfig::jansson m)

# These reach past the public headers.
foreach(name batch bitsandbytes gguf language_model random safetensors settings)
  treadle_add_test(${name} treadle-model-objects runner-support)
endforeach()

treadle_add_test(embedder runner-support)
treadle_add_test(inspect runner-support)
treadle_add_test(stream runner-support Threads::Threads)
set_tests_properties(stream PROPERTIES TIMEOUT 300) # what it looks for would hang it

# For test_hidden_states.py.
add_executable(hidden_states hidden_states.c)
target_link_libraries(hidden_states PRIVATE treadle-model)

# For the Python tests of language models, past the public headers.
foreach(name generation_config logits)
  add_executable(${name} ${name}.c)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PRIVATE treadle-model-objects runner-support)
endforeach()

# Generation, from the inside: these also chain steps on any device, and make one fail.
foreach(name budget generator scheduler seen)
  treadle_add_test(${name} treadle-model-objects runner-support)
endforeach()
treadle_test_on(vulkan generator)
treadle_test_on(cuda generator)
