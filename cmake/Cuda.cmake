# Finds nvcc, and compiles CUDA kernels into the library as PTX, which the user's driver finishes.
# Without nvcc the build has no CUDA back end.
option(TREADLE_CUDA "Build the CUDA back end if nvcc is there" ON)

if(TREADLE_CUDA)
  find_program(TREADLE_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH
               PATHS /usr/local/cuda ${PROJECT_SOURCE_DIR}/.tools/cuda PATH_SUFFIXES bin)
endif()
if(TREADLE_CUDA AND TREADLE_NVCC)
  file(REAL_PATH ${TREADLE_NVCC} nvcc)
  cmake_path(GET nvcc PARENT_PATH TREADLE_CUDA_TOOLS)
  file(GLOB targets ${TREADLE_CUDA_TOOLS}/../targets/*/include)
  find_path(TREADLE_CUDA_INCLUDE cuda.h HINTS ${TREADLE_CUDA_TOOLS}/../include ${targets})
  execute_process(COMMAND ${TREADLE_NVCC} --version OUTPUT_VARIABLE about ERROR_QUIET)
  if(TREADLE_CUDA_INCLUDE AND about MATCHES "release ([0-9]+)" AND CMAKE_MATCH_1 GREATER_EQUAL 12)
    set(TREADLE_HAS_CUDA ON)
  endif()
endif()

if(NOT TREADLE_HAS_CUDA)
  list(APPEND TREADLE_LEFT_OUT "the CUDA kernels")
endif()
if(TREADLE_CUDA AND NOT TREADLE_HAS_CUDA)
  set(severity STATUS)
  if(TREADLE_REQUIRE_TIERS)
    set(severity FATAL_ERROR)
  endif()
  message(${severity} "The CUDA back end is left out, as it needs nvcc 12 or newer. NVIDIA's cards "
                      "will run through Vulkan.")
endif()

# treadle_add_cuda(NAME SOURCE [HOPPER] [DEFINE MACRO...]) embeds a kernel as trd_cuda_NAME_code.
# It is for sm_80 and later, or with HOPPER for sm_90a alone. A build without CUDA has an empty text
# there, so that its tests can still choose among the variants.
function(treadle_add_cuda name source)
  cmake_parse_arguments(PARSE_ARGV 2 kernel HOPPER "" DEFINE)
  set(stem ${PROJECT_BINARY_DIR}/ptx/${name})
  set(code trd_cuda_${name}_code)
  set(head "#include \"drivers/kernel.h\"\nextern const trd_code ${code};\n")
  target_sources(treadle-objects PRIVATE ${stem}.c)
  if(NOT TREADLE_HAS_CUDA)
    file(CONFIGURE OUTPUT ${stem}.c CONTENT "${head}const trd_code ${code} = {\"\", 1};\n")
    return()
  endif()

  # For any later target nvcc would assemble the PTX, markers and all. So Hopper's own instructions
  # are written as asm, and the target is named afterwards.
  set(flags -std=c++17 -arch=compute_80)
  if(TREADLE_WERROR)
    list(APPEND flags -Werror all-warnings)
  endif()
  list(TRANSFORM kernel_DEFINE PREPEND -D)
  set(embed ${PROJECT_SOURCE_DIR}/cmake/EmbedPtx.cmake)
  add_custom_command(
    OUTPUT ${stem}.inc
    COMMAND ${TREADLE_NVCC} -ptx ${flags} ${kernel_DEFINE} -I${PROJECT_SOURCE_DIR}/src
            -I${PROJECT_SOURCE_DIR}/include -MD -MF ${stem}.d -MT ${stem}.inc -o ${stem}.ptx
            ${CMAKE_CURRENT_SOURCE_DIR}/${source}
    COMMAND ${CMAKE_COMMAND} -DSTEM=${stem} -DHOPPER=${kernel_HOPPER} -P ${embed}
    DEPENDS ${source} ${embed}
    DEPFILE ${stem}.d
    COMMENT "Compiling CUDA kernel ${name}"
    VERBATIM)
  add_custom_target(ptx-${name} DEPENDS ${stem}.inc)
  add_dependencies(treadle-objects ptx-${name})
  file(CONFIGURE OUTPUT ${stem}.c CONTENT "${head}
#pragma GCC diagnostic ignored \"-Woverlength-strings\"
static const char text[] =
#include \"${name}.inc\"
;
const trd_code ${code} = {text, sizeof text};
")
endfunction()
