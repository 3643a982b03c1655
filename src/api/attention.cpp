// The extension that makes descriptors of fused attention.
#include "ops/attention.hpp"

#include "api/creation.hpp"

using namespace tilednn;
using namespace tilednn::api;

dnnl_status_t dnnl_tilednn_attention_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, const_dnnl_memory_desc_t query,
    const_dnnl_memory_desc_t key, const_dnnl_memory_desc_t value, const_dnnl_memory_desc_t dst,
    const_dnnl_memory_desc_t log_sums, float scale, unsigned flags,
    const_dnnl_memory_desc_t diagonal, const_dnnl_memory_desc_t fill,
    const_dnnl_primitive_attr_t attr) {
  return plan({"attention"}, pd, engine, attr, [&](const Attributes& attributes) {
    require(flags <= (dnnl_tilednn_attention_causal | dnnl_tilednn_attention_inf_as_zero),
            "`flags` is ", flags, ", which has bits that attention does not know");
    const bool gives_zeros = flags & dnnl_tilednn_attention_inf_as_zero;
    return ops::attention(
        {OBJECT(query), OBJECT(key), OBJECT(value), OBJECT(dst), optional_layout(diagonal),
         optional_layout(fill), &optional_layout(log_sums)},
        {scale, (flags & dnnl_tilednn_attention_causal) != 0,
         gives_zeros ? ops::kSoftmaxInfAsZero : dnnl_softmax_accurate},
        attributes);
  });
}
