// Attention as a matmul, a softmax and a matmul, on a few queries at a time.
#include <cmath>

#include "core/error.hpp"
#include "ops/attention.hpp"
#include "ops/rewrites.hpp"

namespace tilednn::ops {
namespace {

/// A round holds about this many scores, unless that leaves it too few queries for a matmul.
constexpr Dim kRoundScores = 1 << 21, kLeastQueries = 32;

// Rows that causal attention gains: each key's index, and the last index that each query sees.
constexpr int kIndices = DNNL_ARG_MEAN, kLimits = DNNL_ARG_VARIANCE;

/// Part of a plain layout, along one axis.
Layout part(Layout layout, int axis, Range indices) {
  layout.resize(axis, indices.size());
  layout.offset += indices.begin * layout.strides[axis];
  return layout;
}

/// A dense tensor of the scores' rank and type, which varies along one axis.
Layout line(const Layout& scores, int axis, Dim size) {
  Dims dims;
  dims.fill(1);
  dims[axis] = size;
  return Layout::strided(std::span(dims).first(scores.ndims), scores.type);
}

void add_sum(Program& program, const View& from, double addend, const View& to) {
  program.add({.kind = dnnl_eltwise,
               .propagation = dnnl_forward_inference,
               .algorithm = dnnl_eltwise_linear,
               .alpha = 1,
               .beta = addend},
              {{DNNL_ARG_SRC, from}}, {{DNNL_ARG_DST, to}});
}

/// Counts from 0 along `axis`. Each step doubles what there is.
View add_indices(Program& program, const Layout& layout, int axis) {
  const View all = program.temporary(layout);
  const auto run = [&](Dim first, Dim size) {
    return all.as(part(layout, axis, {first, first + size}));
  };
  const Dim size = layout.dims[axis];
  program.add_zeros(run(0, 1));
  for (Dim done = 1; done < size; done *= 2) {
    const Dim more = std::min(done, size - done);
    add_sum(program, run(0, more), done, run(done, more));
  }
  return all;
}

/// The one value of argument `id` in the scores' type and rank.
View add_scalar(Program& program, const Operation& op, int id, double otherwise) {
  const View scalar = program.temporary(line(scores_of(op), 0, 1));
  if (op.has(id)) {
    View given{scalar.layout, op.slot(id)};
    given.layout.type = op.layout(id).type;
    program.add_reorder(given, scalar);
  } else {
    program.add_zeros(scalar);
    add_sum(program, scalar, otherwise, scalar);
  }
  return scalar;
}

std::vector<Program::Operand> add_causal_rows(Program& program, const Operation& op) {
  const Layout scores = scores_of(op);
  const int row = scores.ndims - 2, col = row + 1;
  if (scores.type == dnnl_f32 && std::max(scores.dims[row], scores.dims[col]) > 1 << 24)
    fail(dnnl_unimplemented, "this causal attention can count only 2^24 queries or keys");
  const View limits = add_indices(program, line(scores, row, scores.dims[row]), row);
  program.add(
      {.kind = dnnl_binary, .algorithm = dnnl_binary_add},
      {{DNNL_ARG_SRC_0, limits}, {DNNL_ARG_SRC_1, add_scalar(program, op, DNNL_ARG_SHIFT, 0)}},
      {{DNNL_ARG_DST, limits}});
  return {{kIndices, add_indices(program, line(scores, col, scores.dims[col]), col)},
          {kLimits, limits},
          {DNNL_ARG_BIAS, add_scalar(program, op, DNNL_ARG_BIAS, -INFINITY)}};
}

View add_maxima(Program& program, const View& rows) {
  const View maxima =
      program.temporary(part(rows.layout, rows.layout.ndims - 1, {0, 1}).row_major());
  program.add({.kind = dnnl_reduction, .algorithm = dnnl_reduction_max}, {{DNNL_ARG_SRC, rows}},
              {{DNNL_ARG_DST, maxima}});
  return maxima;
}

/// A row's largest weight is 1 over its sum of exp(score - peak), or 0 if its weights are zeros.
void add_log_sums(Program& program, const View& peaks, const View& weights, const View& to) {
  const View largest = add_maxima(program, weights);
  Operation log{dnnl_eltwise, dnnl_forward_inference, dnnl_eltwise_log};
  log.attributes.post_ops = {{dnnl_eltwise, dnnl_eltwise_linear, -1},
                             {dnnl_binary, dnnl_binary_add},
                             {dnnl_binary, dnnl_binary_select}};
  program.add(log,
              {{DNNL_ARG_SRC, largest},
               {post_op_id(1, DNNL_ARG_SRC_1), peaks},
               {post_op_id(2, DNNL_ARG_SRC_1), largest},
               {post_op_id(2, DNNL_ARG_SRC_2), largest}},
              {{DNNL_ARG_DST, to}});
}

/// For an operation on plain tensors, which has the causal rows if it needs them.
std::unique_ptr<Plan> plan_round(const Device& device, const Operation& op, const Layout& all) {
  auto program = std::make_unique<Program>(device);
  const int row = all.ndims - 2;
  const Dim queries = op.layout(DNNL_ARG_DST).dims[row];
  const View scores = program->temporary(part(all, row, {0, queries}).row_major());

  View query = View::of(op, DNNL_ARG_SRC_0);
  for (int axis = 0; axis < row; ++axis) {
    if (op.layout(DNNL_ARG_SRC_1).dims[axis] != 1 || query.layout.dims[axis] != 1) continue;
    query.layout.resize(axis, all.dims[axis]);
    query.layout.strides[axis] = 0;
  }
  Operation product{.kind = dnnl_matmul};
  std::vector<PostOp>& post_ops = product.attributes.post_ops = op.attributes.post_ops;
  post_ops.insert(post_ops.begin(), {dnnl_eltwise, dnnl_eltwise_linear, float(op.alpha)});
  std::vector<Program::Operand> reads{{DNNL_ARG_SRC, query},
                                      {DNNL_ARG_WEIGHTS, View::of(op, DNNL_ARG_SRC_1)}};
  constexpr int kOnePostOp = DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE;
  for (const Argument& argument : op.arguments)
    if (argument.id >= kOnePostOp)
      reads.push_back({argument.id + kOnePostOp, View::of(op, argument.id)});
  program->add(product, reads, {{DNNL_ARG_DST, scores}});

  if (op.has(kLimits)) {
    Layout square = part(line(all, row + 1, all.dims[row + 1]), row, {0, queries});
    square.type = dnnl_s8;
    const View is_seen = program->temporary(square.row_major());
    program->add(
        {.kind = dnnl_binary, .algorithm = dnnl_binary_le},
        {{DNNL_ARG_SRC_0, View::of(op, kIndices)}, {DNNL_ARG_SRC_1, View::of(op, kLimits)}},
        {{DNNL_ARG_DST, is_seen}});
    program->add({.kind = dnnl_binary, .algorithm = dnnl_binary_select},
                 {{DNNL_ARG_SRC_0, scores},
                  {DNNL_ARG_SRC_1, View::of(op, DNNL_ARG_BIAS)},
                  {DNNL_ARG_SRC_2, is_seen}},
                 {{DNNL_ARG_DST, scores}});
  }
  const View peaks = op.has(DNNL_ARG_DST_1) ? add_maxima(*program, scores) : View{};
  const bool gives_zeros = op.flags & dnnl_tilednn_attention_inf_as_zero;
  program->add({.kind = dnnl_softmax,
                .propagation = dnnl_forward_inference,
                .algorithm = gives_zeros ? kSoftmaxInfAsZero : dnnl_softmax_accurate,
                .axis = row + 1},
               {{DNNL_ARG_SRC, scores}}, {{DNNL_ARG_DST, scores}});
  if (op.has(DNNL_ARG_DST_1)) add_log_sums(*program, peaks, scores, View::of(op, DNNL_ARG_DST_1));
  program->add({dnnl_matmul},
               {{DNNL_ARG_SRC, scores}, {DNNL_ARG_WEIGHTS, View::of(op, DNNL_ARG_SRC_2)}},
               {{DNNL_ARG_DST, View::of(op, DNNL_ARG_DST)}});
  return program;
}

}  // namespace

void rewrite_attention(Program& program, const Device& device, const Operation& op) {
  const Layout scores = scores_of(op);

  // Rounds cut tensors anywhere, which blocks and half bytes do not allow.
  std::vector<Program::Operand> rows;
  for (const Argument& argument : op.arguments) {
    if (argument.id == DNNL_ARG_SHIFT || argument.id == DNNL_ARG_BIAS) continue;
    View& view = rows.emplace_back(Program::Operand{argument.id, View::of(op, argument.id)}).view;
    const bool is_packed = bits_of(view.layout.type) < 8;
    if (view.layout.is_plain() && !is_packed) continue;
    const View plain = program.temporary(
        Layout::strided(view.layout.shape(), is_packed ? scores.type : view.layout.type));
    if (!argument.written) program.add_reorder(view, plain);
    view = plain;
  }
  if (op.flags & dnnl_tilednn_attention_causal)
    std::ranges::copy(add_causal_rows(program, op), std::back_inserter(rows));

  const int row = scores.ndims - 2;
  const Dim queries = scores.dims[row];
  const auto add_rounds = [&](Range first, Dim count) {
    Operation round = op;
    round.arguments.clear();
    std::vector<View> views;
    for (const auto& [id, view] : rows) {
      const Layout& layout = view.layout;
      const bool moves = id != DNNL_ARG_SRC_1 && id != DNNL_ARG_SRC_2 && layout.dims[row] > 1;
      views.push_back(moves ? view.as(part(layout, row, first)) : view);
      if (moves)
        views.back().advance = first.size() * layout.strides[row] * (bits_of(layout.type) / 8);
      round.arguments.push_back({id, false, views.back().layout});
    }
    program.add(plan_round(device, round, scores), views);
    program.repeat(1, count);
  };
  const Dim each =
      even_piece(queries, std::max(kLeastQueries, kRoundScores / (scores.elements() / queries)));
  add_rounds({0, each}, queries / each);
  if (const Dim rest = queries % each) add_rounds({queries - rest, queries}, 1);
  for (const auto& [id, view] : rows)
    if ((id == DNNL_ARG_DST || id == DNNL_ARG_DST_1) && view.slot != op.slot(id))
      program.add_reorder(view, View::of(op, id));
}

}  // namespace tilednn::ops
