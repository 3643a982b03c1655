// An instruction set is one table of kernels and block sizes.
#pragma once

#include "cpu/kernels/cell.hpp"
#include "cpu/kernels/decode.hpp"
#include "cpu/kernels/map.hpp"
#include "cpu/kernels/reduce.hpp"
#include "cpu/kernels/sparse.hpp"
#include "cpu/kernels/tile.hpp"

namespace tilednn::cpu {

/// Whether the CPU and the user's limit allow an instruction set. The first call fixes the limit.
bool may_use(dnnl_cpu_isa_t);

}  // namespace tilednn::cpu

namespace tilednn::cpu::inline TILEDNN_PRECISION {

struct AttentionKernels;
struct NarrowKernels;
struct WinogradKernels;
struct StencilKernels;
struct WindowKernels;
struct WordKernels;

struct Kernels {
  const char* name;
  dnnl_cpu_isa_t needs;
  int lanes;  ///< values in a vector
  const MapKernels& map;
  const CellKernels& cell;
  const ReduceKernels& reduce;
  const SparseKernels& sparse;
  const StencilKernels& stencil;
  const TileKernels& tile;
  const WindowKernels& window;
  const WinogradKernels& winograd;
  const WordKernels* words;           ///< null unless `Real` is float
  FindDecodeKernels decode;           ///< likewise
  const NarrowKernels* narrow;        ///< likewise
  const AttentionKernels* attention;  ///< likewise
};

/// The best table that this CPU and the user's limit allow. The first call fixes it.
const Kernels& kernels();

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
