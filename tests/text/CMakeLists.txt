add_library(text-support STATIC support.c)
target_include_directories(text-support PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(text-support PUBLIC treadle-model PRIVATE PkgConfig::cmocka)

treadle_add_test(conversations text-support)
treadle_add_test(steps treadle-model-objects treadle)
treadle_add_test(streams treadle-model-objects text-support)
treadle_add_test(tokenizer text-support Threads::Threads)
treadle_add_test(tokenizer_files text-support)
treadle_add_test(unicode treadle PkgConfig::utf8proc)

# For the Python tests.
add_executable(text_requests text_requests.c)
target_include_directories(text_requests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(text_requests PRIVATE treadle-model-objects treadle)
