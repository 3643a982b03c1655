// Each function here checks a caller's request, and returns it as an operation whose data has a
// layout. A tensor that is left out is a `Layout{}`.
#pragma once

#include <functional>

#include "core/plan.hpp"

namespace tilednn::ops {

/// A direction, as it was asked for.
struct Pass {
  Pass(dnnl_prop_kind_t forward) : propagation(forward) {}
  Pass(dnnl_prop_kind_t backward, const Operation* hint)
      : propagation(backward), is_backward(true), hint(hint) {}

  dnnl_prop_kind_t propagation;
  bool is_backward = false;
  const Operation* hint = nullptr;  ///< the forward pass, which the caller may leave out
};

/// The tensors of the operations that have weights. A backward pass gives the gradients that it
/// has in the places of their tensors.
struct Weighted {
  const Layout &src, &weights, &bias, &dst;
};

/// The tensors of the other operations. Going backward, `src` and `dst` are the gradients, and
/// `saved` is what is read of the forward pass.
struct Data {
  const Layout &src, &dst;
  const Layout* saved = nullptr;
};

/// The caller's arrays, with one entry per spatial axis. `dilations` and `padding_r` may be null.
struct Sliding {
  const Dim *strides, *dilations, *padding_l, *padding_r;
};

struct Normalizing {
  float epsilon;
  unsigned flags;
};

/// What only layer normalization lets its caller describe.
struct LayerVectors {
  const Layout& statistics;
  dnnl_data_type_t scale_shift_type, diff_scale_shift_type = dnnl_f32;
};

struct LocalResponse {
  Dim size;
  float alpha, beta, k;
};

using Sources = std::span<const Layout* const>;

/// `kind` is convolution or deconvolution.
Operation convolution(dnnl_primitive_kind_t kind, Pass, dnnl_alg_kind_t, Weighted, Sliding,
                      const Attributes&);
Operation inner_product(Pass, Weighted, const Attributes&);
Operation matmul(Weighted, const Attributes&);
Operation pooling(Pass, dnnl_alg_kind_t, Data, const Dim* kernel, Sliding, const Attributes&);
Operation reorder(const Layout& src, const Layout& dst, const Attributes&);
Operation eltwise(Pass, dnnl_alg_kind_t, Data, float alpha, float beta, const Attributes&);
Operation binary(dnnl_alg_kind_t, const Layout& src0, const Layout& src1, const Layout& condition,
                 const Layout& dst, const Attributes&);
Operation softmax(Pass, dnnl_alg_kind_t, Data, int axis, const Attributes&);
Operation batch_normalization(Pass, Data, Normalizing, const Attributes&);
Operation group_normalization(Pass, Data, Dim groups, Normalizing, const Attributes&);
Operation layer_normalization(Pass, Data, LayerVectors, Normalizing, const Attributes&);
Operation lrn(Pass, dnnl_alg_kind_t, Data, LocalResponse, const Attributes&);
Operation prelu(Pass, Data, const Layout& weights, const Layout& diff_weights, const Attributes&);
Operation reduction(dnnl_alg_kind_t, Data, float p, float epsilon, const Attributes&);
/// `factors` may be null, unless the destination is left out.
Operation resampling(Pass, dnnl_alg_kind_t, Data, const float* factors, const Attributes&);
Operation shuffle(Pass, Data, int axis, Dim group_size, const Attributes&);
Operation concat(Sources, const Layout& dst, int axis, const Attributes&);
Operation sum(Sources, const float* scales, const Layout& dst, const Attributes&);

// The checks that post-ops share with the operations of the same name.
void check_eltwise(dnnl_alg_kind_t, float alpha, float beta);
void check_binary(dnnl_alg_kind_t, const Layout& condition);

/// Settles what `op` left open, and plans it. Throws `unimplemented` for what the library lacks.
/// An operation with run-time values has no plan: `bound` makes one that does.
std::unique_ptr<Plan> plan(const Device&, Operation& op);

/// Whether everything that `op` writes is empty. It then reads nothing either.
bool is_idle(const Operation& op);

/// Plans an inner product as a matmul or a convolution, with the same slots.
std::unique_ptr<Plan> plan_inner_product(const Device&, Operation&);

/// Lays out `any` weights for a matmul whose other sizes are not known yet.
void settle_matmul_weights(const Device&, Layout& weights);

/// A matmul or a reorder, with its run-time values filled in from the arguments' actual layouts.
Operation bound(const Operation&, const std::function<const Layout&(int id)>& given);

}  // namespace tilednn::ops
