// Products, and the other kinds that slide a window over images.
#include <cstdlib>

#include "graph/lowering.hpp"
#include "ops/quantization.hpp"

namespace tilednn::graph {
namespace {

/// An image's shape, in the order N C X.
std::optional<Shape> stated_image(const Lowering& of, Attr name, int rank) {
  const std::optional<Shape> shape = of.stated_shape(name);
  if (!shape) return shape;
  require(shape->size() == rank, "the result must have ", rank, " axes, and is ", Sizes{*shape});
  return of.is(Attr::data_format, "NCX") ? *shape : reordered(*shape, moving(rank - 1, 1, rank));
}

/// Rounding up may add a window that starts after the image. PyTorch and ONNX drop it. oneDNN keeps
/// it for a maximum, and so does this, unless the caller's result is not of that `size`.
bool keeps_empty_window(const Lowering& of, int axis, Dim size) {
  const std::optional<Shape> stated = stated_image(of, Attr::dst_shape, of.net.rank(of.inputs[0]));
  return of.algorithm == dnnl_pooling_max && (!stated || (*stated)[2 + axis] == size);
}

/// A window between a large image, over which it slides, and the small one of its positions.
struct Slide : Window {
  /// Its padding is as given, until `pad` applies `auto_pad`.
  Slide(const Lowering& of, int rank, std::span<const Dim> taps) : Window{.axes = rank - 2} {
    require(rank >= 3 && rank <= 5, "images must have 3 to 5 axes, not ", rank);
    const bool has_pads = !of.has(Attr::auto_pad) || of.is(Attr::auto_pad, "None");
    kernel = checked("kernel", taps, 1);
    strides = checked("strides", of.integers(Attr::strides), 1);
    if (has_pads) padding_l = checked("pads_begin", of.integers(Attr::pads_begin), 0);
    if (has_pads) padding_r = checked("pads_end", of.integers(Attr::pads_end), 0);
    if (of.integers(Attr::dilations).empty()) return;
    dilations = checked("dilations", of.integers(Attr::dilations), 1);
    for (int i = 0; i < axes; ++i) --dilations[i];
  }

  Dims checked(const char* name, std::span<const Dim> given, Dim least) const {
    require(std::ssize(given) == axes && std::ranges::min(given) >= least &&
                std::ranges::max(given) <= INT32_MAX,
            "`", name, "` must be ", axes, " numbers from ", least, " to 2^31 - 1, and is ",
            Sizes{given});
    Dims values{};
    std::ranges::copy(given, values.begin());
    return values;
  }

  Dim span(int i) const { return (kernel[i] - 1) * (dilations[i] + 1) + 1; }
  /// What `positions` windows cover.
  Dim reach(int i, Dim positions) const {
    return elements_of(std::array{positions - 1, strides[i]}) + span(i);
  }

  /// `auto_pad` asks for a position at every stride of the large image.
  void pad(const Lowering& of, int i, Dim large) {
    const bool is_upper = of.is(Attr::auto_pad, "SAME_UPPER");
    if (!is_upper && !of.is(Attr::auto_pad, "SAME_LOWER")) return;
    const Dim total = std::max<Dim>(reach(i, ceil_div(large, strides[i])) - large, 0);
    padding_l[i] = (total + !is_upper) / 2;
    padding_r[i] = total - padding_l[i];
  }

  /// Pads, and returns the small image's shape.
  Shape over(const Lowering& of, Shape shape) {
    for (int i = 0; i < axes; ++i) {
      Dim& size = shape[2 + i];
      pad(of, i, size);
      const Dim room = size + padding_l[i] + padding_r[i] - span(i);
      require(room >= 0, "the window spans ", span(i), ", and spatial axis ", i, " has only ",
              room + span(i), " with its padding");
      if (of.is(Attr::rounding_type, "ceil")) {
        const Dim last = round_up(room, strides[i]);
        if (last < padding_l[i] + size || keeps_empty_window(of, i, last / strides[i] + 1))
          overhang[i] = last - room;
      }
      padding_r[i] += overhang[i];
      size = (room + overhang[i]) / strides[i] + 1;
    }
    return shape;
  }

  ops::Sliding sliding() const {
    return {strides.data(), dilations.data(), padding_l.data(), padding_r.data()};
  }

  Dims overhang{};  ///< the part of `padding_r` that rounding up has added
};

/// The order that takes weights to: the small image's channels, a group of the large one's, X.
Shape weights_order(const Lowering& of, int rank) {
  const bool is_in_order = of.is(Attr::weights_format, "OIX") || of.is(Attr::weights_format, "IOX");
  Shape order{is_in_order ? 0 : rank - 1, is_in_order ? 1 : rank - 2};
  for (int axis = 2; axis < rank; ++axis) order.push_back(is_in_order ? axis : axis - 2);
  return order;
}

/// With the groups as a first axis, if there are several.
Shape grouped(const Lowering& of, const Shape& weights) {
  const Dim groups = of.integer(Attr::groups, 1);
  require(groups > 0 && weights[0] % groups == 0, "`groups` is ", groups,
          ", which does not divide ", weights[0], " channels");
  if (groups == 1) return weights;
  Shape shape{groups};
  for (const Dim size : weights) shape.push_back(size);
  shape[1] /= groups;
  return shape;
}

/// The operands of a convolution or of its transpose, in the operations' order.
struct Filtering {
  explicit Filtering(const Lowering& of)
      : src(of.channels_first(of.inputs[0])),
        rank(of.net.rank(src)),
        weights(ordered(of, rank)),
        filter(of.net.shape(weights)),
        slide(of, rank, std::span(filter).subspan(2)) {
    weights = of.net.reshaped(weights, grouped(of, filter));
  }

  static Value ordered(const Lowering& of, int rank) {
    require(of.net.rank(of.inputs[1]) == rank, "the weights are ",
            Sizes{of.net.shape(of.inputs[1])}, ", and the data has ", rank, " axes");
    return of.net.permuted(of.inputs[1], weights_order(of, rank));
  }

  Results apply(const Lowering& of, dnnl_primitive_kind_t kind, dnnl_alg_kind_t algorithm,
                Value bias, const Shape& shape) const {
    const Value dst = of.net.tensor(shape, of.type);
    of.net.add(
        [kind, algorithm, slide = slide](const Layouts& layouts, const Attributes& attributes) {
          // No caller can ask `auto` of a deconvolution, but a convolution's gradient may have it.
          const bool is_transposed = kind == dnnl_deconvolution;
          Operation op = ops::convolution(kind, dnnl_forward_inference,
                                          is_transposed ? dnnl_deconvolution_direct : algorithm,
                                          factors(layouts), slide.sliding(), attributes);
          if (algorithm == dnnl_convolution_auto && !ops::multiplies_integers(op))
            op.algorithm = algorithm;
          return op;
        },
        {{DNNL_ARG_SRC, src}, {DNNL_ARG_WEIGHTS, weights}, {DNNL_ARG_BIAS, bias}},
        {{DNNL_ARG_DST, dst}});
    return {of.in_data_format(dst)};
  }

  Value src;
  int rank;
  Value weights;
  Shape filter;  ///< before it is grouped
  Slide slide;
};

dnnl_alg_kind_t convolution_algorithm() {
  const char* choice = std::getenv("TILEDNN_CONV_ALGORITHM");
  // An operation that is asked for `direct` checks the choice itself.
  return choice && *choice && std::string_view(choice) != "auto" ? dnnl_convolution_direct
                                                                 : dnnl_convolution_auto;
}

dnnl_alg_kind_t pooling_algorithm(const Lowering& of) {
  if (of.algorithm) return of.algorithm;
  return of.integer(Attr::exclude_pad) ? dnnl_pooling_avg_exclude_padding
                                       : dnnl_pooling_avg_include_padding;
}

Describe pooling(ops::Pass pass, dnnl_alg_kind_t algorithm, const Slide& slide) {
  return [=](const Layouts& layouts, const Attributes& attributes) {
    return ops::pooling(pass, algorithm,
                        pass.is_backward ? backward_data(layouts) : forward_data(layouts),
                        slide.kernel.data(), slide.sliding(), attributes);
  };
}

/// A mean counts the caller's padding, and not what rounding up has added to the last window.
Value without_overhang(Network& net, Value means, const Slide& slide) {
  for (int i = 0; i < slide.axes; ++i) {
    if (slide.overhang[i] == 0) continue;
    std::vector<float> factors(net.shape(means)[2 + i], 1);
    const Dim counted = std::max<Dim>(slide.kernel[i] - slide.overhang[i], 1);
    factors.back() = static_cast<float>(slide.kernel[i]) / static_cast<float>(counted);
    const Value column = literal(net, {std::ssize(factors)}, factors);
    means = net.binary(dnnl_binary_mul, means, along(net, column, 2 + i, slide.axes + 2));
  }
  return means;
}

Describe resampling(const Lowering& of, ops::Pass pass) {
  const dnnl_alg_kind_t algorithm =
      of.is(Attr::mode, "nearest") ? dnnl_resampling_nearest : dnnl_resampling_linear;
  return [=](const Layouts& layouts, const Attributes& attributes) {
    return ops::resampling(pass, algorithm,
                           pass.is_backward ? backward_data(layouts) : forward_data(layouts),
                           nullptr, attributes);
  };
}

Shape resized(const Lowering& of, Shape shape) {
  const Shape sizes = of.list(Attr::sizes);
  const std::span<const float> factors = of.reals(Attr::scales);
  if (of.inputs.size() > 1 || (sizes.empty() && factors.empty())) {
    const std::optional<Shape> declared = stated_image(of, Attr::dst_shape, shape.size());
    if (!declared) fail(dnnl_invalid_arguments, "it needs `sizes` or `scales`");
    return *declared;
  }
  const int axes = shape.size() - 2;
  require((sizes.empty() ? std::ssize(factors) : sizes.size()) == axes,
          "`sizes` or `scales` must have a value for each of the ", axes, " spatial axes");
  for (int i = 0; i < axes; ++i) {
    const float scaled = sizes.empty() ? static_cast<float>(shape[2 + i]) * factors[i] : 0;
    require(sizes.empty() ? scaled >= 0 && scaled < 0x1p62f : sizes[i] >= 0, "spatial axis ", i,
            " would have no valid size");
    shape[2 + i] = sizes.empty() ? static_cast<Dim>(scaled) : sizes[i];
  }
  return shape;
}

}  // namespace

Results lower_convolution(const Lowering& of) {
  Filtering filtering(of);
  Shape shape = filtering.slide.over(of, of.net.shape(filtering.src));
  shape[1] = filtering.filter[0];
  return filtering.apply(of, dnnl_convolution, convolution_algorithm(), of.optional_input(2),
                         shape);
}

Results lower_deconvolution(const Lowering& of) {
  Filtering filtering(of);
  Slide& slide = filtering.slide;
  const bool is_gradient = of.op.kind == dnnl_graph_op_convolution_backward_data;
  const std::optional<Shape> stated = stated_image(of, Attr::dst_shape, filtering.rank);
  const std::span<const Dim> given = of.integers(Attr::output_padding);
  const Dims extra = std::ranges::count(given, 0) == std::ssize(given)
                         ? Dims{}
                         : slide.checked("output_padding", given, 0);

  Shape shape = of.net.shape(filtering.src);
  shape[1] = elements_of(std::array{filtering.filter[1], of.integer(Attr::groups, 1)});
  for (int i = 0; i < slide.axes; ++i) {
    Dim& size = shape[2 + i];
    slide.pad(of, i, is_gradient && stated ? (*stated)[2 + i] : size * slide.strides[i]);
    size = slide.reach(i, size) - slide.padding_l[i] - slide.padding_r[i];
    // A stated shape overrules `output_padding`, and may end anywhere short of another stride.
    const Dim added = stated ? std::clamp<Dim>((*stated)[2 + i] - size, 0, extra[i]) : extra[i];
    slide.padding_r[i] -= added;
    size += added;
    require(size >= 0, "the padding is longer than spatial axis ", i, " of the result");
  }
  const int axes = of.net.rank(filtering.weights), inputs = axes - filtering.rank;
  filtering.weights = of.net.permuted(filtering.weights, moving(inputs, inputs + 1, axes));
  return filtering.apply(of, dnnl_deconvolution,
                         is_gradient ? convolution_algorithm() : dnnl_deconvolution_direct,
                         is_gradient ? kNoValue : of.optional_input(2), stated.value_or(shape));
}

Results lower_weights_gradient(const Lowering& of) {
  Network& net = of.net;
  const bool is_transposed = of.op.kind == dnnl_graph_op_conv_transpose_backward_weights;
  const Value large = of.channels_first(of.inputs[is_transposed]);
  const Value small = of.channels_first(of.inputs[!is_transposed]);
  const int rank = net.rank(large);
  const std::optional<Shape> stated = of.stated_shape(Attr::weights_shape);
  if (!stated || stated->size() != rank)
    fail(dnnl_invalid_arguments, "it needs a `weights_shape` of ", rank, " axes");
  const Shape order = weights_order(of, rank), filter = reordered(*stated, order);
  Slide slide(of, rank, std::span(filter).subspan(2));
  slide.over(of, net.shape(large));

  const Value gradient = net.tensor(grouped(of, filter), of.type);
  net.add(
      [slide, algorithm = convolution_algorithm()](const Layouts& layouts,
                                                   const Attributes& attributes) {
        return ops::convolution(
            dnnl_convolution, {dnnl_backward_weights, nullptr}, algorithm,
            {layouts(DNNL_ARG_SRC), layouts(DNNL_ARG_DIFF_WEIGHTS), {}, layouts(DNNL_ARG_DIFF_DST)},
            slide.sliding(), attributes);
      },
      {{DNNL_ARG_SRC, large}, {DNNL_ARG_DIFF_DST, small}}, {{DNNL_ARG_DIFF_WEIGHTS, gradient}});
  Shape back = order;
  for (int axis = 0; axis < rank; ++axis) back[static_cast<int>(order[axis])] = axis;
  return {net.permuted(net.reshaped(gradient, filter), back)};
}

Results lower_pooling(const Lowering& of) {
  Network& net = of.net;
  const Value src = of.channels_first(of.inputs[0]);
  Slide slide(of, net.rank(src), of.integers(Attr::kernel));
  const dnnl_alg_kind_t algorithm = pooling_algorithm(of);
  Value dst = net.tensor(slide.over(of, net.shape(src)), of.type);
  net.add(pooling(dnnl_forward_inference, algorithm, slide), {{DNNL_ARG_SRC, src}},
          {{DNNL_ARG_DST, dst}});
  if (algorithm == dnnl_pooling_avg_include_padding) dst = without_overhang(net, dst, slide);
  return {of.in_data_format(dst)};
}

Results lower_pooling_backward(const Lowering& of) {
  Network& net = of.net;
  const dnnl_alg_kind_t algorithm = pooling_algorithm(of);
  const bool is_max = algorithm == dnnl_pooling_max;
  const Value src = is_max ? of.channels_first(of.inputs[0]) : kNoValue;
  const Value of_dst = of.channels_first(of.inputs[is_max]);
  const std::optional<Shape> shape =
      is_max ? net.shape(src) : stated_image(of, Attr::src_shape, net.rank(of_dst));
  if (!shape) fail(dnnl_invalid_arguments, "it needs `src_shape`");
  Slide slide(of, shape->size(), of.integers(Attr::kernel));
  const Shape pooled = slide.over(of, *shape);

  Value taps = kNoValue;
  if (is_max) {
    taps = net.tensor(pooled, elements_of(of.integers(Attr::kernel)) < 256 ? dnnl_u8 : dnnl_s32);
    net.add(pooling(dnnl_forward_training, algorithm, slide), {{DNNL_ARG_SRC, src}},
            {{DNNL_ARG_DST, net.tensor(pooled, net.type(src))}, {DNNL_ARG_WORKSPACE, taps}});
  }
  const Value of_src = net.tensor(*shape, of.type);
  net.add(pooling({dnnl_backward_data, nullptr}, algorithm, slide),
          {{DNNL_ARG_DIFF_DST, of_dst}, {DNNL_ARG_WORKSPACE, taps}}, {{DNNL_ARG_DIFF_SRC, of_src}});
  return {of.in_data_format(of_src)};
}

Results lower_interpolate(const Lowering& of) {
  const Value src = of.channels_first(of.inputs[0]);
  const Value dst = of.net.tensor(resized(of, of.net.shape(src)), of.type);
  of.net.add(resampling(of, dnnl_forward_inference), {{DNNL_ARG_SRC, src}}, {{DNNL_ARG_DST, dst}});
  return {of.in_data_format(dst)};
}

Results lower_interpolate_backward(const Lowering& of) {
  const Value of_src = of.net.tensor(of.net.shape(of.channels_first(of.inputs[0])), of.type);
  of.net.add(resampling(of, {dnnl_backward_data, nullptr}),
             {{DNNL_ARG_DIFF_DST, of.channels_first(of.inputs[1])}}, {{DNNL_ARG_DIFF_SRC, of_src}});
  return {of.in_data_format(of_src)};
}

}  // namespace tilednn::graph
