add_executable(treadle-program
  main.c command.c options.c model.c terminal.c
  lines.c texts.c output.c decimal.c vectors.c similarity.c token_lines.c
  check.c devices.c embed.c tokenize.c
  generate/batch.c generate/command.c generate/conversation.c generate/options.c generate/writer.c
  bench/attention.c bench/command.c bench/generation.c bench/models.c bench/operators.c bench/rig.c
  bench/sample.c)
set_target_properties(treadle-program PROPERTIES OUTPUT_NAME treadle
                                                 RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(treadle-program PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(treadle-program PRIVATE treadle-hub treadle-model PkgConfig::jansson
                                              PkgConfig::utf8proc m)
