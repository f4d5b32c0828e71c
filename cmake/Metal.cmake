# Translates the portable kernels to Metal Shading Language, which the user's Mac compiles. Only a
# build for a Mac with Apple's own GPU has the Metal back end, and needs SPIRV-Cross.
option(TREADLE_METAL "Build the Metal back end for an Apple silicon Mac" ON)

find_program(TREADLE_SPIRV_CROSS spirv-cross)
if(TREADLE_METAL AND APPLE AND CMAKE_SYSTEM_PROCESSOR MATCHES "arm64|aarch64")
  if(NOT TREADLE_SPIRV_CROSS)
    message(FATAL_ERROR "The Metal back end needs spirv-cross. Install it, or do without that "
                        "back end by -DTREADLE_METAL=OFF.")
  endif()
  set(TREADLE_HAS_METAL ON)
endif()

# treadle_add_metal(TARGET) gives it trd_mtl_sources, from the shaders in src/kernels that need no
# matrix units. It sets `metal_stems` to their sources' paths, less the ending .metal.
function(treadle_add_metal target)
  set(translator spirv-cross) # for a test that gets its tools after the build is configured
  if(TREADLE_SPIRV_CROSS)
    set(translator ${TREADLE_SPIRV_CROSS})
  endif()
  set(kernels ${PROJECT_SOURCE_DIR}/src/kernels)
  set(embed ${PROJECT_SOURCE_DIR}/cmake/EmbedMetal.cmake)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/msl)
  get_directory_property(names DIRECTORY ${kernels} PORTABLE_SHADERS)
  foreach(name IN LISTS names)
    get_directory_property(arguments DIRECTORY ${kernels} SHADER_${name})
    list(GET arguments 0 source)
    set(stem ${folder}/${name})
    # The kernels pass on values that they never set, and never use. In C++ that is undefined.
    add_custom_command(
      OUTPUT ${stem}.spv ${stem}.metal ${stem}.inc
      COMMAND ${TREADLE_GLSLANG} --quiet --target-env vulkan1.2 -I${PROJECT_SOURCE_DIR}/src -DMETAL
              --depfile ${stem}.d -o ${stem}.spv ${arguments}
      COMMAND ${translator} ${stem}.spv --msl --msl-version 30000 --output ${stem}.metal
              --force-zero-initialized-variables
      COMMAND ${CMAKE_COMMAND} -DSTEM=${stem} -P ${embed}
      DEPENDS ${source} ${embed}
      DEPFILE ${stem}.d
      COMMENT "Translating shader ${name} for Metal"
      VERBATIM)
    list(APPEND stems ${stem})
    string(APPEND codes "extern const trd_code trd_${name}_code;\n")
    string(APPEND rows "{&trd_${name}_code,\n#include \"${name}.inc\"\n},\n")
  endforeach()

  list(TRANSFORM stems APPEND .inc OUTPUT_VARIABLE texts)
  add_custom_target(${target}-msl DEPENDS ${texts})
  add_dependencies(${target} ${target}-msl)
  target_sources(${target} PRIVATE ${folder}/sources.c)
  file(CONFIGURE OUTPUT ${folder}/sources.c CONTENT "#include \"drivers/metal/gpu.h\"
#pragma GCC diagnostic ignored \"-Woverlength-strings\"
${codes}const trd_mtl_source trd_mtl_sources[] = {\n${rows}{NULL, NULL}};\n")
  set(metal_stems ${stems} PARENT_SCOPE)
endfunction()
