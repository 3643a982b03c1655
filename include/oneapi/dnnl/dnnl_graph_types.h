// The types and constants of the graph API.
#pragma once

#include <limits.h>

#include "oneapi/dnnl/c/graph_kinds.h"
#include "oneapi/dnnl/dnnl_common_types.h"

#define DNNL_GRAPH_UNKNOWN_NDIMS -1
#define DNNL_GRAPH_UNKNOWN_DIM INT64_MIN

typedef enum {
  dnnl_graph_layout_type_undef = 0,
  dnnl_graph_layout_type_any = 1,  // The library chooses, when it compiles.
  dnnl_graph_layout_type_strided = 2,
  dnnl_graph_layout_type_opaque = 3,  // One that the library chose, known by its id.
} dnnl_graph_layout_type_t;

typedef enum {
  dnnl_graph_tensor_property_undef = 0,
  dnnl_graph_tensor_property_variable = 1,
  dnnl_graph_tensor_property_constant = 2,     // What is computed from it may be cached.
  dnnl_graph_tensor_property_host_scalar = 3,  // One value in host memory, on any engine.
} dnnl_graph_tensor_property_t;

// A tensor without its data. Operations are joined by the ids of their logical tensors.
typedef struct {
  size_t id;
  int ndims;  // 0 for a scalar.
  dnnl_dims_t dims;
  dnnl_data_type_t data_type;
  dnnl_graph_tensor_property_t property;
  dnnl_graph_layout_type_t layout_type;
  union {
    dnnl_dims_t strides;  // In elements.
    size_t layout_id;
  } layout;
} dnnl_graph_logical_tensor_t;

typedef enum {
  dnnl_graph_partition_policy_fusion = 1,  // As few partitions as can be.
  dnnl_graph_partition_policy_debug = 2,   // One for each operation.
} dnnl_graph_partition_policy_t;

// Flags.
typedef enum {
  dnnl_graph_dump_mode_none = 0x0U,
  dnnl_graph_dump_mode_subgraph = 0x1U,
  dnnl_graph_dump_mode_graph = 0x2U,
} dnnl_graph_dump_mode_t;

// The output may be given the input's memory.
typedef struct {
  size_t input_id;
  size_t output_id;
} dnnl_graph_inplace_pair_t;

typedef void* (*dnnl_graph_host_allocate_f)(size_t size, size_t alignment);
typedef void (*dnnl_graph_host_deallocate_f)(void*);

typedef struct dnnl_graph_allocator* dnnl_graph_allocator_t;
typedef const struct dnnl_graph_allocator* const_dnnl_graph_allocator_t;
typedef struct dnnl_graph_tensor* dnnl_graph_tensor_t;
typedef const struct dnnl_graph_tensor* const_dnnl_graph_tensor_t;
typedef struct dnnl_graph_op* dnnl_graph_op_t;
typedef const struct dnnl_graph_op* const_dnnl_graph_op_t;
typedef struct dnnl_graph_graph* dnnl_graph_graph_t;
typedef const struct dnnl_graph_graph* const_dnnl_graph_graph_t;
typedef struct dnnl_graph_partition* dnnl_graph_partition_t;
typedef const struct dnnl_graph_partition* const_dnnl_graph_partition_t;
typedef struct dnnl_graph_compiled_partition* dnnl_graph_compiled_partition_t;
typedef const struct dnnl_graph_compiled_partition* const_dnnl_graph_compiled_partition_t;
