// The descriptors that an operation shows its caller, where they are not the rows of its table.
#include "ops/describe.hpp"
#include "ops/table.hpp"

namespace tilednn::ops {
namespace {

/// The caller describes a bias per channel, or its gradient, with one axis.
void add_biases(const Operation& op, std::vector<Answer>& answers) {
  for (const int id :
       {DNNL_ARG_BIAS, DNNL_ARG_DIFF_BIAS, DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_BIAS}) {
    if (!op.has(id)) continue;
    const Layout& row = op.layout(id);
    answers.push_back({id, Layout::vector(row.dims[1], row.type)});
    copy_axis(row, 1, answers.back().layout, 0);
  }
}

}  // namespace

bool is_internal(const Operation& op, int id) {
  return op.kind == dnnl_convolution && id == kBetweenConvolutions;
}

bool is_described(const Operation& op, int id) {
  // Sources come first, and thousands of them run through the ids of other things.
  if (op.is(dnnl_concat, dnnl_sum)) return op.slot(id) <= op.slot(DNNL_ARG_DST);
  const bool is_slopes = id > DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE &&
                         id % DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE == DNNL_ARG_WEIGHTS;
  return !is_slopes && id != DNNL_ARG_ATTR_ROUNDING_SEED &&
         !(id & (DNNL_ARG_ATTR_SCALES | DNNL_ARG_ATTR_ZERO_POINTS)) && !(id >> kBufferShift);
}

std::vector<Answer> special_answers(const Operation& op) {
  std::vector<Answer> answers;
  if (op.is(dnnl_convolution, dnnl_deconvolution, dnnl_inner_product)) add_biases(op, answers);
  if (!op.normalizes() || !op.flags) return answers;

  // As in oneDNN, a normalization that has one of a pair describes both, so that callers can make
  // the memory for both whatever the flags.
  if (op.has(DNNL_ARG_VARIANCE)) answers.push_back({DNNL_ARG_MEAN, op.layout(DNNL_ARG_VARIANCE)});
  if (!(op.flags & (dnnl_use_scale | dnnl_use_shift))) return answers;
  const Layout& src = op.layout(DNNL_ARG_SRC);
  const Dim channels = src.dims[op.kind == dnnl_layer_normalization ? src.ndims - 1 : 1];
  const auto add_pair = [&](int scale, int shift) {
    const int known = op.has(scale) ? scale : shift;
    const Layout vector =
        op.has(known) ? op.layout(known) : Layout::vector(channels, real_type(src.type));
    answers.push_back({scale, vector});
    if (shift != DNNL_ARG_SHIFT || !op.is_backward()) answers.push_back({shift, vector});
  };
  add_pair(DNNL_ARG_SCALE, DNNL_ARG_SHIFT);
  if (op.is_backward()) add_pair(DNNL_ARG_DIFF_SCALE, DNNL_ARG_DIFF_SHIFT);
  return answers;
}

}  // namespace tilednn::ops
