enable_testing()
find_package(PkgConfig REQUIRED)
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# Compiled pipelines stay in the build folder.
set(own_cache XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/cache)

# treadle_add_test_program(NAME LIBRARY...) builds the cmocka program test_NAME.c.
function(treadle_add_test_program name)
  add_executable(test_${name} test_${name}.c)
  target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/src
                                                  ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(test_${name} PRIVATE PkgConfig::cmocka ${ARGN})
endfunction()

# treadle_add_test(NAME LIBRARY...) also makes it the test NAME.
function(treadle_add_test name)
  treadle_add_test_program(${name} ${ARGN})
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

# treadle_test_on(DEVICE NAME [PART]) runs it as NAME[-PART]-DEVICE, which is skipped with no such
# device. The program gets PART as its second argument.
function(treadle_test_on device name)
  string(JOIN - test ${name} ${ARGN} ${device})
  add_test(NAME ${test} COMMAND test_${name} ${device} ${ARGN})
  set_tests_properties(${test} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT ${own_cache})
endfunction()
