#include "cpu/words/patches.hpp"

#include <array>
#include <cstdlib>

#include "cpu/kernels/table.hpp"
#include "cpu/threads.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

constexpr Dim kLineBytes = 64;
constexpr Dim kMostPixelBytes = 10, kMostWindowBytes = 4096;

/// Whether the channels lie apart, and not within each pixel.
bool is_planar(const Layout& src) { return src.dims[1] > 1 && src.strides[1] != 1; }

/// The stride of a walk over the spatial axes, with axis 1 outside them, inside them or left out.
/// Nothing if it has none.
enum class Channels { kOutside, kInside, kLeftOut };
std::optional<Dim> walk_stride(const Layout& tensor, Channels channels) {
  SmallVector<int> axes;
  if (channels == Channels::kInside) axes.push_back(1);
  for (int axis = tensor.ndims - 1; axis > 1; --axis) axes.push_back(axis);
  if (channels == Channels::kOutside) axes.push_back(1);
  Dim size = 1, stride = 1;
  for (const int axis : axes) {
    if (size == 1) stride = tensor.strides[axis];
    if (tensor.dims[axis] > 1 && tensor.strides[axis] != size * stride) return {};
    size *= tensor.dims[axis];
  }
  return stride;
}

std::optional<Dim> term_stride(const Layout& weights, const Layout& src) {
  return walk_stride(weights, is_planar(src) ? Channels::kOutside : Channels::kInside);
}

}  // namespace

std::optional<Layout> Patches::weights_for(const Operation& op) {
  if (op.kind != dnnl_convolution) return {};
  const Layout &src = op.layout(DNNL_ARG_SRC), &weights = op.layout(DNNL_ARG_WEIGHTS);
  if (weights.ndims != src.ndims || weights.blocks > 0 || bits_of(src.type) > 16) return {};
  const int last = op.window.axes - 1;
  const Dim bytes = bits_of(src.type) / 8, channels = src.dims[1], cols = weights.dims[0];
  const Dim terms = weights.elements() / cols;
  const bool has_runs = op.window.kernel[last] > 1 && op.window.dilations[last] == 0 &&
                        src.strides[src.ndims - 1] == (is_planar(src) ? 1 : channels);
  if (!has_runs || channels * bytes > kMostPixelBytes || terms * bytes > kMostWindowBytes ||
      cols < kernels().lanes || !walk_stride(op.layout(DNNL_ARG_DST), Channels::kLeftOut))
    return {};
  if (!weights.is_any() && term_stride(weights, src)) return weights;
  return is_planar(src) ? weights.row_major() : weights.channels_last();
}

Patches::Patches(Operation& op) {
  Layout &src = op.layout(DNNL_ARG_SRC), &weights = op.layout(DNNL_ARG_WEIGHTS);
  const Layout& dst = op.layout(DNNL_ARG_DST);
  const Dim bytes = bits_of(src.type) / 8;
  planes_ = is_planar(src) ? src.dims[1] : 1;
  plane_bytes_ = src.strides[1] * bytes;
  image_bytes_ = src.strides[0] * bytes;
  weights.strides[1] = term_stride(weights, src).value_or(1);
  weights.dims[1] = weights.elements() / weights.dims[0];

  Window& window = op.window;
  const std::array axes{&depth_, &height_, &width_};
  for (int i = 0, axis = 2; i < window.axes; ++i, ++axis) {
    *axes[3 - window.axes + i] = {
        src.dims[axis],          dst.dims[axis],      window.kernel[i],         window.strides[i],
        window.dilations[i] + 1, window.padding_l[i], src.strides[axis] * bytes};
    weights.dims[axis] = window.kernel[i] = window.strides[i] = 1;
    window.dilations[i] = window.padding_l[i] = window.padding_r[i] = 0;
  }
  Dims dims = dst.dims;
  dims[1] = weights.dims[1];
  src = Layout::strided(std::span(dims).first(dst.ndims), src.type).channels_last();
}

void Patches::gather(const void* source, std::byte padding, Range pixels, Real* to) const {
  const Dim lines = planes_ * depth_.kernel * height_.kernel;
  const Dim run = width_.kernel * width_.bytes, step = width_.stride * width_.bytes;
  const Dim pitch =
      round_up((std::min(pixels.size(), width_.outputs) - 1) * step + run, kLineBytes);
  Arena arena;
  auto* const copy = arena.take<std::byte>(lines * pitch + kLineBytes);
  auto [row, x] = std::div(pixels.begin, width_.outputs);
  for (Dim left = pixels.size(), count; left > 0; left -= count, ++row, x = 0) {
    count = std::min(left, width_.outputs - x);
    const Range part =
        Range{0, (count - 1) * step + run} + (x * step - width_.padding * width_.bytes);
    copy_lines(static_cast<const std::byte*>(source), padding, row, part, copy, pitch);
    kernels().words->gather({reinterpret_cast<const uint8_t*>(copy), step, pitch, lines, run}, to,
                            count);
    to += count * ceil_div(lines * run, sizeof(Real));
  }
}

void Patches::copy_lines(const std::byte* source, std::byte padding, Dim row, Range part,
                         std::byte* to, Dim pitch) const {
  const auto [plane, y] = std::div(row, height_.outputs);
  const auto [image, z] = std::div(plane, depth_.outputs);
  const Range met = part & Range{0, width_.sources * width_.bytes};
  const auto source_of = [](const Axis& axis, Dim output, Dim tap) {
    return output * axis.stride + tap * axis.dilation - axis.padding;
  };
  for (Dim channel = 0; channel < planes_; ++channel) {
    for (Dim i = 0; i < depth_.kernel; ++i) {
      for (Dim j = 0; j < height_.kernel; ++j, to += pitch) {
        const Dim front = source_of(depth_, z, i), top = source_of(height_, y, j);
        if (met.empty() || !Range{0, depth_.sources}.contains(front) ||
            !Range{0, height_.sources}.contains(top)) {
          std::fill_n(to, part.size(), padding);
          continue;
        }
        const std::byte* line = source + image * image_bytes_ + channel * plane_bytes_ +
                                front * depth_.bytes + top * height_.bytes;
        std::byte* const middle = std::fill_n(to, met.begin - part.begin, padding);
        std::fill_n(std::copy_n(line + met.begin, met.size(), middle), part.end - met.end, padding);
      }
    }
  }
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
