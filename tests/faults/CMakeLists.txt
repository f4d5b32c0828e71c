treadle_add_test(json_text treadle PkgConfig::jansson)

# `faulty` is the program and some uses of the libraries, linked so that their calls can be made to
# fail. Apple's linker cannot do that.
if(APPLE)
  return()
endif()

add_executable(faulty main.c strike.c memory.c device.c vulkan.c calls.c core_calls.c text_calls.c
                      model_calls.c $<TARGET_OBJECTS:treadle-program> $<TARGET_OBJECTS:treadle-hub>)
target_include_directories(faulty PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(faulty SYSTEM PRIVATE ${TREADLE_VULKAN_HEADERS})
target_link_libraries(faulty PRIVATE treadle-model-objects treadle-objects)

set(wrapped
  main exit trd_cpu_driver dlsym
  malloc calloc realloc aligned_alloc posix_memalign strdup strndup asprintf vasprintf
  mmap munmap pthread_create fopen fdopen tmpfile newlocale
  pcre2_compile_context_create_8 pcre2_match_data_create_8
  trd_tokenizer_open trd_embedder_open trd_generator_open)
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)
target_link_options(faulty PRIVATE ${wrapped})
target_compile_options(faulty PRIVATE -Wno-missing-prototypes) # for the wrappers
