# What a wheel holds beside the Python files:
#
#   treadle/libtreadle.so
#   treadle/bin/treadle    the program
#   treadle/lib/           the build machine's jansson, PCRE2 and utf8proc, with their notices
#
# libcurl and libmicrohttpd are opened at run time, from the system.
add_custom_target(treadle-wheel DEPENDS treadle-python)
install(TARGETS treadle-python DESTINATION treadle)
if(NOT TREADLE_RUNNER)
  return()
endif()

set(origin $ORIGIN)
if(APPLE)
  set(origin @loader_path)
endif()
set_target_properties(treadle-python PROPERTIES INSTALL_RPATH ${origin}/lib)
set_target_properties(treadle-program PROPERTIES INSTALL_RPATH ${origin}/../lib)
add_dependencies(treadle-wheel treadle-program)
install(TARGETS treadle-program DESTINATION treadle/bin)

install(SCRIPT ${PROJECT_SOURCE_DIR}/cmake/package/bundle.cmake)
install(CODE [[treadle_bundle($<TARGET_FILE:treadle-python> ${CMAKE_INSTALL_PREFIX}/treadle/lib)]])
