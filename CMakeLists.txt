cmake_minimum_required(VERSION 3.21)
project(treadle VERSION 0.1.0 LANGUAGES C)

option(TREADLE_RUNNER "Build libtreadle-model and the treadle program" ON)
option(TREADLE_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(TREADLE_WERROR "Treat warnings as errors" OFF)
option(TREADLE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(Settings)
include(Shaders)
if(TREADLE_TESTS)
  include(Testing)
endif()

add_subdirectory(src)
if(TREADLE_TESTS)
  add_subdirectory(tests)
endif()
