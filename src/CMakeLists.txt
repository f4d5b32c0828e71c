# Each folder adds its sources to the objects of its layer: see cmake/Layers.cmake.

treadle_add_layer(treadle SYSTEM m ${CMAKE_DL_LIBS} Threads::Threads)
add_subdirectory(core)
add_subdirectory(drivers)
add_subdirectory(kernels)
add_subdirectory(ops)
add_subdirectory(runtime)
add_subdirectory(weights)
add_subdirectory(reference)
add_subdirectory(check)
add_subdirectory(devices)

if(TREADLE_RUNNER)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(jansson REQUIRED IMPORTED_TARGET GLOBAL jansson)

  treadle_add_layer(treadle-model ABOVE treadle SYSTEM m Threads::Threads)
  target_link_libraries(treadle-model-objects PUBLIC PkgConfig::jansson)
  add_subdirectory(formats)
  add_subdirectory(text)
  add_subdirectory(models)
  add_subdirectory(engine)

  add_subdirectory(hub)
  add_subdirectory(cli)
  add_subdirectory(server)
endif()
