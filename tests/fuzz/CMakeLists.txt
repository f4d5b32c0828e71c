# Every build compiles these sources, so that they are linted and never go stale. Only one with
# TREADLE_FUZZ links and runs them.
add_library(fuzz-support OBJECT json_mutator.c mappings.c start.c support.c)
target_include_directories(fuzz-support PUBLIC ${PROJECT_SOURCE_DIR}/src
                                               ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fuzz-support PUBLIC treadle-model-objects)
add_custom_target(fuzzers)

# treadle_add_fuzzer(NAME RUNS N [SOURCES FILE...] [LIBRARIES LIBRARY...]) builds fuzz_NAME.c, which
# may reach past the public headers. `make test-fuzz` gives it N inputs.
function(treadle_add_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 fuzzer "" RUNS "SOURCES;LIBRARIES")
  if(TREADLE_FUZZ)
    add_executable(fuzz_${name})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer
      LINKER:--wrap=trd_mapping_open,--wrap=trd_mapping_close,--wrap=trd_mapping_release)
    target_link_libraries(fuzz_${name} PRIVATE treadle-model-objects treadle)
    add_dependencies(fuzzers fuzz_${name})
    add_test(NAME fuzz-${name} COMMAND fuzz_${name} -seed=1 -runs=${fuzzer_RUNS} -verbosity=0)
  else()
    add_library(fuzz_${name} OBJECT)
  endif()
  target_sources(fuzz_${name} PRIVATE fuzz_${name}.c ${fuzzer_SOURCES})
  target_link_libraries(fuzz_${name} PRIVATE fuzz-support ${fuzzer_LIBRARIES})
endfunction()

# What callers give.
treadle_add_fuzzer(descriptors RUNS 5000 SOURCES descriptors/contents.c descriptors/devices.c
                   descriptors/draft.c descriptors/edits.c descriptors/scene.c)
treadle_add_fuzzer(templates RUNS 8000 SOURCES chatting.c jinja_mutator.c)
treadle_add_fuzzer(requests RUNS 5000 SOURCES chatting.c requests/answers.c requests/client.c
                   LIBRARIES fuzz-models)
target_include_directories(fuzz_requests SYSTEM PRIVATE ${microhttpd_INCLUDE_DIRS})
if(TREADLE_FUZZ)
  target_link_options(fuzz_descriptors PRIVATE LINKER:--wrap=trd_case_allocate)
  target_link_options(fuzz_templates PRIVATE LINKER:--wrap=trd_jinja_attempt)
  target_link_options(fuzz_requests PRIVATE LINKER:--wrap=recv)
  # The server, but for its command and what would reach a socket.
  set(src ${PROJECT_SOURCE_DIR}/src)
  file(GLOB server CONFIGURE_DEPENDS ${src}/server/*.c)
  list(FILTER server EXCLUDE REGEX "/(command|listener|mhd)\\.c$")
  target_sources(fuzz_requests PRIVATE ${server} ${src}/cli/decimal.c ${src}/cli/terminal.c)
endif()

# Checks take most of the time to compile. In kernels, ASan sees what those of pointers would, and
# the rest of these files hardly run here.
function(treadle_check_less options)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/src/)
  file(GLOB_RECURSE sources ${ARGN})
  set_property(SOURCE ${sources} TARGET_DIRECTORY treadle-objects
               APPEND PROPERTY COMPILE_OPTIONS ${options} -Qunused-arguments)
endfunction()

if(TREADLE_FUZZ)
  treadle_check_less(-fno-sanitize=pointer-overflow,alignment,null,object-size kernels/*.c)
  treadle_check_less("-O0;-fno-sanitize=all" check/*.c drivers/vulkan/*.c)
endif()

# The files of a model.
add_library(fuzz-models STATIC gguf_files.c model_folder.c recipe.c use.c)
target_link_libraries(fuzz-models PRIVATE fuzz-support)
treadle_add_fuzzer(configs RUNS 300 LIBRARIES fuzz-models)
treadle_add_fuzzer(gguf RUNS 300 LIBRARIES fuzz-models)
treadle_add_fuzzer(safetensors RUNS 300 LIBRARIES fuzz-models)
treadle_add_fuzzer(tokenizers RUNS 1000 LIBRARIES fuzz-models)
