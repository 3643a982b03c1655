// Types that describe and hold tensors.
#pragma once

#include "oneapi/dnnl/c/format_tag_aliases.h"
#include "oneapi/dnnl/c/format_tags.h"
#include "oneapi/dnnl/dnnl_common_types.h"

typedef enum {
  dnnl_format_kind_undef = 0,
  dnnl_format_kind_any,     // Left for a primitive to choose.
  dnnl_blocked,             // Strides, and perhaps inner blocks.
  dnnl_format_kind_opaque,  // The library's own; only a reorder fills it.
  dnnl_format_kind_sparse,
  dnnl_format_kind_host_scalar,  // One value, held in the memory object.
  dnnl_format_kind_max = 0x7fff,
} dnnl_format_kind_t;

typedef enum {
  dnnl_sparse_encoding_undef = 0,
  dnnl_csr,
  dnnl_packed,
  dnnl_coo,
} dnnl_sparse_encoding_t;

// Each name in the two lists, with `dnnl_` before it: dnnl_abcd, dnnl_nchw, dnnl_nChw16c.
#define TILEDNN_TAG(name) dnnl_##name,
#define TILEDNN_ALIAS(alias, name) dnnl_##alias = dnnl_##name,
// clang-format off
typedef enum {
  dnnl_format_tag_undef = 0,
  dnnl_format_tag_any,
  TILEDNN_FORMAT_TAGS(TILEDNN_TAG)
  dnnl_format_tag_last,
  TILEDNN_FORMAT_TAG_ALIASES(TILEDNN_ALIAS)
} dnnl_format_tag_t;
// clang-format on
#undef TILEDNN_TAG
#undef TILEDNN_ALIAS

// Stand-ins for values that are known only at execution. The float is one particular NaN.
#define DNNL_RUNTIME_DIM_VAL INT64_MIN
#define DNNL_RUNTIME_SIZE_VAL ((size_t)INT64_MIN)
#define DNNL_RUNTIME_S32_VAL INT32_MIN
#define DNNL_RUNTIME_F32_VAL (DNNL_RUNTIME_F32_VAL_REP.f)
static const union {
  unsigned u;
  float f;
} DNNL_RUNTIME_F32_VAL_REP = {0x7fc000d0};

typedef struct dnnl_memory_desc* dnnl_memory_desc_t;
typedef const struct dnnl_memory_desc* const_dnnl_memory_desc_t;
typedef struct dnnl_memory* dnnl_memory_t;
typedef const struct dnnl_memory* const_dnnl_memory_t;
