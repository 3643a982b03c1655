#include <algorithm>
#include <limits>
#include <utility>

#include "operations.hpp"
#include "primitive.hpp"

namespace tilednn::python {
namespace {

// The window as the C API takes it: a dense kernel has dilation 0.
struct Window {
  Dims stride{}, dilation{}, padding_begin{}, padding_end{};
};

// The upper bound keeps the arithmetic on sizes from overflowing.
dnnl_dim_t value_on(const PerAxis& values, int axis, int axes, dnnl_dim_t least) {
  require(values.size() == 1 || std::cmp_equal(values.size(), axes),
          "stride, padding and dilation take one value, or one for each spatial axis");
  const dnnl_dim_t value = values[values.size() == 1 ? 0 : axis];
  require(value >= least && value <= std::numeric_limits<std::int32_t>::max(),
          "a stride, padding or dilation is out of range");
  return value;
}

// Views weights [out, in / groups, ...], or [in, out / groups, ...] if transposed, as
// [groups, out / groups, in / groups, ...]. One group gets no axis.
Array split_groups(Array weights, dnnl_dim_t groups, bool transposed) {
  require(groups > 0 && weights.shape[0] % groups == 0, "groups must divide the channels");
  const int first = groups > 1 ? 1 : 0;
  if (groups > 1) {
    weights.shape[0] /= groups;
    std::shift_right(weights.shape.begin(), weights.shape.end(), 1);
    std::shift_right(weights.strides.begin(), weights.strides.end(), 1);
    weights.shape[0] = groups;
    weights.strides[0] = weights.shape[1] * weights.strides[1];
    ++weights.rank;
  }
  if (transposed) {
    std::swap(weights.shape[first], weights.shape[first + 1]);
    std::swap(weights.strides[first], weights.strides[first + 1]);
  }
  return weights;
}

}  // namespace

nb::object convolution(nb::handle src, nb::handle weights, nb::handle bias, const PerAxis& stride,
                       const PerAxis& padding, const PerAxis& dilation, bool transposed,
                       const PerAxis& output_padding, std::int64_t groups, bool direct,
                       bool channels_last, nb::handle allocate) {
  const Array input = view_of(src);
  const Array kernel = view_of(weights);
  const int axes = input.rank - 2;
  require(axes >= 1 && axes <= 3 && kernel.rank == input.rank,
          "source and weights must both have 3, 4 or 5 axes");
  const Array grouped = split_groups(kernel, groups, transposed);

  Window window;
  Dims shape{input.shape[0], transposed ? kernel.shape[1] * groups : kernel.shape[0]};
  for (int axis = 0; axis < axes; ++axis) {
    const dnnl_dim_t step = value_on(stride, axis, axes, 1);
    const dnnl_dim_t spacing = value_on(dilation, axis, axes, 1);
    const dnnl_dim_t margin = value_on(padding, axis, axes, 0);
    const dnnl_dim_t extra = value_on(output_padding, axis, axes, 0);
    require(extra < (transposed ? std::max(step, spacing) : 1), "output padding is too large");
    window.stride[axis] = step;
    window.dilation[axis] = spacing - 1;
    window.padding_begin[axis] = margin;
    window.padding_end[axis] = margin - extra;

    const dnnl_dim_t size = input.shape[axis + 2];
    const dnnl_dim_t span = (kernel.shape[axis + 2] - 1) * spacing + 1;
    shape[axis + 2] = transposed ? (size - 1) * step + span - 2 * margin + extra
                                 : (size + 2 * margin - span + step) / step;
    require(shape[axis + 2] > 0, "the kernel and padding leave no output");
  }

  const Array output = allocate_array(allocate, input.rank, shape,
                                      channels_last ? Order::kChannelsLast : Order::kRowMajor);
  const Operands operands{Operand(input), Operand(grouped), Operand(optional_view_of(bias)),
                          Operand(output)};
  const auto describe = transposed ? dnnl_deconvolution_forward_primitive_desc_create
                                   : dnnl_convolution_forward_primitive_desc_create;
  const dnnl_alg_kind_t algorithm = transposed ? dnnl_deconvolution_direct
                                    : direct   ? dnnl_convolution_direct
                                               : dnnl_convolution_auto;
  // `forward_training` tells the library that the weights may change between calls.
  execute(create<PrimitiveDesc>(describe, cpu_engine(), dnnl_forward_training, algorithm,
                                operands.src.desc.get(), operands.weights.desc.get(),
                                operands.bias.desc.get(), operands.dst.desc.get(),
                                window.stride.data(), window.dilation.data(),
                                window.padding_begin.data(), window.padding_end.data(), nullptr),
          operands);
  return output.owner;
}

}  // namespace tilednn::python
