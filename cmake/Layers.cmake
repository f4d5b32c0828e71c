# treadle_add_layer(NAME [ABOVE LAYER] SYSTEM LIBRARY...) makes both kinds of libNAME from one set
# of objects:
#
#   NAME-objects           takes the sources. Tests that reach past the public headers link it
#   treadle::NAME          the shared library, as the installed package names it
#   treadle::NAME-static   the static one
#   NAME                   the static one, or with BUILD_SHARED_LIBS the shared one
#
# The objects do not link the layer below, since each kind of library takes its own kind of that.
function(treadle_add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" ABOVE SYSTEM)
  add_library(${name}-objects OBJECT)
  target_include_directories(${name}-objects PUBLIC ${PROJECT_SOURCE_DIR}/include
                                             PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name}-objects PUBLIC ${layer_SYSTEM})

  if(BUILD_SHARED_LIBS)
    set(shared ${name})
    set(static ${name}-static)
  else()
    set(shared ${name}-shared)
    set(static ${name})
  endif()
  add_library(${shared} SHARED)
  add_library(${static} STATIC)
  add_library(treadle::${name} ALIAS ${shared})
  add_library(treadle::${name}-static ALIAS ${static})
  # The API only grows, so the soname stays.
  set_target_properties(${shared} PROPERTIES EXPORT_NAME ${name} VERSION ${PROJECT_VERSION}
                                             SOVERSION 0)
  set_target_properties(${static} PROPERTIES EXPORT_NAME ${name}-static)

  foreach(library ${shared} ${static})
    set_target_properties(${library} PROPERTIES OUTPUT_NAME ${name})
    target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
    target_link_libraries(${library} PRIVATE $<BUILD_INTERFACE:${name}-objects> ${layer_SYSTEM})
  endforeach()
  if(layer_ABOVE)
    target_link_libraries(${shared} PUBLIC treadle::${layer_ABOVE})
    target_link_libraries(${static} PUBLIC treadle::${layer_ABOVE}-static)
  endif()
endfunction()
