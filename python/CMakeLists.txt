# The one library that the Python package loads: both layers, linked from the same objects, and the
# little that it needs beside them.
add_library(treadle-python MODULE native/launch.c)
target_include_directories(treadle-python PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(treadle-python PRIVATE treadle-objects)
set_target_properties(treadle-python PROPERTIES OUTPUT_NAME treadle)
if(TREADLE_RUNNER)
  target_sources(treadle-python PRIVATE native/models.c)
  target_link_libraries(treadle-python PRIVATE treadle-model-objects treadle-hub)
endif()

if(SKBUILD)
  include(wheel.cmake)
endif()
