#include <nanobind/stl/string_view.h>

#include <algorithm>

#include "operations.hpp"
#include "per_axis.hpp"
#include "product.hpp"
#include "result.hpp"

namespace tilednn::python {
namespace {

// What the forward and backward passes share, in the C API's terms.
struct Convolution {
  Convolution(const Array& input, const Array& weight, const ConvolutionOptions& options,
              bool direct)
      : transposed(std::get<3>(options)),
        algorithm(transposed ? dnnl_deconvolution_direct
                  : direct   ? dnnl_convolution_direct
                             : dnnl_convolution_auto),
        channel_axis(input.rank - weight.rank + 1),
        groups(number_from<dnnl_dim_t>(std::get<5>(options), "groups")) {
    require(weight.rank >= 3 && weight.rank <= 5, weight, " must have 3, 4 or 5 axes");
    require(channel_axis == 0 || channel_axis == 1, input, " must have as many axes as ", weight,
            ", or one fewer");
    require(groups > 0 && groups <= INT32_MAX && weight.shape[0] % groups == 0, "`groups` is ",
            groups, ", which does not divide the first axis of ", weight);
    dnnl_dim_t inputs = weight.shape[1] * groups, outputs = weight.shape[0];
    if (transposed) std::swap(inputs, outputs);
    require(input.shape[channel_axis] == inputs, input, " has ", input.shape[channel_axis],
            " channels, but ", weight, " with groups=", groups, " takes ", inputs);
    dst_shape = input.shape;
    dst_shape[channel_axis] = outputs;
    place_windows(input, weight, options);
  }

  void place_windows(const Array& input, const Array& weight, const ConvolutionOptions& options) {
    const int axes = weight.rank - 2;
    const nb::handle padding = std::get<1>(options);
    std::string_view rule;
    const bool is_named =
        !transposed && nb::isinstance<nb::str>(padding) && nb::try_cast(padding, rule);
    require(!is_named || rule == "same" || rule == "valid",
            "`padding` must be 'same', 'valid' or integers, not ", padding);
    stride = per_axis(std::get<0>(options), "stride", axes, 1);
    gaps = gaps_of(per_axis(std::get<2>(options), "dilation", axes, 1));
    if (!is_named) padding_begin = per_axis(padding, "padding", axes, 0);
    const Spatial extra = per_axis(std::get<4>(options), "output_padding", axes, 0);

    for (int axis = 0; axis < axes; ++axis) {
      const dnnl_dim_t step = stride[axis], taps = weight.shape[axis + 2];
      const dnnl_dim_t span = (taps - 1) * (gaps[axis] + 1) + 1;
      require(taps > 0, weight, " has an empty kernel");
      require(extra[axis] < (transposed ? std::max(step, gaps[axis] + 1) : 1),
              "`output_padding` is ", std::get<4>(options),
              ", and must be less than `stride` or `dilation`");
      padding_end[axis] = padding_begin[axis] - extra[axis];
      if (rule == "same") {
        require(step == 1, "`padding` is 'same', which needs a `stride` of 1");
        padding_begin[axis] = (span - 1) / 2;
        padding_end[axis] = span / 2;
      }
      const dnnl_dim_t margins = padding_begin[axis] + padding_end[axis];
      dnnl_dim_t& size = dst_shape[channel_axis + 1 + axis];
      size =
          transposed ? (size - 1) * step + span - margins : (size + margins - span + step) / step;
      require(size > 0, weight, " leaves no output from ", input, ", with padding=", padding,
              " and dilation=", std::get<2>(options));
    }
  }

  Operand batched(Array images) const {
    if (channel_axis == 0) insert_axis(images, 0);
    return Operand(std::move(images));
  }

  // Views weights [out, in / groups, ...], or [in, out / groups, ...] if transposed, as
  // [groups, out / groups, in / groups, ...]. One group gets no axis.
  Operand grouped(Array weights) const {
    const int first = groups > 1 ? 1 : 0;
    if (groups > 1) split_axis(weights, 0, groups);
    if (transposed) swap_axes(weights, first, first + 1);
    return Operand(std::move(weights));
  }

  bool transposed;
  dnnl_alg_kind_t algorithm;
  int channel_axis;  // 0 if there is no batch.
  dnnl_dim_t groups;
  Spatial stride{}, gaps{}, padding_begin{}, padding_end{};
  Dims dst_shape{};
};

Order order_for(bool channels_last) {
  return channels_last ? Order::kChannelsLast : Order::kRowMajor;
}

}  // namespace

nb::object convolution(nb::handle source, nb::handle kernel, nb::handle addend, nb::handle factors,
                       const ConvolutionOptions& options, nb::handle activation, bool direct,
                       bool allow_bf16, std::optional<bool> channels_last, nb::handle out) {
  Product product(view_of(source, "input"), view_of(kernel, "weight"), addend, factors, activation,
                  allow_bf16);
  const Array &input = product.input, &weight = product.weight;
  const Convolution layer(input, weight, options, direct);
  require_one_each(product.bias, layer.dst_shape[layer.channel_axis], weight);
  require_one_each(product.scale, layer.dst_shape[layer.channel_axis], weight);

  const Order order = channels_last        ? order_for(*channels_last)
                      : layer.channel_axis ? order_of(input)
                                           : Order::kRowMajor;
  const Result result(out, dense(product.type, Shape(layer.dst_shape).first(input.rank), order),
                      {input, weight, product.bias, product.scale});
  // `forward_training` tells the library that the weights may change between calls.
  const auto propagation = weight.packings ? dnnl_forward_inference : dnnl_forward_training;
  const Operand src = layer.batched(std::move(product.input)), dst = layer.batched(result.array());
  const Operand weights = layer.grouped(std::move(product.weight));
  const Operand bias(std::move(product.bias)), scales(std::move(product.scale));
  run({{DNNL_ARG_SRC, src},
       {DNNL_ARG_WEIGHTS, weights},
       {kScalesArgument, scales},
       {DNNL_ARG_BIAS, bias},
       {DNNL_ARG_DST, dst}},
      product.fusion(scales, layer.groups > 1 ? 0b11 : 0b1),
      layer.transposed ? dnnl_deconvolution_forward_primitive_desc_create
                       : dnnl_convolution_forward_primitive_desc_create,
      propagation, layer.algorithm, src, weights, bias, dst, layer.stride, layer.gaps,
      layer.padding_begin, layer.padding_end);
  return result.finish();
}

void check_convolution(const Array& weight, nb::handle bias, nb::handle scale,
                       const ConvolutionOptions& options, nb::handle activation) {
  Product product = Product::of_layer(weight, bias, scale, activation);
  Array& image = product.input;  // Large enough for any window.
  image.rank = weight.rank - 1;
  image.shape.fill(INT32_MAX);
  const auto groups = number_from<dnnl_dim_t>(std::get<5>(options), "groups");
  image.shape[0] = std::get<3>(options)
                       ? weight.shape[0]
                       : weight.shape[1] * std::clamp<dnnl_dim_t>(groups, 0, INT32_MAX);
  const Convolution layer(image, weight, options, /*direct=*/true);
  require_one_each(product.bias, layer.dst_shape[0], weight);
  require_one_each(product.scale, layer.dst_shape[0], weight);
}

nb::tuple convolution_backward(nb::handle gradient, nb::handle source, nb::handle kernel,
                               const ConvolutionOptions& options, std::array<bool, 3> wanted,
                               bool direct, bool allow_bf16, bool channels_last) {
  const Array input = view_of(source, "input"), weight = view_of(kernel, "weight");
  const Convolution layer(input, weight, options, direct);
  const Operand src(input), weights = layer.grouped(weight), diff_dst(gradient);
  const Order order = order_for(channels_last);
  const auto backward = [&](std::initializer_list<Argument> arguments, auto ordinary,
                            auto transposed, const auto&... operands) {
    run(arguments, {.allow_bf16 = allow_bf16}, layer.transposed ? transposed : ordinary,
        layer.algorithm, operands..., layer.stride, layer.gaps, layer.padding_begin,
        layer.padding_end, /*hint=*/nullptr);
  };

  std::array<nb::object, 3> gradients{nb::none(), nb::none(), nb::none()};
  if (wanted[0]) {
    const Result result(nb::none(), dense(input.type, input.sizes(), order), {input});
    const Operand diff_src(result.array());
    backward(
        {{DNNL_ARG_DIFF_SRC, diff_src}, {DNNL_ARG_WEIGHTS, weights}, {DNNL_ARG_DIFF_DST, diff_dst}},
        dnnl_convolution_backward_data_primitive_desc_create,
        dnnl_deconvolution_backward_data_primitive_desc_create, diff_src, weights, diff_dst);
    gradients[0] = result.finish();
  }
  if (wanted[1] || wanted[2]) {
    const Result of_weight(nb::none(), dense(weight.type, weight.sizes(), order), {input});
    std::optional<Result> of_bias;
    if (wanted[2])
      of_bias = Result(nb::none(), dense(weight.type, Shape(&layer.dst_shape[1], 1)), {input});
    const Operand diff_weights = layer.grouped(of_weight.array());
    const Operand diff_bias(of_bias ? std::optional(of_bias->array()) : std::nullopt);
    backward({{DNNL_ARG_SRC, src},
              {DNNL_ARG_DIFF_WEIGHTS, diff_weights},
              {DNNL_ARG_DIFF_BIAS, diff_bias},
              {DNNL_ARG_DIFF_DST, diff_dst}},
             dnnl_convolution_backward_weights_primitive_desc_create,
             dnnl_deconvolution_backward_weights_primitive_desc_create, src, diff_weights,
             diff_bias, diff_dst);
    if (wanted[1]) gradients[1] = of_weight.finish();
    if (of_bias) gradients[2] = of_bias->finish();
  }
  return nb::make_tuple(gradients[0], gradients[1], gradients[2]);
}

}  // namespace tilednn::python
