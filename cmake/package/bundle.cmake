# treadle_bundle(BINARY FOLDER) copies the build machine's jansson, PCRE2 and utf8proc, which BINARY
# links, into FOLDER with their notices. They are not linked in, since distributions' static builds
# of them need not be position-independent. For scripts that run while installing.
function(treadle_bundle binary folder)
  file(GET_RUNTIME_DEPENDENCIES MODULES ${binary} RESOLVED_DEPENDENCIES_VAR libraries
       PRE_INCLUDE_REGEXES jansson pcre2 utf8proc PRE_EXCLUDE_REGEXES .)
  # A wheel holds no links, so each file gets the name that the loader looks for.
  foreach(library IN LISTS libraries)
    get_filename_component(name ${library} NAME)
    get_filename_component(file ${library} REALPATH)
    file(INSTALL ${file} DESTINATION ${folder} RENAME ${name})
  endforeach()
  foreach(package libjansson-dev libpcre2-dev libutf8proc-dev) # where Debian keeps them
    get_filename_component(notice /usr/share/doc/${package}/copyright REALPATH)
    file(INSTALL ${notice} DESTINATION ${folder} RENAME ${package}.copyright OPTIONAL)
  endforeach()
endfunction()
