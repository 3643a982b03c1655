// With `w - zero point = v + z`, where `v` is s8 and `z` is constant along the depth, a sum is that
// of the source times `v`, plus `z` times the source's own sum. Only the last step needs doubles.
#include "cpu/narrow/shifted.hpp"
#include "cpu/device.hpp"
#include "ops/adapter.hpp"
#include "ops/program.hpp"
#include "ops/quantization.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

constexpr int kSourcePoints = zero_points_id(DNNL_ARG_SRC),
              kWeightsPoints = zero_points_id(DNNL_ARG_WEIGHTS);
/// Sums of more terms might not fit in s32 under every zero point that a byte can hold.
constexpr Dim kMostTerms = 1 << 15;

bool suits(const Operation& op) {
  if (op.kind != dnnl_matmul || !ops::multiplies_integers(op) || op.attributes.dropout)
    return false;
  const Layout &src = op.layout(DNNL_ARG_SRC), &weights = op.layout(DNNL_ARG_WEIGHTS);
  const int k = weights.ndims - 2;
  const auto is_taken = [&](const Argument& argument) {
    const Layout& layout = argument.layout;
    const bool is_passed_on = argument.id == DNNL_ARG_WEIGHTS && layout.type == dnnl_s8;
    if ((layout.blocks > 0 && !is_passed_on) || layout.is_sparse() || layout.elements() == 0)
      return false;
    if (argument.id == kSourcePoints) return layout.elements() == 1;
    if (argument.id == kWeightsPoints)
      return layout.dims[k] == 1 &&
             (layout.dims[k + 1] == 1 || layout.dims[k + 1] == weights.dims[k + 1]);
    const bool quantizes = argument.id > DNNL_ARG_ATTR_SCALES && argument.id < post_op_id(0, 0);
    return !quantizes || ops::is_in_epilogue(op, argument.id);
  };
  return bits_of(src.type) == 8 && bits_of(weights.type) <= 8 && weights.dims[k] <= kMostTerms &&
         (weights.type != dnnl_s8 || op.has(kWeightsPoints)) &&
         !op.has(DNNL_ARG_ATTR_ROUNDING_SEED) && std::ranges::all_of(op.arguments, is_taken);
}

Operation linear(float alpha, float beta) {
  return {.kind = dnnl_eltwise, .algorithm = dnnl_eltwise_linear, .alpha = alpha, .beta = beta};
}

/// A dense tensor like `whole`, but with one of its last two axes cut to a size of 1.
Layout thinned(const Layout& whole, int axis, dnnl_data_type_t type) {
  Dims dims = whole.dims;
  dims[axis] = 1;
  return Layout::strided(std::span(dims).first(whole.ndims), type);
}

}  // namespace

Planned plan_shifted(Operation& op) {
  if (!suits(op)) return decline("it is no integer matmul with one shift for each column");
  using ops::View;
  auto program = std::make_unique<ops::Program>(device());
  const auto map = [&](const Operation& step, const View& from, const View& to) {
    program->add(step, {{DNNL_ARG_SRC, from}}, {{DNNL_ARG_DST, to}});
    return to;
  };
  const auto constant = [&](const Layout& layout, float value) {
    const View view = program->temporary(layout);
    program->add_zeros(view);
    return map(linear(1, value), view, view);
  };
  Operation product{.kind = dnnl_matmul};
  for (const Quantization& points : op.attributes.zero_points)
    if (points.id == DNNL_ARG_SRC) product.attributes.zero_points.push_back(points);
  const auto multiply = [&](View& weights, const Layout& sums) {
    std::vector<ops::Program::Operand> factors{{DNNL_ARG_SRC, View::of(op, DNNL_ARG_SRC)},
                                               {DNNL_ARG_WEIGHTS, weights}};
    if (op.has(kSourcePoints)) factors.push_back({kSourcePoints, View::of(op, kSourcePoints)});
    const View result = program->temporary(sums);
    weights.layout =
        program->add(product, factors, {{DNNL_ARG_DST, result}}).layout(DNNL_ARG_WEIGHTS);
    return result;
  };

  Layout& given = op.layout(DNNL_ARG_WEIGHTS);
  if (given.is_any() && given.type != dnnl_s8)
    given = with_type(Layout::strided(given.shape(), dnnl_f32), given.type);
  const int k = given.ndims - 2, n = k + 1;
  const float excess = given.type == dnnl_u8 ? 128 : 0;
  View weights = View::of(op, DNNL_ARG_WEIGHTS);
  if (given.type != dnnl_s8) {
    weights = map(linear(1, -excess), weights,
                  program->temporary(Layout::ordered(given.shape(), dnnl_s8, given.order())));
  }
  const Layout& dst = op.layout(DNNL_ARG_DST);
  const View sums = multiply(weights, Layout::strided(dst.shape(), dnnl_s32));
  if (given.is_any()) given = weights.layout;
  View ones = constant(thinned(given, n, dnnl_s8), 1);
  View row_sums = multiply(ones, thinned(dst, n, dnnl_s32));
  row_sums.layout.dims[n] = row_sums.layout.padded_dims[n] = dst.dims[n];
  row_sums.layout.strides[n] = 0;
  const View shifts =
      op.has(kWeightsPoints)
          ? map(linear(-1, excess), View::of(op, kWeightsPoints),
                program->temporary(Layout::strided(op.layout(kWeightsPoints).shape(), dnnl_f64)))
          : constant(thinned(given, k, dnnl_f64), excess);

  const View totals = program->temporary(Layout::strided(dst.shape(), dnnl_f64));
  program->add(
      {.kind = dnnl_binary,
       .algorithm = dnnl_binary_mul,
       .attributes{{{.kind = dnnl_binary, .algorithm = dnnl_binary_add, .sources{sums.layout}}}}},
      {{DNNL_ARG_SRC_0, row_sums}, {DNNL_ARG_SRC_1, shifts}, {post_op_id(0, DNNL_ARG_SRC_1), sums}},
      {{DNNL_ARG_DST, totals}});

  std::vector<ops::Program::Operand> others{{DNNL_ARG_SRC, totals}};
  for (const auto& [id, written, layout, was_any] : op.arguments) {
    const bool is_factor =
        id == DNNL_ARG_SRC || id == DNNL_ARG_WEIGHTS || id == kSourcePoints || id == kWeightsPoints;
    if (!written && !is_factor) others.push_back({id, View::of(op, id)});
  }
  Operation last{dnnl_reorder};
  last.attributes.post_ops = op.attributes.post_ops;
  program->add(last, others, {{DNNL_ARG_DST, View::of(op, DNNL_ARG_DST)}});
  program->name = "shifted_words";
  return {std::move(program)};
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
