// Attributes, which change how a primitive computes, and post-ops, which it applies to its result.
#pragma once

#include "oneapi/dnnl/dnnl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

DNNL_API dnnl_status_t dnnl_primitive_attr_create(dnnl_primitive_attr_t* attr);
DNNL_API dnnl_status_t dnnl_primitive_attr_clone(dnnl_primitive_attr_t* attr,
                                                 const_dnnl_primitive_attr_t original);
DNNL_API dnnl_status_t dnnl_primitive_attr_destroy(dnnl_primitive_attr_t attr);

DNNL_API dnnl_status_t dnnl_primitive_attr_get_scratchpad_mode(const_dnnl_primitive_attr_t attr,
                                                               dnnl_scratchpad_mode_t* mode);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_scratchpad_mode(dnnl_primitive_attr_t attr,
                                                               dnnl_scratchpad_mode_t mode);

// Accuracy. `apply_to_int` lets the mode cover integer weights too.
DNNL_API dnnl_status_t dnnl_primitive_attr_get_fpmath_mode(const_dnnl_primitive_attr_t attr,
                                                           dnnl_fpmath_mode_t* mode);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_fpmath_mode(dnnl_primitive_attr_t attr,
                                                           dnnl_fpmath_mode_t mode);
DNNL_API dnnl_status_t dnnl_primitive_attr_get_fpmath_mode_v2(const_dnnl_primitive_attr_t attr,
                                                              dnnl_fpmath_mode_t* mode,
                                                              int* apply_to_int);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_fpmath_mode_v2(dnnl_primitive_attr_t attr,
                                                              dnnl_fpmath_mode_t mode,
                                                              int apply_to_int);
DNNL_API dnnl_status_t dnnl_primitive_attr_get_accumulation_mode(const_dnnl_primitive_attr_t attr,
                                                                 dnnl_accumulation_mode_t* mode);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_accumulation_mode(dnnl_primitive_attr_t attr,
                                                                 dnnl_accumulation_mode_t mode);
DNNL_API dnnl_status_t dnnl_primitive_attr_get_deterministic(const_dnnl_primitive_attr_t attr,
                                                             int* value);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_deterministic(dnnl_primitive_attr_t attr, int value);
DNNL_API dnnl_status_t dnnl_primitive_attr_get_rounding(dnnl_primitive_attr_t attr, int arg,
                                                        dnnl_rounding_mode_t* mode);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_rounding(dnnl_primitive_attr_t attr, int arg,
                                                        dnnl_rounding_mode_t mode);

// Quantization of argument `arg`, whose values are passed at execution. Bit i of `mask` is set if
// they vary along axis i; `group_dims` says how many neighbours share one.
DNNL_API dnnl_status_t dnnl_primitive_attr_set_scales_mask(dnnl_primitive_attr_t attr, int arg,
                                                           int mask);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_scales(dnnl_primitive_attr_t attr, int arg, int mask,
                                                      int group_ndims, const dnnl_dims_t group_dims,
                                                      dnnl_data_type_t type);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_scales_v2(dnnl_primitive_attr_t attr, int arg,
                                                         int mask, int ndims,
                                                         const dnnl_dims_t group_dims,
                                                         dnnl_data_type_t type, int is_on_host);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_scales_v3(dnnl_primitive_attr_t attr, int arg,
                                                         int mask, int ndims,
                                                         const dnnl_dims_t group_dims,
                                                         dnnl_data_type_t type, int is_on_host,
                                                         dnnl_quantization_mode_t qmode);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_zero_points_mask(dnnl_primitive_attr_t attr, int arg,
                                                                int mask);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_zero_points(dnnl_primitive_attr_t attr, int arg,
                                                           int mask, int group_ndims,
                                                           const dnnl_dims_t group_dims,
                                                           dnnl_data_type_t type);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_zero_points_v2(dnnl_primitive_attr_t attr, int arg,
                                                              int mask, int ndims,
                                                              const dnnl_dims_t group_dims,
                                                              dnnl_data_type_t type,
                                                              int is_on_host);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_precomputed_reductions(dnnl_primitive_attr_t attr,
                                                                      int arg, int mask,
                                                                      int group_ndims,
                                                                      const dnnl_dims_t group_dims,
                                                                      dnnl_data_type_t type);

// Quantization of recurrent networks, whose values are copied now.
DNNL_API dnnl_status_t dnnl_primitive_attr_get_rnn_data_qparams(const_dnnl_primitive_attr_t attr,
                                                                float* scale, float* shift);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_rnn_data_qparams(dnnl_primitive_attr_t attr,
                                                                float scale, float shift);
DNNL_API dnnl_status_t dnnl_primitive_attr_get_rnn_weights_qparams(const_dnnl_primitive_attr_t attr,
                                                                   dnnl_dim_t* count, int* mask,
                                                                   const float** scales);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_rnn_weights_qparams(dnnl_primitive_attr_t attr,
                                                                   dnnl_dim_t count, int mask,
                                                                   const float* scales);
DNNL_API dnnl_status_t dnnl_primitive_attr_get_rnn_weights_projection_qparams(
    const_dnnl_primitive_attr_t attr, dnnl_dim_t* count, int* mask, const float** scales);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_rnn_weights_projection_qparams(
    dnnl_primitive_attr_t attr, dnnl_dim_t count, int mask, const float* scales);

// Dropout of the result; `mask` describes the tensor that records what was kept.
DNNL_API dnnl_status_t dnnl_primitive_attr_get_dropout(const_dnnl_primitive_attr_t attr,
                                                       const_dnnl_memory_desc_t* mask);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_dropout(dnnl_primitive_attr_t attr,
                                                       const_dnnl_memory_desc_t mask);
DNNL_API dnnl_status_t dnnl_primitive_attr_get_dropout_v2(const_dnnl_primitive_attr_t attr,
                                                          const_dnnl_memory_desc_t* mask,
                                                          dnnl_data_type_t* seed_type,
                                                          int* use_offset, int* use_host_scalars);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_dropout_v2(dnnl_primitive_attr_t attr,
                                                          const_dnnl_memory_desc_t mask,
                                                          dnnl_data_type_t seed_type,
                                                          int use_offset, int use_host_scalars);

// Setting copies the chain.
DNNL_API dnnl_status_t dnnl_primitive_attr_get_post_ops(const_dnnl_primitive_attr_t attr,
                                                        const_dnnl_post_ops_t* post_ops);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_post_ops(dnnl_primitive_attr_t attr,
                                                        const_dnnl_post_ops_t post_ops);

// A chain of post-ops runs in the order in which they were appended.
DNNL_API dnnl_status_t dnnl_post_ops_create(dnnl_post_ops_t* post_ops);
DNNL_API dnnl_status_t dnnl_post_ops_clone(dnnl_post_ops_t* post_ops,
                                           const_dnnl_post_ops_t original);
DNNL_API dnnl_status_t dnnl_post_ops_destroy(dnnl_post_ops_t post_ops);
DNNL_API int dnnl_post_ops_len(const_dnnl_post_ops_t post_ops);
DNNL_API dnnl_primitive_kind_t dnnl_post_ops_get_kind(const_dnnl_post_ops_t post_ops, int index);

// Adds scale * (dst - zero_point), where dst is what the destination held before.
DNNL_API dnnl_status_t dnnl_post_ops_append_sum(dnnl_post_ops_t post_ops, float scale,
                                                int32_t zero_point, dnnl_data_type_t type);
DNNL_API dnnl_status_t dnnl_post_ops_get_params_sum(const_dnnl_post_ops_t post_ops, int index,
                                                    float* scale, int32_t* zero_point,
                                                    dnnl_data_type_t* type);

DNNL_API dnnl_status_t dnnl_post_ops_append_eltwise(dnnl_post_ops_t post_ops,
                                                    dnnl_alg_kind_t algorithm, float alpha,
                                                    float beta);
DNNL_API dnnl_status_t dnnl_post_ops_get_params_eltwise(const_dnnl_post_ops_t post_ops, int index,
                                                        dnnl_alg_kind_t* algorithm, float* alpha,
                                                        float* beta);

// The operand is passed as DNNL_ARG_ATTR_MULTIPLE_POST_OP(index) | DNNL_ARG_SRC_1.
DNNL_API dnnl_status_t dnnl_post_ops_append_binary(dnnl_post_ops_t post_ops,
                                                   dnnl_alg_kind_t algorithm,
                                                   const_dnnl_memory_desc_t src1);
DNNL_API dnnl_status_t dnnl_post_ops_append_binary_v2(dnnl_post_ops_t post_ops,
                                                      dnnl_alg_kind_t algorithm,
                                                      const_dnnl_memory_desc_t src1,
                                                      const_dnnl_memory_desc_t src2);
DNNL_API dnnl_status_t dnnl_post_ops_get_params_binary(const_dnnl_post_ops_t post_ops, int index,
                                                       dnnl_alg_kind_t* algorithm,
                                                       const_dnnl_memory_desc_t* src1);
DNNL_API dnnl_status_t dnnl_post_ops_get_params_binary_v2(const_dnnl_post_ops_t post_ops, int index,
                                                          dnnl_alg_kind_t* algorithm,
                                                          const_dnnl_memory_desc_t* src1,
                                                          const_dnnl_memory_desc_t* src2);

// The slopes are passed as DNNL_ARG_ATTR_MULTIPLE_POST_OP(index) | DNNL_ARG_WEIGHTS.
DNNL_API dnnl_status_t dnnl_post_ops_append_prelu(dnnl_post_ops_t post_ops, int mask);
DNNL_API dnnl_status_t dnnl_post_ops_get_params_prelu(const_dnnl_post_ops_t post_ops, int index,
                                                      int* mask);

// A square depthwise convolution, whose arguments carry the flag DNNL_ARG_ATTR_POST_OP_DW.
DNNL_API dnnl_status_t dnnl_post_ops_append_dw(dnnl_post_ops_t post_ops,
                                               dnnl_data_type_t weights_type,
                                               dnnl_data_type_t bias_type,
                                               dnnl_data_type_t dst_type, dnnl_dim_t kernel,
                                               dnnl_dim_t stride, dnnl_dim_t padding_l);
DNNL_API dnnl_status_t dnnl_post_ops_get_params_dw(const_dnnl_post_ops_t post_ops, int index,
                                                   dnnl_data_type_t* weights_type,
                                                   dnnl_data_type_t* bias_type,
                                                   dnnl_data_type_t* dst_type, dnnl_dim_t* kernel,
                                                   dnnl_dim_t* stride, dnnl_dim_t* padding_l);

#ifdef __cplusplus
}
#endif
