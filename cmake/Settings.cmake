# The language, warnings and visibility that every target here is built with.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wvla -Wformat=2 -Wstrict-prototypes
                    -Wmissing-prototypes)
# A project that includes this one may have no build type, and the CPU kernels would then crawl.
add_compile_options($<$<CONFIG:>:-O2>)
if(TREADLE_WERROR)
  add_compile_options(-Werror)
endif()
if(TREADLE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()
if(TREADLE_FUZZ)
  set(left_out ${PROJECT_SOURCE_DIR}/tests/fuzz/not_covered.txt)
  add_compile_options(-fsanitize=fuzzer-no-link -fsanitize-coverage-ignorelist=${left_out})
endif()

find_package(Threads REQUIRED)
