#include <algorithm>
#include <functional>
#include <limits>

#include "operations.hpp"
#include "per_axis.hpp"
#include "primitive.hpp"
#include "recording.hpp"
#include "result.hpp"

namespace tilednn::python {
namespace {

// Up to this many taps, the workspace holds the tap of each maximum in one byte.
constexpr dnnl_dim_t kMostTaps = 255;

// Where the windows lie, by PyTorch's rules.
struct Windows {
  Windows(const Array& input, int axes, const PoolingOptions& options) : axes(axes) {
    const auto& [given_kernel, given_stride, given_padding, given_dilation, ceil_mode] = options;
    kernel = per_axis(given_kernel, "kernel_size", axes, 1);
    stride = given_stride.is_none() ? kernel : per_axis(given_stride, "stride", axes, 1);
    padding = per_axis(given_padding, "padding", axes, 0);
    dilation = per_axis(given_dilation, "dilation", axes, 1);
    dst_shape = input.shape;
    for (int axis = 0; axis < axes; ++axis) {
      require(padding[axis] <= kernel[axis] / 2, "`padding` is ", given_padding,
              ", more than half of `kernel_size`, ", given_kernel);
      dnnl_dim_t& size = dst_shape[input.rank - axes + axis];
      image[axis] = size;
      const dnnl_dim_t span = (kernel[axis] - 1) * dilation[axis] + 1, step = stride[axis];
      const dnnl_dim_t room = size + 2 * padding[axis] - span + (ceil_mode ? step - 1 : 0);
      require(room >= 0 && size > 0, "`kernel_size` ", given_kernel, " leaves no output from ",
              input, ", with padding=", given_padding, " and dilation=", given_dilation);
      // Rounding up never adds a window that starts in the padding.
      dnnl_dim_t last = room / step;
      if (ceil_mode && last * step >= size + padding[axis]) --last;
      padding_end[axis] = std::max<dnnl_dim_t>(last * step + span - padding[axis] - size, 0);
      size = last + 1;
    }
  }

  // The library's mean counts all of a last window that overhangs the padding, and PyTorch's does
  // not. The factor that makes up for it, for window `at` of an axis.
  double overhang_factor(int axis, dnnl_dim_t at, dnnl_dim_t windows) const {
    const dnnl_dim_t overhang = padding_end[axis] - padding[axis];
    if (overhang <= 0 || at != windows - 1) return 1;
    const dnnl_dim_t taps_inside = kernel[axis] - (overhang - 1) / dilation[axis] - 1;
    return static_cast<double>(kernel[axis]) / static_cast<double>(taps_inside);
  }

  // Where the taps step over the whole image, the library's maximum is the lowest finite number,
  // and PyTorch's is minus infinity.
  double emptiness_factor(int axis, dnnl_dim_t at) const {
    const dnnl_dim_t start = at * stride[axis] - padding[axis], step = dilation[axis];
    const bool is_empty = (start % step + step) % step >= image[axis];
    return is_empty ? std::numeric_limits<double>::infinity() : 1;
  }

  // What turns the library's results into PyTorch's, if any differs.
  std::optional<Array> factors_for(dnnl_alg_kind_t algorithm, const Array& input,
                                   const Array& dst) const {
    const bool is_max = algorithm == dnnl_pooling_max;
    const auto exceeds = [](const Spatial& values, const Spatial& limits) {
      return !std::ranges::equal(values, limits, std::less_equal());
    };
    if (is_max ? !is_floating(input.type) || !exceeds(dilation, image)
               : algorithm != dnnl_pooling_avg_include_padding || !exceeds(padding_end, padding))
      return std::nullopt;
    rule_out_replay();
    Dims shape = dst.shape;
    shape[0] = shape[1] = 1;
    const auto type = dst.type == dnnl_f64 ? dnnl_f64 : dnnl_f32;
    Array factors = allocated(dense(type, Shape(shape).first(dst.rank)));
    for (dnnl_dim_t at = 0; at < factors.elements(); ++at) {
      double factor = 1;
      for (int axis = 0; axis < axes; ++axis) {
        const dnnl_dim_t size = shape[axis + 2], window = at / factors.strides[axis + 2] % size;
        factor *= is_max ? emptiness_factor(axis, window) : overhang_factor(axis, window, size);
      }
      if (type == dnnl_f64) static_cast<double*>(factors.data)[at] = factor;
      if (type == dnnl_f32) static_cast<float*>(factors.data)[at] = static_cast<float>(factor);
    }
    return factors;
  }

  void pool(dnnl_alg_kind_t algorithm, const Array& input, const Array& output,
            const std::optional<Array>& taps, const Activation* activation) const {
    const Operand src(input), dst(output), workspace(taps);
    const Operand factors(factors_for(algorithm, input, output));
    run({{DNNL_ARG_SRC, src},
         {Fusion::kFactorsArgument, factors},
         {DNNL_ARG_DST, dst},
         {DNNL_ARG_WORKSPACE, workspace}},
        {.factors = &factors, .activation = activation}, dnnl_pooling_forward_primitive_desc_create,
        workspace ? dnnl_forward_training : dnnl_forward_inference, algorithm, src, dst, stride,
        kernel, gaps_of(dilation), padding, padding_end);
  }

  int axes;
  Spatial image{}, kernel{}, stride{}, padding{}, dilation{}, padding_end{};
  Dims dst_shape{};
};

// `infinity` is the bits of plus infinity: those above are NaN, and those just below the largest.
template <typename Bits>
bool all_above_lowest(const Bits* values, dnnl_dim_t count, Bits infinity) {
  constexpr Bits kSign = Bits{1} << (8 * sizeof(Bits) - 1);
  Bits found = 0;
#pragma omp parallel for simd reduction(| : found) if (count > 32768)
  for (dnnl_dim_t at = 0; at < count; ++at) {
    const Bits bits = values[at];
    found |= bits >= kSign + infinity - 1 || (bits > infinity && bits < kSign);
  }
  return found == 0;
}

bool all_above_lowest(dnnl_data_type_t type, const void* values, dnnl_dim_t count) {
  if (type == dnnl_f32)
    return all_above_lowest(static_cast<const std::uint32_t*>(values), count, 0x7F800000U);
  require(type == dnnl_bf16 || type == dnnl_f16, "the maxima must be floats");
  return all_above_lowest<std::uint16_t>(static_cast<const std::uint16_t*>(values), count,
                                         type == dnnl_bf16 ? 0x7F80 : 0x7C00);
}

// Turns the tap of each maximum into its `row * width + column`.
void place_maxima(const Windows& windows, const std::uint8_t* taps, std::int64_t* positions) {
  const auto &kernel = windows.kernel, &stride = windows.stride;
  const auto &padding = windows.padding, &dilation = windows.dilation;
  const Dims& shape = windows.dst_shape;
  const dnnl_dim_t rows = shape[2], columns = shape[3], width = windows.image[1];
  std::array<std::int64_t, kMostTaps> offset_of_tap{};
  for (dnnl_dim_t tap = 0; tap < kernel[0] * kernel[1]; ++tap) {
    offset_of_tap[tap] = (tap / kernel[1] * dilation[0] - padding[0]) * width +
                         tap % kernel[1] * dilation[1] - padding[1];
  }
  const dnnl_dim_t lines = shape[0] * shape[1] * rows, step = stride[1];
#pragma omp parallel for if (lines * columns > 32768)
  for (dnnl_dim_t line = 0; line < lines; ++line) {
    dnnl_dim_t corner = line % rows * stride[0] * width;
    for (dnnl_dim_t at = line * columns; at < (line + 1) * columns; ++at, corner += step) {
      positions[at] = corner + offset_of_tap[taps[at]];
    }
  }
}

}  // namespace

nb::object pool(nb::handle source, const PoolingOptions& options, bool is_max,
                bool count_include_pad, nb::handle activation, nb::handle out) {
  Array input = view_of(source, "input");
  require_factor(input);
  const nb::handle kernel = std::get<0>(options);
  const Py_ssize_t axes = count_of(kernel) ? count_of(kernel) : input.rank - 2;
  const bool is_batched = input.rank == axes + 2;
  require(axes >= 1 && axes <= 3 && (is_batched || input.rank == axes + 1), input,
          " must be (batch, channels, ...), with 1 to 3 spatial axes that suit `kernel_size`, ",
          kernel);
  const Windows windows(input, static_cast<int>(axes), options);
  const Activation* function = optional_activation(activation);
  const Order order = is_batched ? order_of(input) : Order::kRowMajor;
  const Result result(out, dense(input.type, Shape(windows.dst_shape).first(input.rank), order),
                      {input});
  Array output = result.array();
  for (Array* images : {&input, &output}) raise_to_rank(*images, windows.axes + 2);
  const auto algorithm = is_max              ? dnnl_pooling_max
                         : count_include_pad ? dnnl_pooling_avg_include_padding
                                             : dnnl_pooling_avg_exclude_padding;
  windows.pool(algorithm, input, output, std::nullopt, function);
  return result.finish();
}

nb::tuple max_pool2d(nb::handle source, const PoolingOptions& options) {
  const Array input = view_of(source, "input");
  require(input.rank == 4, input, " must have four axes");
  const Windows windows(input, 2, options);
  require(windows.kernel[0] * windows.kernel[1] <= kMostTaps, "the window has too many taps");
  const Shape shape = Shape(windows.dst_shape).first(4);
  const Result maxima(nb::none(), dense(input.type, shape), {input});
  const Result indices(nb::none(), dense(dnnl_s64, shape), {input});
  const Array taps = allocated(dense(dnnl_u8, shape));
  windows.pool(dnnl_pooling_max, input, maxima.array(), taps, nullptr);
  perform({maxima.array(), taps, indices.array()}, [windows, type = input.type,
                                                    count = taps.elements()](Pointers at) {
    require(all_above_lowest(type, at[0], count),
            "a maximum is NaN, minus infinity or padding, so frameworks differ on its place");
    place_maxima(windows, static_cast<std::uint8_t*>(at[1]), static_cast<std::int64_t*>(at[2]));
  });
  return nb::make_tuple(maxima.finish(), indices.finish());
}

}  // namespace tilednn::python
