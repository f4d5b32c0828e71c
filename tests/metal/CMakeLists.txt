# The Metal driver and its kernels in a simulation, which only `make test-metal` builds and runs.
if(TREADLE_HAS_METAL OR NOT TREADLE_X86_64 OR BUILD_SHARED_LIBS)
  return()
endif()

add_library(metal-stand-in SHARED
  stand_in/compiler.c stand_in/device.c stand_in/queue.c stand_in/runtime.c stand_in/threads.c)
set_target_properties(metal-stand-in PROPERTIES C_VISIBILITY_PRESET default)
target_include_directories(metal-stand-in PRIVATE ${PROJECT_SOURCE_DIR}/src)
# Fortified, siglongjmp refuses to leave a fiber's stack.
target_compile_options(metal-stand-in PRIVATE -Wno-unused-parameter -Wno-missing-prototypes
                                              -U_FORTIFY_SOURCE)
target_link_options(metal-stand-in PRIVATE LINKER:-Bsymbolic-functions)
target_link_libraries(metal-stand-in PRIVATE m Threads::Threads)

# A program that has these objects never takes the library's absent.c.
add_library(metal-simulated OBJECT)
target_include_directories(metal-simulated PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(metal-simulated PRIVATE TRD_OBJC_LIBRARY=TRD_METAL_LIBRARY
                           TRD_METAL_LIBRARY="$<TARGET_FILE:metal-stand-in>")
target_link_libraries(metal-simulated PUBLIC treadle)
get_target_property(driver treadle-metal-driver INTERFACE_SOURCES)
target_sources(metal-simulated PRIVATE ${driver})
treadle_add_metal(metal-simulated)

set(language ${CMAKE_CURRENT_SOURCE_DIR}/language)
# In Metal, 0.5 is a float.
set(clang clang++ -Werror -Xclang -cl-single-precision-constant -I${CMAKE_CURRENT_SOURCE_DIR})
foreach(stem IN LISTS metal_stems)
  cmake_path(GET stem FILENAME name)
  add_custom_command(
    OUTPUT ${stem}.o
    COMMAND python3 ${language}/adapt.py ${stem}
    COMMAND ${clang} -x clcpp -cl-no-stdinc -target spir64 -fsyntax-only ${stem}.clcpp
    COMMAND ${clang} -std=c++17 -O1 -mavx2 -mfma -fPIC -fno-exceptions -fno-rtti
            -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/include
            -MD -MF ${stem}.o.d -c -o ${stem}.o ${stem}.cpp
    DEPENDS ${stem}.metal ${language}/adapt.py ${language}/strict.hpp metal-simulated-msl
    DEPFILE ${stem}.o.d
    COMMENT "Compiling Metal kernel ${name} for the simulation"
    VERBATIM)
  target_sources(metal-stand-in PRIVATE ${stem}.o)
endforeach()

add_executable(treadle-simulated $<TARGET_OBJECTS:treadle-program>)
get_target_property(libraries treadle-program LINK_LIBRARIES)
list(FILTER libraries EXCLUDE REGEX "^::@")
target_link_libraries(treadle-simulated PRIVATE metal-simulated ${libraries})
add_dependencies(treadle-simulated metal-stand-in)

add_custom_target(metal-tests DEPENDS treadle-simulated)

# metal_test(NAME SOURCE LIBRARY...) builds a cmocka program with the simulated driver in it.
function(metal_test name source)
  add_executable(metal_${name} ${source})
  target_include_directories(metal_${name} PRIVATE ${PROJECT_SOURCE_DIR}/src
                                                   ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(metal_${name} PRIVATE metal-simulated ${ARGN} PkgConfig::cmocka m)
  add_dependencies(metal_${name} metal-stand-in)
  add_dependencies(metal-tests metal_${name})
  add_test(NAME metal-${name} COMMAND metal_${name} metal CONFIGURATIONS Metal)
endfunction()

# Only `ctest -C Metal` runs these.
add_test(NAME metal-check COMMAND treadle-simulated check --device metal --quick
         CONFIGURATIONS Metal)
foreach(name driver mistakes)
  metal_test(${name} test_${name}.c kernel-test-support metal-stand-in)
endforeach()
foreach(name attention attention_refusals cache_ops commands fp8 memory plans sample)
  metal_test(${name} ../kernels/test_${name}.c kernel-test-support)
endforeach()
metal_test(generator ../runner/test_generator.c treadle-model-objects runner-support)
metal_test(model test_model.c runner-support metal-stand-in)
