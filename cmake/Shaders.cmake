# Finds the shader compiler and the Vulkan headers, and compiles GLSL into the library. Those that
# `make setup` put in .tools/vulkan come before the system's.
option(TREADLE_REQUIRE_TIERS "Fail where the matrix tiers would be left out" OFF)

set(tools ${PROJECT_SOURCE_DIR}/.tools/vulkan)
find_program(TREADLE_GLSLANG NAMES glslang glslangValidator HINTS ${tools}/bin)
find_path(TREADLE_VULKAN_INCLUDE vulkan/vulkan_core.h HINTS ${tools}/include)
if(NOT TREADLE_GLSLANG OR NOT TREADLE_VULKAN_INCLUDE)
  message(FATAL_ERROR "glslang and the Vulkan headers are needed. `make setup` gets them.")
endif()

# That folder may hold other packages' headers too, so only Vulkan's are put on the path.
set(TREADLE_VULKAN_HEADERS ${PROJECT_BINARY_DIR}/vulkan-headers)
file(MAKE_DIRECTORY ${TREADLE_VULKAN_HEADERS})
foreach(folder vulkan vk_video)
  file(CREATE_LINK ${TREADLE_VULKAN_INCLUDE}/${folder} ${TREADLE_VULKAN_HEADERS}/${folder} SYMBOLIC)
endforeach()

file(WRITE ${PROJECT_BINARY_DIR}/tiers.comp "#version 450
#extension GL_NV_cooperative_matrix2 : require
#extension GL_EXT_bfloat16 : require
void main() {}
")
execute_process(COMMAND ${TREADLE_GLSLANG} --target-env vulkan1.3 -o tiers.spv tiers.comp
                WORKING_DIRECTORY ${PROJECT_BINARY_DIR} RESULT_VARIABLE compiler_failed
                OUTPUT_QUIET ERROR_QUIET)
file(STRINGS ${TREADLE_VULKAN_INCLUDE}/vulkan/vulkan_core.h headers_have_bf16
     REGEX "define VK_KHR_shader_bfloat16")

if(NOT compiler_failed AND headers_have_bf16)
  set(TREADLE_MATRIX_TIERS ON)
else()
  list(APPEND TREADLE_LEFT_OUT "Vulkan's matrix tiers")
  set(severity WARNING)
  if(TREADLE_REQUIRE_TIERS)
    set(severity FATAL_ERROR)
  endif()
  message(${severity}
    "THE MATRIX TIERS ARE LEFT OUT, so GPUs will run several times slower. They need glslang 15.3 "
    "and Vulkan headers 1.4.311, or newer; this build has ${TREADLE_GLSLANG} and the headers in "
    "${TREADLE_VULKAN_INCLUDE}. Install newer ones, or install micromamba or conda and run "
    "`make setup`. Then delete ${PROJECT_BINARY_DIR} and build again.")
endif()

# treadle_add_shader(NAME SOURCE [MATRICES] [DEFINE MACRO...]) embeds a shader as trd_NAME_code.
# With MATRICES it belongs to a matrix tier, and is empty in a build without those.
function(treadle_add_shader name source)
  cmake_parse_arguments(PARSE_ARGV 2 shader MATRICES "" DEFINE)
  set(stem ${PROJECT_BINARY_DIR}/shaders/${name})
  set(head "#include \"drivers/kernel.h\"\nextern const trd_code trd_${name}_code;\n")
  target_sources(treadle-objects PRIVATE ${stem}.c)
  if(shader_MATRICES AND NOT TREADLE_MATRIX_TIERS)
    file(CONFIGURE OUTPUT ${stem}.c CONTENT "${head}const trd_code trd_${name}_code = {NULL, 0};\n")
    return()
  endif()

  list(TRANSFORM shader_DEFINE PREPEND -D)
  if(shader_MATRICES)
    set(environment vulkan1.3)
  else() # and treadle_add_metal finds it here
    set(environment vulkan1.2)
    set_property(DIRECTORY APPEND PROPERTY PORTABLE_SHADERS ${name})
    set_property(DIRECTORY PROPERTY SHADER_${name} ${CMAKE_CURRENT_SOURCE_DIR}/${source}
                                                   ${shader_DEFINE})
  endif()
  add_custom_command(
    OUTPUT ${stem}.words
    COMMAND ${TREADLE_GLSLANG} --quiet --target-env ${environment} -I${PROJECT_SOURCE_DIR}/src
            ${shader_DEFINE} -x --depfile ${stem}.d -o ${stem}.words
            ${CMAKE_CURRENT_SOURCE_DIR}/${source}
    DEPENDS ${source}
    DEPFILE ${stem}.d
    COMMENT "Compiling shader ${name}"
    VERBATIM)
  add_custom_target(shader-${name} DEPENDS ${stem}.words)
  add_dependencies(treadle-objects shader-${name})
  file(CONFIGURE OUTPUT ${stem}.c CONTENT "${head}static const uint32_t words[] = {
#include \"${name}.words\"
};
const trd_code trd_${name}_code = {words, sizeof words};
")
endfunction()
