# The driver is part of the library on a Mac alone, but tests/metal runs it elsewhere.
add_library(treadle-metal-driver INTERFACE)
target_sources(treadle-metal-driver INTERFACE
  api.c driver.c interop.c list.c memory.c pipeline.c queue.c)

if(TREADLE_HAS_METAL)
  get_target_property(driver treadle-metal-driver INTERFACE_SOURCES)
  target_sources(treadle-objects PRIVATE ${driver})
else()
  target_sources(treadle-objects PRIVATE absent.c)
endif()
