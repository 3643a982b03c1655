// An operation is data: a kind, a few parameters, and a table of arguments.
#pragma once

#include <vector>

#include "core/attributes.hpp"
#include "core/layout.hpp"

namespace tilednn {

/// A row of the table that drives queries, argument checks and logging.
///
/// A bias, scales, and the tensors of post-ops are described with as many axes as the destination,
/// each of the destination's size or of size 1, so that kernels broadcast them all alike.
struct Argument {
  int id;  ///< DNNL_ARG_*
  bool written;
  Layout layout;
  bool was_any = false;  ///< for the log
};

/// An argument's row in the table, and in the `Buffers` of an execution.
using Slot = int;
constexpr Slot kNoSlot = -1;

/// How a kernel slides along the spatial axes, outermost first.
struct Window {
  int axes = 0;
  Dims kernel{}, strides{};
  Dims dilations{};  ///< as in the API: 0 means none
  Dims padding_l{}, padding_r{};
};

struct Operation {
  dnnl_primitive_kind_t kind;
  dnnl_prop_kind_t propagation = dnnl_prop_kind_undef;
  dnnl_alg_kind_t algorithm = dnnl_alg_kind_undef;
  double alpha = 0, beta = 0;
  double epsilon = 0;
  double p = 0;                ///< a reduction's power; LRN's k
  unsigned flags = 0;          ///< of a normalization or an RNN
  int axis = 0;                ///< of softmax, shuffle and concat
  Dim size = 0;                ///< LRN's local size; shuffle's group size; a normalization's groups
  std::vector<float> factors;  ///< sum's scales; resampling's factors
  dnnl_alg_kind_t activation = dnnl_alg_kind_undef;  ///< of an RNN, whose cell is `algorithm`
  dnnl_rnn_direction_t direction = dnnl_rnn_direction_undef;
  Window window;
  Attributes attributes;
  std::vector<Argument> arguments;

  bool is(auto... kinds) const { return ((kind == kinds) || ...); }
  bool normalizes() const {
    return is(dnnl_batch_normalization, dnnl_layer_normalization, dnnl_group_normalization);
  }
  bool is_backward() const { return propagation >= dnnl_backward; }

  Slot slot(int id) const {
    for (Slot slot = 0; slot < std::ssize(arguments); ++slot)
      if (arguments[slot].id == id) return slot;
    return kNoSlot;
  }
  bool has(int id) const { return slot(id) != kNoSlot; }
  /// The argument must exist.
  Layout& layout(int id) { return arguments[slot(id)].layout; }
  const Layout& layout(int id) const { return arguments[slot(id)].layout; }
};

}  // namespace tilednn
