#include "gpu/window/gather.hpp"

#include <numeric>

namespace tilednn::gpu {
namespace {

constexpr Dim kGroup = 256;
/// The most taps along a run whose loads it shares.
constexpr Dim kMostSharedTaps = 7;
/// So many terms hardly drift, and f32 holds so many products of bytes exactly.
constexpr Dim kShortSum = 256;

/// Few outputs need all the work-items that they can get.
Dim longest_run(Dim outputs) { return outputs < 1 << 14 ? 1 : outputs < 1 << 20 ? 4 : 8; }

Strides picked(const SlidingAxes& axes, const Strides& strides) {
  Strides all;
  for (const SlidingAxis& axis : axes) all.push_back(axis.pick(strides));
  return all;
}

Strides sizes_in(const Layout& data, std::span<const SlidingAxis> axes) {
  Strides all;
  for (const SlidingAxis& axis : axes) all.push_back(axis.size_in(data));
  return all;
}

}  // namespace

bool is_channels_last(const Layout& data) {
  for (int axis = 2; axis < data.ndims; ++axis)
    if (data.dims[axis] > 1 && data.strides[axis] < data.strides[1]) return false;
  return data.dims[1] > 1;
}

SlidingAxes sliding_axes(const Operation& op, const Layout& walked) {
  SlidingAxes axes{{{0}, {1}}};
  const Window& window = op.window;
  const int spatial = walked.ndims - 2;
  // Runs lie across the axis along which work-items are neighbours.
  const int first = spatial == 1 && is_channels_last(walked) ? kRunAxis : 5 - spatial;
  for (int i = 0; i < spatial; ++i) {
    axes[first + i] = window.axes ? SlidingAxis{2 + i, window.kernel[i], window.strides[i],
                                                window.dilations[i] + 1, window.padding_l[i]}
                                  : SlidingAxis{2 + i};
  }
  return axes;
}

Gather::Gather(const Gpu& gpu, const Operation& op, const char* name, const SlidingAxes& axes,
               int source, bool transposed)
    : IndexedKernel(gpu, op, name), axes_(axes), transposed_(transposed) {
  index_by(op, std::ssize(axes),
           [axes](const Argument& argument) { return picked(axes, strides_of(argument.layout)); });
  argument("src", source);
  const Layout& dst = op.arguments[ops::destination_of(op)].layout;
  const Strides inputs = sizes_in(op.layout(source), axes), outputs = sizes_in(dst, axes);
  strides("inputs", inputs);
  strides("outputs", outputs);

  // The outputs of a run have the same taps, so those of a transpose are a stride apart.
  const Dim apart = transposed ? std::min(axes[kRunAxis].stride, outputs[kRunAxis]) : 1;
  run_ = even_piece(ceil_div(outputs[kRunAxis], apart), longest_run(dst.elements()));
  Strides counts = outputs;
  if (has_runs()) counts[kRunAxis] = ceil_div(outputs[kRunAxis], run_ * apart) * apart;
  for (size_t i = 0; i < axes.size(); ++i)
    counts_to(axes[i].reach((transposed ? inputs : outputs)[i] + run_) + axes[i].padding);
  constant("RUN", run_);
  constant("RUN_AXIS", kRunAxis);
  divisor("apart", apart);
  divisors("counts", counts);
  for (const Dim count : counts) items_ *= count;
  value("items", items_);

  std::array order{0, 1, 2, 3, 4};
  std::ranges::stable_sort(order, {}, [&](int i) { return axes[i].pick(strides_of(dst)); });
  std::string list;
  for (const int i : order) list += std::to_string(i) + ',';
  constant("INNERMOST_FIRST", list);
}

void Gather::slide(const Strides& taps, Dim group_outputs, Dim group_inputs) {
  const SlidingAxis& along = axes_[kRunAxis];
  const bool shares_loads = has_runs() && along.dilation == 1 && along.kernel > 1 &&
                            along.kernel <= kMostSharedTaps &&
                            along.stride <= (transposed_ ? 1 : 2);
  constant("SHARED_TAPS", shares_loads ? along.kernel : 1);
  constant("HOP", shares_loads ? along.stride : 1);
  stride("spacing", shares_loads || transposed_ ? 1 : along.stride);

  Strides tap_steps, source_steps;
  auto terms = static_cast<double>(group_inputs);
  bool is_dilated = false;
  for (const SlidingAxis& axis : std::span(axes_).subspan(kFirstSliding)) {
    const Dim common = std::gcd(axis.stride, axis.dilation);
    tap_steps.push_back(transposed_ ? axis.stride / common : 1);
    source_steps.push_back(transposed_ ? -axis.dilation / common : axis.dilation);
    terms *= static_cast<double>(ceil_div(axis.kernel, tap_steps.back()));
    is_dilated |= axis.dilation > 1;
  }
  constant("TRANSPOSED", transposed_);
  constant("DILATED", is_dilated);
  expect_sums_of(terms);
  strides("kernels", each(axes_, &SlidingAxis::kernel));
  divisors("strides", each(axes_, &SlidingAxis::stride));
  divisors("dilations", each(axes_, &SlidingAxis::dilation));
  strides("paddings", each(axes_, &SlidingAxis::padding));
  strides("tap_steps", tap_steps);
  values("source_steps", source_steps);
  values("tap_strides", taps);
  divisor("group_outputs", group_outputs);
  stride("group_inputs", group_inputs);
}

void Gather::expect_sums_of(double terms) { constant("LONG_SUMS", terms > kShortSum); }

void Gather::add_to(ops::Program& program) const {
  Kernel::add_to(program, "window", items_, kGroup);
}

Domain domain_of_windows(const SlidingAxes& axes, const Layout& pooled) {
  constexpr int kTaps = 3;  // from a sliding axis to that of its taps
  Domain domain{.sizes = sizes_in(pooled, axes), .leader = DNNL_ARG_SRC};
  for (int i = kFirstSliding; i < std::ssize(axes); ++i) {
    domain.sizes.push_back(axes[i].kernel);
    Strides& position = domain.positions.emplace_back(axes.size() + kTaps);
    position[i] = axes[i].stride;
    position[i + kTaps] = axes[i].dilation;
  }
  domain.strides_of = [axes](const Argument& argument) {
    Strides strides = picked(axes, strides_of(argument.layout));
    const bool is_slid_over = argument.id == DNNL_ARG_SRC;
    for (int i = kFirstSliding; i < std::ssize(axes); ++i) {
      strides.push_back(is_slid_over ? strides[i] * axes[i].dilation : 0);
      if (is_slid_over) strides[i] *= axes[i].stride;
    }
    return strides;
  };
  return domain;
}

void bound_windows(Fold& fold, const SlidingAxes& axes, const Layout& src, const Layout& pooled) {
  const Strides strides = picked(axes, strides_of(src));
  Dim origin = 0, reach = 0;
  for (size_t i = 0; i < axes.size(); ++i) {
    origin -= axes[i].padding * strides[i];
    const Dim windows = axes[i].size_in(pooled);
    reach += (axes[i].reach(windows) + axes[i].padding) * std::max<Dim>(strides[i], 1);
  }
  fold.counts_to(reach);
  fold.argument("src", DNNL_ARG_SRC);
  fold.value("origin", origin);
  fold.strides("paddings", each(axes, &SlidingAxis::padding));
  fold.strides("inputs", sizes_in(src, std::span(axes).subspan(kFirstSliding)));
}

}  // namespace tilednn::gpu
