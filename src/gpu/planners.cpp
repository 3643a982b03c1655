#include "gpu/planners.hpp"

#include "ops/adapter.hpp"
#include "ops/attention.hpp"
#include "ops/quantization.hpp"

namespace tilednn::gpu {
namespace {

void add_launches(ops::Program& program, const Gpu& gpu, Operation& op) {
  if (op.normalizes()) return add_normalization(program, gpu, op);
  switch (op.kind) {
    case dnnl_convolution:
    case dnnl_deconvolution:
      if (has_narrow_groups(op))
        return (op.is_backward() ? add_narrow_weights_gradient : add_narrow_groups)(program, gpu,
                                                                                    op);
      return (op.is_backward() ? add_weights_gradient : add_convolution)(program, gpu, op);
    case dnnl_matmul:
      if (std::ranges::any_of(op.arguments, &Layout::is_sparse, &Argument::layout))
        return add_sparse_matmul(program, gpu, op);
      return add_matmul(program, gpu, op);
    case dnnl_reduction:
      return add_reduction(program, gpu, op);
    case dnnl_softmax:
      return add_softmax(program, gpu, op);
    case dnnl_prelu:
      return add_prelu_gradient(program, gpu, op);
    case dnnl_pooling:
      return add_pooling(program, gpu, op);
    case dnnl_lrn:
      return add_lrn(program, gpu, op);
    case dnnl_resampling:
      return add_resampling(program, gpu, op);
    default:
      return add_map(program, gpu, op);
  }
}

}  // namespace

std::unique_ptr<Plan> Gpu::plan(Operation& op) const {
  // These convert what they must by themselves.
  if (op.kind == dnnl_rnn || op.attributes.recurrent) return plan_rnn(*this, op);
  if (ops::quantizes_outside_epilogue(op)) return ops::plan_dequantized(*this, op).plan;
  if (!op.is(dnnl_reorder, dnnl_eltwise, dnnl_binary))
    if (Planned converted = plan_on_plain_layouts(*this, op); converted.plan)
      return std::move(converted.plan);
  auto program = std::make_unique<ops::Program>(*this);
  add_launches(*program, *this, op);
  return program;
}

std::unique_ptr<Plan> Gpu::shortcut(const Operation& op) const {
  if (op.kind != dnnl_tilednn_attention || !fuses_attention(*this, op)) return nullptr;
  auto program = std::make_unique<ops::Program>(*this);
  add_attention(*program, *this, op);
  return program;
}

}  // namespace tilednn::gpu
