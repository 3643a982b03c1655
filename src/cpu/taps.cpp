#include "cpu/taps.hpp"

#include <numeric>

namespace tilednn::cpu {
namespace {

/// Adds the runs of one phase: `count` outputs from `output`, of which the first would meet
/// `source` with its first tap, `tap`, and has `taps` of them before padding takes any.
void add_runs(SlidingAxis& axis, Dim output, Dim count, Dim tap, Dim taps, Dim source) {
  // Number the taps so that sources rise with them; a deconvolution's fall.
  const bool falls = axis.source_tap_step < 0;
  const Dim gap = std::abs(axis.source_tap_step);
  const Dim lowest = falls ? source - (taps - 1) * gap : source;

  for (Dim i = 0; i < count;) {
    const Dim start = lowest + i * axis.source_step;
    const auto taps_below = [&](Dim bound) {
      return std::min(taps, ceil_div(std::max<Dim>(bound - start, 0), gap));
    };
    // The run ends when the last tap below either edge of the source crosses it.
    const auto outputs_until_crossing = [&](Dim below, Dim bound) {
      return below ? ceil_div(bound - start - (below - 1) * gap, axis.source_step) : count;
    };
    const Range inside{taps_below(0), taps_below(axis.sources)};
    const Dim outputs = std::min({count - i, outputs_until_crossing(inside.begin, 0),
                                  outputs_until_crossing(inside.end, axis.sources)});
    Run run{output + i * axis.output_step, outputs, 0, inside.size(), 0};
    if (run.taps > 0) {
      const Dim skipped = falls ? taps - inside.end : inside.begin;
      run.tap = tap + skipped * axis.tap_step;
      run.source = source + i * axis.source_step + skipped * axis.source_tap_step;
    }
    axis.runs.push_back(run);
    i += outputs;
  }
}

void slide_forward(SlidingAxis& axis) {
  axis.source_step = axis.stride;
  axis.source_tap_step = axis.dilation;
  const Dim last = (axis.outputs - 1) * axis.stride + (axis.kernel - 1) * axis.dilation;
  if (axis.padding == 0 && axis.outputs > 0 && last < axis.sources)
    return axis.runs.push_back({.outputs = axis.outputs, .taps = axis.kernel});
  axis.runs.reserve(std::min<Dim>(axis.kernel, 16));
  add_runs(axis, 0, axis.outputs, 0, axis.kernel, -axis.padding);
}

/// Output `o` takes tap `t` from source `(o + padding - t * dilation) / stride`, if that is whole.
/// So outputs a stride apart form a phase, which is a convolution of stride 1 with fewer taps.
void slide_transposed(SlidingAxis& axis) {
  axis.output_step = axis.stride;
  axis.tap_step = axis.stride / std::gcd(axis.stride, axis.dilation);
  axis.source_tap_step = -axis.tap_step * axis.dilation / axis.stride;
  const Dim phases = std::min(axis.stride, axis.outputs);
  axis.runs.reserve(phases);
  // Each of the first `tap_step` taps starts another phase. The rest have no taps.
  std::vector<Dim> first_taps(phases, axis.kernel);
  for (Dim tap = 0; tap < std::min(axis.tap_step, axis.kernel); ++tap) {
    const Dim phase =
        ((tap * axis.dilation - axis.padding) % axis.stride + axis.stride) % axis.stride;
    if (phase < phases) first_taps[phase] = tap;
  }
  for (Dim phase = 0; phase < phases; ++phase) {
    const Dim tap = first_taps[phase];
    add_runs(axis, phase, ceil_div(axis.outputs - phase, axis.stride), tap,
             ceil_div(axis.kernel - tap, axis.tap_step),
             (phase + axis.padding - tap * axis.dilation) / axis.stride);
  }
}

}  // namespace

SlidingAxes sliding_axes(const Operation& op) {
  const Window& window = op.window;
  const Layout &src = op.layout(DNNL_ARG_SRC), &dst = op.layout(DNNL_ARG_DST);
  SlidingAxes axes;
  for (int i = 0; i < 3; ++i) {
    SlidingAxis& axis = axes[i];
    if (const int given = i - (3 - window.axes); given >= 0) {
      axis.sources = src.dims[2 + given];
      axis.outputs = dst.dims[2 + given];
      axis.kernel = window.kernel[given];
      axis.stride = window.strides[given];
      axis.dilation = window.dilations[given] + 1;
      axis.padding = window.padding_l[given];
    }
    op.kind == dnnl_deconvolution ? slide_transposed(axis) : slide_forward(axis);
  }
  return axes;
}

std::array<Dim, 3> spatial_strides(const Layout& layout, int axes) {
  std::array<Dim, 3> strides{};
  std::copy_n(layout.strides.begin() + layout.ndims - axes, axes, strides.end() - axes);
  return strides;
}

}  // namespace tilednn::cpu
