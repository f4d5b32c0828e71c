# A project of its own, with which `make test-metal` compiles and links the kernel library for an
# Apple silicon Mac. Zig brings the compiler, the linker and macOS's C library. Nothing is run.
cmake_minimum_required(VERSION 3.21)
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
cmake_path(SET python NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../../../.tools/python/bin/python)
set(CMAKE_C_COMPILER ${python} -m ziglang cc -target aarch64-macos.13.0 -fno-sanitize=undefined)
set(CMAKE_INSTALL_NAME_TOOL false) # only installing would need it
project(treadle-macos LANGUAGES C)

# Unoptimized, it takes a fraction of the time.
set(CMAKE_BUILD_TYPE Debug)
set(CMAKE_C_FLAGS_DEBUG -g0)
set(TREADLE_CUDA OFF)
set(TREADLE_RUNNER OFF)
set(TREADLE_WERROR ON)
add_subdirectory(../../.. treadle EXCLUDE_FROM_ALL)

# Linking fails if any symbol is missing. It must also be for that processor, with Metal's kernels.
add_custom_target(for-macos ALL
  COMMAND ${CMAKE_COMMAND} -DLIBRARY=$<TARGET_FILE:treadle::treadle>
          -P ${CMAKE_CURRENT_SOURCE_DIR}/inspect.cmake
  VERBATIM)

# The runner is only compiled, against the headers of this machine's copies of its dependencies.
# Whatever else it calls, macOS's own headers must declare.
set(borrowed ${PROJECT_BINARY_DIR}/borrowed)
file(MAKE_DIRECTORY ${borrowed})
file(GLOB curl /usr/include/curl /usr/include/*/curl)
file(GLOB headers /usr/include/jansson*.h /usr/include/pcre2.h /usr/include/utf8proc.h
                  /usr/include/microhttpd.h)
foreach(path ${curl} ${headers})
  cmake_path(GET path FILENAME name)
  file(CREATE_LINK ${path} ${borrowed}/${name} SYMBOLIC)
endforeach()

set(sources formats text models engine hub server cli)
list(TRANSFORM sources REPLACE ".+" "../../../src/\\0/*.c")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${sources})
add_library(runner OBJECT ${sources})
target_include_directories(runner PRIVATE ../../../src ../../../include)
target_include_directories(runner SYSTEM PRIVATE ${borrowed})
target_compile_options(runner PRIVATE -std=c11 -D_GNU_SOURCE -Wall -Werror)
