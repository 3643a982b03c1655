// Types that configure, query and execute primitives.
#pragma once

#include "oneapi/dnnl/c/memory_types.h"

typedef struct dnnl_post_ops* dnnl_post_ops_t;
typedef const struct dnnl_post_ops* const_dnnl_post_ops_t;
typedef struct dnnl_primitive_attr* dnnl_primitive_attr_t;
typedef const struct dnnl_primitive_attr* const_dnnl_primitive_attr_t;
typedef struct dnnl_primitive_desc* dnnl_primitive_desc_t;
typedef const struct dnnl_primitive_desc* const_dnnl_primitive_desc_t;
typedef struct dnnl_primitive* dnnl_primitive_t;
typedef const struct dnnl_primitive* const_dnnl_primitive_t;

typedef struct {
  int arg;  // A DNNL_ARG_ id.
  dnnl_memory_t memory;
} dnnl_exec_arg_t;

// Who provides a primitive's temporary memory. The user passes it as DNNL_ARG_SCRATCHPAD.
typedef enum {
  dnnl_scratchpad_mode_library,
  dnnl_scratchpad_mode_user,
} dnnl_scratchpad_mode_t;

typedef enum {
  dnnl_rounding_mode_environment,
  dnnl_rounding_mode_stochastic,
} dnnl_rounding_mode_t;

// Whether scales are given (static), or computed by the primitive (dynamic).
typedef enum {
  dnnl_quantization_mode_undef,
  dnnl_quantization_mode_static_sazp,  // real = scale (stored - zero point)
  dnnl_quantization_mode_dynamic_mx,
  dnnl_quantization_mode_dynamic_fp,
} dnnl_quantization_mode_t;

// A suffix names the type of the answer. Arrays, strings and descriptors come back as pointers
// into the object that was asked.
typedef enum {
  dnnl_query_undef = 0,

  // Of any primitive descriptor.
  dnnl_query_engine,
  dnnl_query_primitive_kind,
  dnnl_query_num_of_inputs_s32,
  dnnl_query_num_of_outputs_s32,
  dnnl_query_time_estimate_f64,
  dnnl_query_memory_consumption_s64,
  dnnl_query_scratchpad_engine,
  dnnl_query_impl_info_str,
  dnnl_query_reorder_src_engine,
  dnnl_query_reorder_dst_engine,
  dnnl_query_prop_kind,
  dnnl_query_cache_blob_id_size_s64,
  dnnl_query_cache_blob_id,

  // Of its operation's parameters.
  dnnl_query_strides,
  dnnl_query_dilations,
  dnnl_query_padding_l,
  dnnl_query_padding_r,
  dnnl_query_epsilon_f32,
  dnnl_query_flags,
  dnnl_query_alg_kind,
  dnnl_query_alpha_f32,
  dnnl_query_beta_f32,
  dnnl_query_axis_s32,
  dnnl_query_local_size_s64,
  dnnl_query_k_f32,
  dnnl_query_p_f32,
  dnnl_query_factors,
  dnnl_query_cell_kind,
  dnnl_query_direction,
  dnnl_query_activation_kind,
  dnnl_query_kernel,
  dnnl_query_group_size_s64,

  // Of its tensors.
  dnnl_query_some_md = 128,
  dnnl_query_src_md,
  dnnl_query_diff_src_md,
  dnnl_query_weights_md,
  dnnl_query_diff_weights_md,
  dnnl_query_dst_md,
  dnnl_query_diff_dst_md,
  dnnl_query_workspace_md,
  dnnl_query_scratchpad_md,
  dnnl_query_exec_arg_md = 255,  // The index is a DNNL_ARG_ id.

  // Of a memory descriptor, which also answers dnnl_query_strides.
  dnnl_query_ndims_s32,
  dnnl_query_dims,
  dnnl_query_data_type,
  dnnl_query_submemory_offset_s64,
  dnnl_query_padded_dims,
  dnnl_query_padded_offsets,
  dnnl_query_format_kind,
  dnnl_query_inner_nblks_s32,
  dnnl_query_inner_blks,
  dnnl_query_inner_idxs,
  dnnl_query_sparse_encoding,
  dnnl_query_nnz_s64,
  dnnl_query_num_handles_s32,
  dnnl_query_max = 0x7fff,
} dnnl_query_t;
