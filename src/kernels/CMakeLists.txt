foreach(op attention cache_write copy_pages elementwise gather matmul merge norm pool rope
           sample softmax)
  target_sources(treadle-objects PRIVATE ${op}/variants.c)
endforeach()
add_subdirectory(simd)

foreach(op cache_write copy_pages elementwise gather merge norm pool rope softmax)
  treadle_add_shader(${op} ${op}/${op}.comp)
endforeach()

foreach(kernel attention/combine attention/decode attention/schedule attention/tiled
               gather/packed matmul/matvec matmul/matvec_packed matmul/stage matmul/tiled
               matmul/vecmat rope/step sample/draw sample/scan)
  string(REPLACE / _ name ${kernel})
  treadle_add_shader(${name} ${kernel}.comp)
endforeach()

foreach(kernel attention/coopmat attention/coopmat_decode
               matmul/coopmat matmul/coopmat_split matmul/coopmat2)
  string(REPLACE / _ name ${kernel})
  treadle_add_shader(${name}_f16 ${kernel}.comp MATRICES)
  treadle_add_shader(${name}_bf16 ${kernel}.comp MATRICES DEFINE OPERAND_BF16)
endforeach()
treadle_add_shader(attention_coopmat2_f16 attention/coopmat.comp MATRICES DEFINE CONVERTS)
treadle_add_shader(attention_coopmat2_bf16 attention/coopmat.comp MATRICES
                   DEFINE CONVERTS OPERAND_BF16)

foreach(op cache_write copy_pages elementwise gather merge pool rope softmax)
  treadle_add_cuda(${op} ${op}/${op}.cu)
endforeach()
treadle_add_cuda(norm_quads norm/norm.cu DEFINE QUADS=true)
treadle_add_cuda(norm_strided norm/norm.cu DEFINE QUADS=false)
treadle_add_cuda(rope_whole_1 rope/whole.cu DEFINE TURNS=1)
treadle_add_cuda(rope_whole_2 rope/whole.cu DEFINE TURNS=2)
treadle_add_cuda(sample_draw sample/cuda/draw.cu)
treadle_add_cuda(sample_scan sample/cuda/scan.cu)

target_sources(treadle-objects PRIVATE gather/cuda/packed_rows.c)
treadle_add_cuda(gather_packed gather/cuda/packed.cu)

target_sources(treadle-objects PRIVATE matmul/cuda/matvec_rows.c matmul/cuda/thin_rows.c)
foreach(kernel matvec matvec_any vecmat)
  treadle_add_cuda(matmul_${kernel} matmul/cuda/${kernel}.cu)
endforeach()
treadle_add_cuda(matmul_matvec_packed matmul/cuda/matvec_packed.cu DEFINE INTEGERS=0)
treadle_add_cuda(matmul_matvec_integers matmul/cuda/matvec_packed.cu DEFINE INTEGERS=1)
treadle_add_cuda(matmul_thin matmul/cuda/thin.cu DEFINE PACKED=0)
treadle_add_cuda(matmul_thin_packed matmul/cuda/thin.cu DEFINE PACKED=1)

target_sources(treadle-objects PRIVATE attention/cuda/decode_variants.c)
foreach(kernel combine decode decode_plain schedule)
  treadle_add_cuda(attention_${kernel} attention/cuda/${kernel}.cu)
endforeach()

target_sources(treadle-objects PRIVATE matmul/cuda/tiles.c)
treadle_add_cuda(matmul_stage matmul/cuda/stage.cu)
foreach(size 128 256)
  treadle_add_cuda(matmul_wgmma_${size} matmul/cuda/wgmma.cu HOPPER DEFINE LINES=${size})
  treadle_add_cuda(matmul_wgmma_packed_${size} matmul/cuda/wgmma_packed.cu HOPPER DEFINE ROWS=${size})
endforeach()
foreach(size 64 128)
  treadle_add_cuda(matmul_mma_${size} matmul/cuda/mma.cu DEFINE SIZE=${size} PACKED=false)
  treadle_add_cuda(matmul_mma_packed_${size} matmul/cuda/mma.cu DEFINE SIZE=${size} PACKED=true)
  treadle_add_cuda(matmul_tiled_${size} matmul/cuda/tiled.cu DEFINE SIZE=${size})
endforeach()

target_sources(treadle-objects PRIVATE attention/cuda/prefill_variants.c)
treadle_add_cuda(attention_tiled_plain attention/cuda/tiled_plain.cu)
treadle_add_cuda(attention_tiled_128 attention/cuda/tiled.cu DEFINE WIDTH=128 BANDS=2)
treadle_add_cuda(attention_tiled_256 attention/cuda/tiled.cu DEFINE WIDTH=256 BANDS=1)
treadle_add_cuda(attention_hopper_64 attention/cuda/hopper.cu HOPPER DEFINE WIDTH=64 KEYS=128)
treadle_add_cuda(attention_hopper_128 attention/cuda/hopper.cu HOPPER DEFINE WIDTH=128 KEYS=128)
treadle_add_cuda(attention_hopper_256 attention/cuda/hopper.cu HOPPER DEFINE WIDTH=256 KEYS=64)
