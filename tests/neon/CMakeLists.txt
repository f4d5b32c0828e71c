# A project of its own, which `make test-neon` builds for 64-bit Arm and runs under qemu-user.
cmake_minimum_required(VERSION 3.21)
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
project(treadle-neon LANGUAGES C)

set(CMAKE_C_FLAGS -O2)
set(TREADLE_CUDA OFF)
set(TREADLE_RUNNER OFF)
set(TREADLE_WERROR ON)
add_subdirectory(../.. treadle EXCLUDE_FROM_ALL)

add_executable(check_neon check_neon.c)
target_link_libraries(check_neon PRIVATE treadle)
