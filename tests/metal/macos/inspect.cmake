# LIBRARY is 64-bit Mach-O for arm64, and holds the Metal driver and kernels.
file(READ ${LIBRARY} start LIMIT 8 HEX)
file(STRINGS ${LIBRARY} kernels REGEX "^kernel void main0")
file(STRINGS ${LIBRARY} driver REGEX "Metal.framework")
list(LENGTH kernels count)
if(NOT start STREQUAL "cffaedfe0c000001" OR count EQUAL 0 OR NOT driver)
  message(FATAL_ERROR "${LIBRARY} begins with ${start}, and has ${count} Metal kernels.")
endif()
message(STATUS "${LIBRARY} is for arm64 macOS, with ${count} Metal kernels")
