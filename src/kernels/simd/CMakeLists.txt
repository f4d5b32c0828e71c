# The CPU kernels are written once, over vector.h, and compiled for each level of instructions.
set(cpu_kernels
    codes.c line.c panel.c
    ../attention/cpu_decode.c ../attention/cpu_products.c ../attention/cpu_task.c
    ../attention/cpu_tiled.c
    ../matmul/cpu_codes.c ../matmul/cpu_dots.c ../matmul/cpu_results.c
    ../sample/cpu_scan.c)
foreach(op IN LISTS operators)
  list(APPEND cpu_kernels ../${op}/cpu.c)
endforeach()

# treadle_add_cpu_level(LEVEL FLAG...) adds a copy of them built on LEVEL.h. Each copy is a set of
# generated one-line files, so that it is made of ordinary sources of the library.
function(treadle_add_cpu_level level)
  foreach(kernel IN LISTS cpu_kernels)
    string(REGEX REPLACE "^\\.\\./" "" name ${kernel})
    set(copy ${CMAKE_CURRENT_BINARY_DIR}/${level}/${name})
    cmake_path(ABSOLUTE_PATH kernel NORMALIZE)
    file(CONFIGURE OUTPUT ${copy}
         CONTENT "#include \"${kernel}\" // NOLINT(bugprone-suspicious-include)\n")
    target_sources(treadle-objects PRIVATE ${copy})
    set_source_files_properties(${copy} TARGET_DIRECTORY treadle-objects
                                PROPERTIES COMPILE_OPTIONS "${ARGN}")
  endforeach()
endfunction()

# The same for one kernel that only some levels have, or whose flags go beyond those of its level.
function(treadle_add_cpu_kernel cpu_kernels level)
  treadle_add_cpu_level(${level} ${ARGN})
endfunction()

# The portable level is the files themselves.
target_sources(treadle-objects PRIVATE ${cpu_kernels})

include(CheckSymbolExists)
check_symbol_exists(__x86_64__ "" TREADLE_X86_64)
check_symbol_exists(__aarch64__ "" TREADLE_ARM64)
if(NOT TREADLE_SIMD)
  target_compile_definitions(treadle-objects PUBLIC TRD_PORTABLE_ONLY)
elseif(TREADLE_X86_64)
  set(avx2 -mavx2 -mfma -mf16c)
  treadle_add_cpu_level(avx2 -DTRD_LEVEL_AVX2 ${avx2})
  set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  treadle_add_cpu_level(avx512 -DTRD_LEVEL_AVX512 ${avx512})
  treadle_add_cpu_kernel(../matmul/cpu_integer.c avx2 -DTRD_LEVEL_AVX2 ${avx2})
  treadle_add_cpu_kernel(../matmul/cpu_integer.c avx512 -DTRD_LEVEL_AVX512 ${avx512} -mavx512vnni)
  treadle_add_cpu_kernel(../matmul/cpu_bf16.c avx512 -DTRD_LEVEL_AVX512 ${avx512})
  treadle_add_cpu_kernel(../attention/cpu_amx.c avx512 -DTRD_LEVEL_AVX512 ${avx512})
elseif(TREADLE_ARM64)
  treadle_add_cpu_level(neon -DTRD_LEVEL_NEON)
  if(NOT APPLE) # whose compilers take the dot products for granted
    set(dot_products -march=armv8.2-a+dotprod)
  endif()
  treadle_add_cpu_kernel(../matmul/cpu_integer.c neon -DTRD_LEVEL_NEON ${dot_products})
endif()
