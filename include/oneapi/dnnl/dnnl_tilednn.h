// What tileDNN adds to oneDNN's C API. Guard its use with `#ifdef TILEDNN`.
#pragma once

#include "oneapi/dnnl/dnnl_config.h"
#include "oneapi/dnnl/dnnl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

// Why this thread's last failed call failed, or "" if none has. Never null. The text is valid
// until the thread's next call into the library.
DNNL_API const char* dnnl_tilednn_last_error(void);

// Makes a descriptor like `pd`, in which one scalar has a double's precision, for f64 tensors.
// `which` is the scalar's query: dnnl_query_alpha_f32, or that of beta, epsilon, k or p. `pd` must
// have been made with `(float)value`, which queries go on reporting.
DNNL_API dnnl_status_t dnnl_tilednn_primitive_desc_refine(dnnl_primitive_desc_t* refined,
                                                          const_dnnl_primitive_desc_t pd,
                                                          dnnl_query_t which, double value);

// The primitive kind of fused attention, and its flags.
#define dnnl_tilednn_attention ((dnnl_primitive_kind_t)0x7000)
enum {
  dnnl_tilednn_attention_causal = 1,
  // A query whose scores are all minus infinity gives zeros, in `log_sums` too, and not NaN.
  dnnl_tilednn_attention_inf_as_zero = 2,
};

// dst = softmax(scores) x value, where scores = post_ops(scale * query x key). Post-ops work on the
// scores, and their tensors broadcast to those. All four tensors have one rank; leading axes are a
// batch, along which the inputs broadcast.
//
//     query     DNNL_ARG_SRC_0  queries x depth
//     key       DNNL_ARG_SRC_1  depth x keys
//     value     DNNL_ARG_SRC_2  keys x width
//     dst       DNNL_ARG_DST    queries x width
//     log_sums  DNNL_ARG_DST_1  queries x 1: log(sum of exp(scores)), for a gradient; may be null
//     diagonal  DNNL_ARG_SHIFT  one s32; 0 if null
//     fill      DNNL_ARG_BIAS   one number; minus infinity if null
//
// Only causal attention has the last two: after the post-ops, its score (i, j) becomes `fill` where
// j > i + diagonal.
DNNL_API dnnl_status_t dnnl_tilednn_attention_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, const_dnnl_memory_desc_t query,
    const_dnnl_memory_desc_t key, const_dnnl_memory_desc_t value, const_dnnl_memory_desc_t dst,
    const_dnnl_memory_desc_t log_sums, float scale, unsigned flags,
    const_dnnl_memory_desc_t diagonal, const_dnnl_memory_desc_t fill,
    const_dnnl_primitive_attr_t attr);

#ifdef __cplusplus
}
#endif
