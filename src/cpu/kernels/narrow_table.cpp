// The table of kernels for narrow types.
#include "cpu/kernels/narrow_codes.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

namespace {

template <dnnl_data_type_t kType>
constexpr NarrowKernels::OfType kOfType{kType, Pooling<kType>::kStreams};

}  // namespace

extern const NarrowKernels narrow_kernels{
    {kOfType<dnnl_bf16>, kOfType<dnnl_f16>, kOfType<dnnl_s8>, kOfType<dnnl_u8>},
    transpose_halves,
    interleave};

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
