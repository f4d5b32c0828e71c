# The copy of libtreadle that the Python package loads, linked from the same objects.
add_library(treadle-python MODULE)
target_link_libraries(treadle-python PRIVATE treadle-objects)
set_target_properties(treadle-python PROPERTIES OUTPUT_NAME treadle)

if(SKBUILD)
  install(TARGETS treadle-python DESTINATION treadle)
endif()
