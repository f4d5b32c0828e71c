add_library(driver-test-support STATIC engine.c support.c)
target_include_directories(driver-test-support PRIVATE ${PROJECT_SOURCE_DIR}/src
                                                       ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(driver-test-support PRIVATE treadle-objects PkgConfig::cmocka)

foreach(name choose hazards ranges)
  treadle_add_test(${name} kernel-test-support treadle-objects)
endforeach()
treadle_test_on(vulkan hazards)
treadle_test_on(cuda hazards)

foreach(name cache failures interop portability probe splitting survey)
  treadle_add_test_program(${name} driver-test-support kernel-test-support treadle-objects)
  treadle_test_on(vulkan ${name})
endforeach()

treadle_add_test(modules kernel-test-support treadle-objects)
target_sources(test_modules PRIVATE module.c)
