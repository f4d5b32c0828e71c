# What a wheel holds beside the Python files:
#
#   treadle/libtreadle.so
#   treadle/bin/treadle    the program
#   treadle/lib/           the build machine's jansson, PCRE2 and utf8proc, with their notices
#
# Those three are copied, not linked in, since distributions' static builds of them need not be
# position-independent. libcurl and libmicrohttpd are opened at run time, from the system.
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

# A wheel holds no links, so each file gets the name that the loader looks for.
install(CODE [[
  file(GET_RUNTIME_DEPENDENCIES MODULES $<TARGET_FILE:treadle-python>
       PRE_INCLUDE_REGEXES jansson pcre2 utf8proc PRE_EXCLUDE_REGEXES .
       RESOLVED_DEPENDENCIES_VAR libraries)
  foreach(library IN LISTS libraries)
    get_filename_component(name ${library} NAME)
    get_filename_component(file ${library} REALPATH)
    file(INSTALL ${file} DESTINATION ${CMAKE_INSTALL_PREFIX}/treadle/lib RENAME ${name})
  endforeach()
]])
foreach(package libjansson-dev libpcre2-dev libutf8proc-dev) # where Debian keeps them
  get_filename_component(notice /usr/share/doc/${package}/copyright REALPATH)
  install(FILES ${notice} DESTINATION treadle/lib RENAME ${package}.copyright OPTIONAL)
endforeach()
