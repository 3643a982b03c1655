#include "harness/generators.hpp"

#include <algorithm>

namespace harness {
namespace {

using enum dnnl::algorithm;
using enum PostOp::Kind;

// Bounds what the reference must do for one problem.
bool fits(Size size, double products, double elements) {
  if (size == Size::kSmall) return products <= 1e6 && elements <= 3e4;
  return products <= 6e7 && elements <= 8e5 && (products >= 1e7 || elements >= 2e5);
}

int64_t random_channels(Random& random, int64_t most) {
  const int64_t channels = random.size(most);
  return random.chance(0.3) ? (channels + 15) / 16 * 16 : channels;
}

Propagation random_propagation(Random& random) {
  return random.pick({Propagation::forward_inference, Propagation::forward_training});
}

Axis random_axis(Random& random, int64_t most_input, int64_t most_kernel) {
  Axis axis{.input = random.size(most_input),
            .kernel = random.chance(0.4) ? 3 : random.size(most_kernel),
            .stride = random.pick({1, 1, 1, 1, 2, 2, 3, 4}),
            .gap = random.pick({0, 0, 0, 0, 0, 1, 2, 5})};
  if (random.chance(0.6)) {
    axis.before = axis.after = random.pick({int64_t{0}, axis.reach() / 2, axis.reach() / 2});
  } else {  // Uneven, oversized, or as negative as the API allows.
    axis.before = random.between(0, axis.reach() + 1);
    axis.after = random.between(1 - axis.stride, axis.reach() + 1);
  }
  axis.input = std::max(axis.input, axis.reach() - axis.before - axis.after);
  return axis;
}

Axes random_axes(Random& random, Size size) {
  const int rank = random.pick({1, 2, 2, 2, 3});
  const int64_t most_input = Dims{300, 40, 10}[rank - 1] * (size == Size::kLarge ? 4 : 1);
  Axes axes;
  for (int axis = 0; axis < rank; ++axis)
    axes.push_back(random_axis(random, most_input, Dims{40, 9, 4}[rank - 1]));
  if (random.chance(0.4)) {  // Real networks treat every axis alike.
    for (Axis& axis : axes) {
      const int64_t input = std::max(axis.input, axes[0].reach() + axes[0].stride);
      axis = axes[0];
      axis.input = input;
    }
  }
  return axes;
}

// Draws shapes, each finished by `adjust`, until one is of the right size.
Convolution convolution_shape(Random& random, Size size,
                              const std::function<void(Convolution&)>& adjust) {
  for (;;) {
    Convolution shape{.batch = random.pick({1, 1, 1, 2, 3, 8}),
                      .inputs = random_channels(random, 1300),
                      .outputs = random_channels(random, 1300),
                      .axes = random_axes(random, size),
                      .propagation = random_propagation(random)};
    adjust(shape);
    const double groups = std::max<int64_t>(shape.groups, 1);
    const double weights =
        groups * shape.inputs * shape.outputs * product(each(shape.axes, &Axis::kernel));
    double from = shape.batch * product(each(shape.axes, &Axis::input));
    double to = shape.batch * product(each(shape.axes, &Axis::output));
    if (shape.algorithm == deconvolution_direct) std::swap(from, to);
    if (fits(size, weights * to, groups * (from * shape.inputs + to * shape.outputs) + weights / 4))
      return shape;
  }
}

void make_grouped(Random& random, Convolution& shape) {
  shape.groups = random.size(40);
  shape.inputs = random.chance(0.5) ? random.pick({2, 4, 8, 16}) : random.size(70);
  shape.outputs = random.chance(0.5) ? shape.inputs : random.size(70);
}

void make_depthwise(Random& random, Convolution& shape) {
  shape.groups = random_channels(random, 1300);
  shape.inputs = 1;
  shape.outputs = random.pick({1, 1, 1, 1, 2, 3, 4, 17});
}

// Gives every operand a layout; those in `may_be_any` are sometimes left to the library.
void draw_layouts(Random& random, Problem& problem, const std::vector<int>& may_be_any) {
  const bool alike = random.chance(0.5);
  const Random data_layout(random.between(0, 1 << 30));
  for (auto& [arg, operand] : problem.operands) {
    Random same_draws = data_layout;
    Random& source = alike && arg != kWeights && arg != kBias ? same_draws : random;
    operand.desc = random_layout(source, operand.dims, operand.desc.get_data_type());
    if (std::ranges::count(may_be_any, arg) && random.chance(arg == kWeights ? 0.4 : 0.15))
      operand.desc = any(operand.dims);
  }
  problem.user_scratchpad = random.chance(0.5);
}

// Scales and post-ops, for operations with weights. `channel_mask` names their output channels.
void draw_attributes(Random& random, Problem& problem, int channel_mask) {
  if (random.chance(0.2)) {
    if (random.chance(0.5)) problem.add_scales(random, kSrc, 0);
    if (random.chance(0.7)) problem.add_scales(random, kWeights, random.pick({0, channel_mask}));
    if (random.chance(0.5)) problem.add_scales(random, kDst, 0);
  }
  add_post_ops(random, problem, {kEltwise, kEltwise, kSum, kSum, kBinary, kBinary, kPrelu});
}

Dims map_dims(Random& random, Size size) {
  const int rank = random.pick({1, 2, 2, 3, 3, 4, 4, 4, 5, 6, 8});
  for (;;) {
    Dims dims = random_dims(random, rank, size == Size::kLarge ? 400'000 : 10'000);
    if (fits(size, 0, 2.0 * product(dims))) return dims;
  }
}

bool every_window_holds_an_input(const Axis& axis) {
  for (int64_t output = 0; output < axis.output(); ++output) {
    int64_t at = output * axis.stride - axis.before;
    const int64_t end = std::min(at + axis.reach(), axis.input);
    while (at < 0) at += axis.gap + 1;
    if (at >= end) return false;
  }
  return axis.after < axis.reach();
}

}  // namespace

PostOp random_function(Random& random, Algorithm algorithm) {
  const auto with = [&](float alpha, float beta) {
    return PostOp{kEltwise, algorithm, alpha, beta};
  };
  const float slope = random.pick({1.f, 1.f, 0.1f, 1.702f, -0.75f});
  const float offset = random.pick({0.f, 0.5f, 0.3f, -2.f});
  switch (algorithm) {
    case eltwise_relu:
      return with(random.chance(0.6) ? 0 : slope, 0);
    case eltwise_relu_use_dst_for_bwd:
      return with(std::abs(offset), 0);
    case eltwise_elu_use_dst_for_bwd:
      return with(std::abs(slope), 0);
    case eltwise_elu:
    case eltwise_soft_relu:
    case eltwise_swish:
      return with(slope, 0);
    case eltwise_linear:
      return with(slope, offset);
    case eltwise_hardsigmoid:
    case eltwise_hardswish:
      return with(random.pick({1 / 6.f, 0.2f, 1.f}), 0.5f);
    case eltwise_clip:
    case eltwise_clip_v2:
    case eltwise_clip_v2_use_dst_for_bwd:
      return with(offset, random.pick({0.75f, 6.f}));
    case eltwise_pow:
      return with(slope, random.pick({0.f, 0.5f, 1.f, 1.5f, 2.f, 3.f, 0.3f}));
    default:
      return with(0, 0);
  }
}

void add_post_ops(Random& random, Problem& problem, const std::vector<PostOp::Kind>& kinds,
                  Dims dims) {
  const bool whole = dims.empty();
  if (whole) dims = problem.dims(kDst);
  for (int left = random.pick({0, 0, 0, 1, 1, 2, 2, 3, 5}); left > 0; --left) {
    PostOp post_op{random.pick(kinds)};
    if (post_op.kind == kEltwise) {
      post_op = random_function(
          random, random.chance(0.5) ? random.pick({eltwise_relu, eltwise_relu, eltwise_clip})
                                     : random.pick(eltwise_algorithms()).algorithm);
    } else if (post_op.kind == kSum) {
      post_op.alpha = random.pick({1.f, 1.f, 0.3f, -2.f});
    } else if (post_op.kind == kBinary) {
      post_op.algorithm = random.chance(0.4) ? random.pick({binary_add, binary_mul, binary_select})
                                             : random.pick(binary_algorithms()).algorithm;
      if (post_op.algorithm == binary_select && !whole) continue;  // It cannot broadcast.
    }
    problem.append(random, post_op, dims);
  }
}

Convolution dense_shape(Random& random, Size size) {
  return convolution_shape(random, size, [](Convolution&) {});
}

Convolution winograd_shape(Random& random, Size size) {
  return convolution_shape(random, size, [&](Convolution& shape) {
    shape.algorithm = random.pick({convolution_winograd, convolution_winograd, convolution_auto});
    shape.groups = random.pick({0, 0, 0, 0, 0, 0, 1, 2});
    if (size == Size::kLarge && random.chance(0.8)) {
      shape.inputs = std::max<int64_t>(shape.inputs, random.between(16, 64));
      shape.outputs = std::max<int64_t>(shape.outputs, random.between(16, 64));
    }
    const bool uneven = random.chance(0.3);
    const auto padding = [&] { return uneven ? random.between(0, 4) : 1; };
    shape.axes.resize(random.pick({2, 2, 2, 2, 2, 2, 2, 2, 1, 3}));
    for (Axis& axis : shape.axes)
      axis = {.input = 2 + random.size(120), .kernel = 3, .before = padding(), .after = padding()};
  });
}

Problem dressed(Random& random, const Convolution& shape) {
  Problem problem = convolution_problem(random, shape);
  if (random.chance(0.6)) add_bias(random, problem);
  draw_layouts(random, problem, {kSrc, kWeights, kBias, kDst});
  if (!is_any(problem.desc(kWeights)) && random.chance(0.6)) {  // oihw, ohwi or hwio
    const char* order =
        shape.groups ? random.pick({"", "ab*c", "*cab"}) : random.pick({"", "a*b", "*ba"});
    problem.lay_out(kWeights, dense(problem.dims(kWeights), order));
  }
  draw_attributes(random, problem, shape.groups ? 3 : 1);
  return problem;
}

Problem random_dense_convolution(Random& random, Size size) {
  return dressed(random, dense_shape(random, size));
}

Problem random_pointwise_convolution(Random& random, Size size) {
  return dressed(random, convolution_shape(random, size, [&](Convolution& shape) {
                   const int64_t stride = random.pick({1, 1, 2});
                   for (Axis& axis : shape.axes) axis = {.input = axis.input, .stride = stride};
                 }));
}

Problem random_winograd_convolution(Random& random, Size size) {
  return dressed(random, winograd_shape(random, size));
}

Problem random_grouped_convolution(Random& random, Size size) {
  return dressed(random, convolution_shape(random, size, [&](Convolution& shape) {
                   make_grouped(random, shape);
                 }));
}

Problem random_depthwise_convolution(Random& random, Size size) {
  return dressed(random, convolution_shape(random, size, [&](Convolution& shape) {
                   make_depthwise(random, shape);
                 }));
}

Problem random_deconvolution(Random& random, Size size) {
  return dressed(random, convolution_shape(random, size, [&](Convolution& shape) {
                   shape.algorithm = deconvolution_direct;
                   if (random.chance(0.3))
                     random.pick({make_grouped, make_depthwise})(random, shape);
                 }));
}

Problem random_pooling(Random& random, Size size) {
  Convolution window;
  do {
    window = convolution_shape(random, size, [&](Convolution& shape) {
      make_depthwise(random, shape);
      shape.outputs = 1;
      if (random.chance(0.1))  // Global pooling.
        for (Axis& axis : shape.axes) axis = {.input = axis.input, .kernel = axis.input};
    });
  } while (!std::ranges::all_of(window.axes, every_window_holds_an_input));
  const auto algorithm =
      random.pick({pooling_max, pooling_avg_include_padding, pooling_avg_exclude_padding});
  Problem problem = pooling_problem(
      random, {window.batch, window.groups, window.axes, algorithm, window.propagation});
  draw_layouts(random, problem, {kDst});
  add_post_ops(random, problem, {kEltwise, kBinary});
  return problem;
}

MatrixSizes random_matrix_sizes(Random& random, Size size, int64_t batch) {
  for (;;) {
    const double rows = random.chance(0.15) ? 1 : random.size(2000);
    const double columns = random.chance(0.1) ? 1 : random_channels(random, 3000);
    const double depth = random_channels(random, 9000);
    if (fits(size, batch * rows * columns * depth,
             batch * (rows * columns + (rows + columns) * depth / 3)))
      return {int64_t(rows), int64_t(columns), int64_t(depth)};
  }
}

Problem random_inner_product(Random& random, Size size) {
  const auto [rows, columns, depth] = random_matrix_sizes(random, size);
  Dims src = random_dims(random, random.pick({0, 0, 1, 2, 2, 3}), std::min<int64_t>(depth, 50));
  src.insert(src.begin(), {rows, depth / product(src)});
  Problem problem = inner_product_problem(random, src, columns);
  if (random.chance(0.6)) add_bias(random, problem);
  draw_layouts(random, problem, {kSrc, kWeights, kBias, kDst});
  draw_attributes(random, problem, 1);
  return problem;
}

Problem random_matmul(Random& random, Size size) {
  const Dims batch = random_dims(random, random.pick({0, 0, 0, 1, 1, 2, 3}), 60);
  const auto [rows, columns, depth] = random_matrix_sizes(random, size, product(batch));
  Dims src = random.chance(0.3) ? random_broadcast(random, batch) : batch;
  Dims weights = random.chance(0.5) ? random_broadcast(random, batch) : batch;
  src.insert(src.end(), {rows, depth});
  weights.insert(weights.end(), {depth, columns});
  Problem problem = matmul_problem(random, src, weights);
  if (random.chance(0.5))
    problem.add(random, kBias, dense(random_broadcast(random, problem.dims(kDst))));
  draw_layouts(random, problem, {kSrc, kWeights, kBias, kDst});

  const std::string transposed{'*', char('a' + batch.size())};
  for (const int arg : {kSrc, kWeights, kDst}) {
    if (is_any(problem.desc(arg)) || random.chance(0.5)) continue;
    const bool transpose = random.chance(arg == kWeights ? 0.5 : 0.25);
    problem.lay_out(arg, dense(problem.dims(arg), transpose ? transposed : ""));
  }
  draw_attributes(random, problem, 2 << batch.size());
  return problem;
}

Problem random_reorder(Random& random, Size size) {
  Problem problem = reorder_problem(random, map_dims(random, size));
  for (auto& [arg, operand] : problem.operands) operand.desc = random_layout(random, operand.dims);
  problem.user_scratchpad = random.chance(0.5);
  const int mask = random.between(0, (1 << problem.dims(kSrc).size()) - 1);
  if (random.chance(0.2)) problem.add_scales(random, kSrc, random.pick({0, mask}));
  if (random.chance(0.2))
    problem.post_ops = {{.kind = kSum, .alpha = random.pick({1.f, -0.3f})}};
  else if (random.chance(0.2))
    problem.add_scales(random, kDst, random.pick({0, mask}));
  return problem;
}

Problem random_eltwise(Random& random, Size size) {
  const PostOp function = random_function(random, random.pick(eltwise_algorithms()).algorithm);
  Problem problem = eltwise_problem(random, map_dims(random, size), function);
  for (float& value : problem.values(kSrc)) value *= 8;
  draw_layouts(random, problem, {kDst});
  if (random.chance(0.3)) problem.make_in_place();
  add_post_ops(random, problem, {kBinary});
  return problem;
}

Problem random_binary(Random& random, Size size) {
  const Algorithm algorithm = random.pick(binary_algorithms()).algorithm;
  const Dims dims = map_dims(random, size);
  const Dims first = random.chance(0.3) ? random_broadcast(random, dims) : dims;
  Problem problem = binary_problem(random, algorithm, first, random_broadcast(random, dims));
  draw_layouts(random, problem, {kSrc1, kDst});
  const bool ties = random.chance(0.3);  // For the comparisons; division meets zeros.
  for (const int arg : {kSrc, kSrc1}) {
    if (ties)
      for (float& value : problem.values(arg)) value = std::round(3 * value);
    if (random.chance(0.15)) problem.add_scales(random, arg, 0);
  }
  if (first == problem.dims(kDst) && random.chance(0.3)) problem.make_in_place();
  add_post_ops(random, problem, {kEltwise, kSum, kBinary});
  return problem;
}

const std::vector<Family>& families() {
  static const std::vector<Family> all{{"Dense", random_dense_convolution},
                                       {"Pointwise", random_pointwise_convolution},
                                       {"Winograd", random_winograd_convolution},
                                       {"Grouped", random_grouped_convolution},
                                       {"Depthwise", random_depthwise_convolution},
                                       {"Deconvolution", random_deconvolution},
                                       {"Pooling", random_pooling},
                                       {"InnerProduct", random_inner_product},
                                       {"Matmul", random_matmul},
                                       {"Reorder", random_reorder},
                                       {"Eltwise", random_eltwise},
                                       {"Binary", random_binary}};
  return all;
}

}  // namespace harness
