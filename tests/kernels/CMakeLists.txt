add_library(kernel-test-support OBJECT support.c)
target_include_directories(kernel-test-support PRIVATE ${PROJECT_SOURCE_DIR}/include
                                                       ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(kernel-test-support PRIVATE PkgConfig::cmocka)

# treadle_add_device_test(NAME LIBRARY) runs test_NAME.c on each back end.
function(treadle_add_device_test name library)
  treadle_add_test(${name} kernel-test-support ${library} m)
  treadle_test_on(vulkan ${name})
  treadle_test_on(cuda ${name})
endfunction()

treadle_add_test(reference kernel-test-support treadle-objects)
treadle_add_test(reference_attention kernel-test-support treadle-objects)
treadle_add_test(convert kernel-test-support treadle-objects)
treadle_add_test(devices kernel-test-support treadle)
set_tests_properties(devices PROPERTIES ENVIRONMENT ${own_cache})
treadle_add_device_test(harness treadle-objects)
treadle_add_device_test(self_test treadle-objects)
treadle_add_device_test(fp8 treadle-objects)
treadle_add_device_test(quantized treadle-objects)
treadle_add_device_test(sample treadle-objects)
treadle_add_device_test(cache_ops treadle)
foreach(name attention attention_refusals commands memory plans refusals)
  treadle_add_device_test(${name} treadle)
endforeach()

treadle_add_test_program(variants kernel-test-support treadle m)
if(TREADLE_SANITIZE)
  # The sanitizers see nothing inside a shader, so forcing each one would show them little.
  add_test(NAME variants COMMAND test_variants cpu quick)
  treadle_test_on(vulkan variants default)
else()
  add_test(NAME variants COMMAND test_variants)
  treadle_test_on(cuda variants quick)
  treadle_test_on(vulkan variants plain)
  treadle_test_on(vulkan variants coopmat)
  # Lavapipe compiles for subgroups of 4 in half the time, but has no matrix units then. That
  # width needs a cache of its own: see scripts/with-vulkan.
  set_property(TEST variants-plain-vulkan APPEND PROPERTY ENVIRONMENT LP_NATIVE_VECTOR_WIDTH=128
               MESA_SHADER_CACHE_DIR=${PROJECT_SOURCE_DIR}/build/cache/mesa/128)
  # The longest start first.
  set_tests_properties(variants-plain-vulkan variants-coopmat-vulkan PROPERTIES COST 1000)
endif()

# The compiler takes each file on its own, so each header must bring all that it needs.
file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/treadle/*.h)
set(header_flags -fsyntax-only -Wall -Wextra -Wpedantic -Werror -Wno-unused-function
                 -I${PROJECT_SOURCE_DIR}/include -isystem ${TREADLE_VULKAN_HEADERS})
add_test(NAME headers-c COMMAND ${CMAKE_C_COMPILER} -x c -std=c11 ${header_flags} ${headers})
include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
  add_test(NAME headers-c++
           COMMAND ${CMAKE_CXX_COMPILER} -x c++ -std=c++11 ${header_flags} ${headers})
else()
  add_test(NAME headers-c++ COMMAND ${CMAKE_COMMAND} -E echo "There is no C++ compiler.")
  set_tests_properties(headers-c++ PROPERTIES SKIP_REGULAR_EXPRESSION "no C")
endif()

add_subdirectory(${PROJECT_SOURCE_DIR}/examples ${PROJECT_BINARY_DIR}/examples)
