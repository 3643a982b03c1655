#include "cpu/kernels/table.hpp"

#include <utility>

#include "cpu/kernels/simd.hpp"

namespace tilednn::cpu::TILEDNN_ISA {

extern const AttentionKernels attention_kernels;
extern const MapKernels map_kernels;
extern const CellKernels cell_kernels;
extern const ReduceKernels reduce_kernels;
extern const NarrowKernels narrow_kernels;
extern const SparseKernels sparse_kernels;
extern const StencilKernels stencil_kernels;
extern const TileKernels tile_kernels;
extern const WindowKernels window_kernels;
extern const WinogradKernels winograd_kernels;
extern const WordKernels word_kernels;
const DecodeKernels* find_decode_kernels(dnnl_data_type_t, Coding, DecodedForm);

constexpr std::pair kSet = HWY_TARGET == HWY_AVX3   ? std::pair("avx512", dnnl_cpu_isa_avx512_core)
                           : HWY_TARGET == HWY_AVX2 ? std::pair("avx2", dnnl_cpu_isa_avx2)
                           : HWY_TARGET == HWY_SSE2 ? std::pair("sse2", dnnl_cpu_isa_default)
                           : HWY_TARGET_IS_NEON     ? std::pair("neon", dnnl_cpu_isa_default)
                                                    : std::pair("baseline", dnnl_cpu_isa_default);

extern const Kernels table{kSet.first,
                           kSet.second,
                           kLanes,
                           map_kernels,
                           cell_kernels,
                           reduce_kernels,
                           sparse_kernels,
                           stencil_kernels,
                           tile_kernels,
                           window_kernels,
                           winograd_kernels,
                           kRealType == dnnl_f32 ? &word_kernels : nullptr,
                           kRealType == dnnl_f32 ? find_decode_kernels : nullptr,
                           kRealType == dnnl_f32 ? &narrow_kernels : nullptr,
                           kRealType == dnnl_f32 ? &attention_kernels : nullptr};

}  // namespace tilednn::cpu::TILEDNN_ISA
