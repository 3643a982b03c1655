// What a user may ask of any operation, beyond its own meaning.
#pragma once

#include <vector>

#include "core/layout.hpp"

namespace tilednn {

/// The tensors that a post-op reads are arguments of its operation, under `post_op_id`.
struct PostOp {
  dnnl_primitive_kind_t kind;  ///< sum, eltwise, binary or prelu
  dnnl_alg_kind_t algorithm = dnnl_alg_kind_undef;
  float alpha = 0;  ///< for sum, its scale
  float beta = 0;
  int32_t zero_point = 0;                        ///< sum
  dnnl_data_type_t type = dnnl_data_type_undef;  ///< sum
  int mask = 0;                                  ///< prelu
  std::vector<Layout> sources;                   ///< binary: src1, then select's condition
};

constexpr int kMaxPostOps = 32;

constexpr int post_op_id(int index, int id) { return DNNL_ARG_ATTR_MULTIPLE_POST_OP(index) | id; }
constexpr int scales_id(int id) { return DNNL_ARG_ATTR_SCALES | id; }

struct Attributes {
  std::vector<PostOp> post_ops;
  dnnl_scratchpad_mode_t scratchpad_mode = dnnl_scratchpad_mode_library;
};

}  // namespace tilednn
