#include "cpu/kernels/table.hpp"

#include "cpu/kernels/simd.hpp"

namespace tilednn::cpu::TILEDNN_ISA {

extern const MapKernels map_kernels;
extern const CellKernels cell_kernels;
extern const ReduceKernels reduce_kernels;
extern const SparseKernels sparse_kernels;
extern const StencilKernels stencil_kernels;
extern const TileKernels tile_kernels;
extern const WindowKernels window_kernels;
extern const WinogradKernels winograd_kernels;

constexpr const char* kName = HWY_TARGET == HWY_AVX3   ? "avx512"
                              : HWY_TARGET == HWY_AVX2 ? "avx2"
                              : HWY_TARGET == HWY_SSE2 ? "sse2"
                                                       : "baseline";

extern const Kernels table{kName,          kLanes,          map_kernels,     cell_kernels,
                           reduce_kernels, sparse_kernels,  stencil_kernels, tile_kernels,
                           window_kernels, winograd_kernels};

}  // namespace tilednn::cpu::TILEDNN_ISA
