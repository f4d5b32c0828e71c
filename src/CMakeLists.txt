# Each folder adds its sources to the target of its layer. The libraries are static unless
# BUILD_SHARED_LIBS is on.

# treadle_add_layer(NAME) makes libNAME from the objects of NAME-objects. Tests that reach past the
# public headers link the objects.
function(treadle_add_layer name)
  add_library(${name}-objects OBJECT)
  target_include_directories(${name}-objects PUBLIC ${PROJECT_SOURCE_DIR}/include
                                             PRIVATE ${PROJECT_SOURCE_DIR}/src)
  add_library(${name})
  target_link_libraries(${name} PRIVATE ${name}-objects)
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/include)
endfunction()

treadle_add_layer(treadle)
target_link_libraries(treadle-objects PUBLIC m ${CMAKE_DL_LIBS} Threads::Threads)
add_subdirectory(core)
add_subdirectory(drivers)
add_subdirectory(kernels)
add_subdirectory(ops)
add_subdirectory(runtime)
add_subdirectory(weights)
add_subdirectory(reference)
add_subdirectory(check)

if(TREADLE_RUNNER)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(jansson REQUIRED IMPORTED_TARGET GLOBAL jansson)

  treadle_add_layer(treadle-model)
  target_link_libraries(treadle-model-objects PUBLIC treadle PkgConfig::jansson m Threads::Threads)
  target_link_libraries(treadle-model PUBLIC treadle)
  add_subdirectory(formats)
  add_subdirectory(text)
  add_subdirectory(models)
  add_subdirectory(engine)

  add_subdirectory(hub)
  add_subdirectory(cli)
  add_subdirectory(server)
endif()
