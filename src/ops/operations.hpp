// Each function here checks a caller's request, and returns it as an operation whose data has a
// layout. A tensor that is left out is a `Layout{}`.
#pragma once

#include <functional>

#include "core/plan.hpp"

namespace tilednn::ops {

/// The tensors of the operations that have weights.
struct Weighted {
  const Layout &src, &weights, &bias, &dst;
};

/// The caller's arrays, with one entry per spatial axis. `dilations` and `padding_r` may be null.
struct Sliding {
  const Dim *strides, *dilations, *padding_l, *padding_r;
};

/// `kind` is convolution or deconvolution.
Operation convolution(dnnl_primitive_kind_t kind, dnnl_prop_kind_t, dnnl_alg_kind_t, Weighted,
                      Sliding, const Attributes&);
Operation inner_product(dnnl_prop_kind_t, Weighted, const Attributes&);
Operation matmul(Weighted, const Attributes&);
Operation pooling(dnnl_prop_kind_t, dnnl_alg_kind_t, const Layout& src, const Layout& dst,
                  const Dim* kernel, Sliding, const Attributes&);
Operation reorder(const Layout& src, const Layout& dst, const Attributes&);
Operation eltwise(dnnl_prop_kind_t, dnnl_alg_kind_t, const Layout& src, const Layout& dst,
                  float alpha, float beta, const Attributes&);
Operation binary(dnnl_alg_kind_t, const Layout& src0, const Layout& src1, const Layout& condition,
                 const Layout& dst, const Attributes&);

// The checks that post-ops share with the operations of the same name.
void check_eltwise(dnnl_alg_kind_t, float alpha, float beta);
void check_binary(dnnl_alg_kind_t, const Layout& condition);

/// Settles what `op` left open, and plans it. Throws `unimplemented` for what the library lacks.
/// An operation with run-time values has no plan: `bound` makes one that does.
std::unique_ptr<Plan> plan(const Device&, Operation& op);

/// Plans an inner product as a matmul or a convolution, with the same slots.
std::unique_ptr<Plan> plan_inner_product(const Device&, Operation&);

/// Lays out `any` weights for a matmul whose other sizes are not known yet.
void settle_matmul_weights(const Device&, Layout& weights);

/// A matmul with its run-time values filled in from `given(id)`, an argument's actual layout.
Operation bound(const Operation& matmul, const std::function<const Layout&(int id)>& given);

}  // namespace tilednn::ops
