// The entry points of the kernels of narrow types.
#pragma once

#include "cpu/kernels/elements.hpp"
#include "cpu/kernels/narrow.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

template <dnnl_data_type_t>
struct Pooling {
  static const NarrowKernels::OfType::Streams kStreams;
};
void interleave(const Interleaved&);
void transpose_halves(const uint16_t*, Dim, uint16_t*, Dim, Dim, Dim);

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
