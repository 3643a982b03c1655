#include "harness/generators.hpp"

#include <algorithm>

namespace harness {
namespace {

using enum dnnl::algorithm;
using enum PostOp::Kind;

// Bounds what the reference must do for one problem.
bool fits(Size size, double products, double elements) {
  if (size == Size::kTiny) return products <= 2e4 && elements <= 1500;
  if (size == Size::kSmall) return products <= 1e6 && elements <= 3e4;
  return products <= 6e7 && elements <= 8e5 && (products >= 1e7 || elements >= 2e5);
}

int64_t random_channels(Random& random, int64_t most) {
  const int64_t channels = random.size(most);
  return random.chance(0.3) ? (channels + 15) / 16 * 16 : channels;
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
  const int64_t most_input =
      Dims{size == Size::kTiny ? 70 : 300, 40, 10}[rank - 1] * (size == Size::kLarge ? 4 : 1);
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
  const int64_t most_channels = size == Size::kTiny ? 70 : 1300;
  for (;;) {
    Convolution shape{.batch = random.pick({1, 1, 1, 2, 3, 8}),
                      .inputs = random_channels(random, most_channels),
                      .outputs = random_channels(random, most_channels),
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
    if (random.chance(0.4)) shape.axes = random_axes(random, size);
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
  auto algorithm =
      random.pick({pooling_max, pooling_avg_include_padding, pooling_avg_exclude_padding});
  // Where taps could straddle the input, the API refuses a mean that leaves out the padding.
  const auto may_straddle = [](const Axis& axis) {
    return axis.kernel > 1 && axis.gap >= axis.input;
  };
  if (algorithm == pooling_avg_exclude_padding && std::ranges::any_of(window.axes, may_straddle))
    algorithm = pooling_avg_include_padding;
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
  for (double& value : problem.values(kSrc)) value *= 8;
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
      for (double& value : problem.values(arg)) value = std::round(3 * value);
    if (random.chance(0.15)) problem.add_scales(random, arg, 0);
  }
  if (first == problem.dims(kDst) && random.chance(0.3)) problem.make_in_place();
  add_post_ops(random, problem, {kEltwise, kSum, kBinary});
  return problem;
}

}  // namespace harness
