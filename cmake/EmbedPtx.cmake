# Writes STEM.ptx as a C string in STEM.inc, without its comments and spacing.
file(READ ${STEM}.ptx text)
string(REGEX REPLACE "//[^\n]*" "" text "${text}")
string(REGEX REPLACE "[ \t]*\n[ \t\n]*" "\n" text "${text}")
string(REPLACE " \t" " " text "${text}")
string(REPLACE ", " "," text "${text}")

# Each late value leaves an empty object that nothing reads.
string(REGEX REPLACE "\n\\.global \\.align 1 \\.b8 [a-z0-9_]+\\[1\\];" "" text "${text}")

# nvcc names its own version of PTX, which older drivers refuse. The kernels need only CUDA 12.0's.
string(REGEX REPLACE "\\.version [0-9.]+" ".version 8.0" text "${text}")
string(REGEX REPLACE "\n\\.pragma \"used_bytes_mask [0-9]+\";" "" text "${text}") # a hint from 8.3
if(HOPPER)
  string(REPLACE ".target sm_80" ".target sm_90a" text "${text}")
endif()

string(REPLACE "\"" "\\\"" text "${text}")
string(REPLACE "\n" "\\n" text "${text}")
file(WRITE ${STEM}.inc "\"${text}\"\n")
