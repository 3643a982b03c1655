// Pooling, LRN and resampling, forward and backward.
#include "gpu/planners.hpp"

#include <cmath>

#include "gpu/window/gather.hpp"

namespace tilednn::gpu {
namespace {

int source_of(const Operation& op) { return op.is_backward() ? DNNL_ARG_DIFF_DST : DNNL_ARG_SRC; }
const Layout& destination(const Operation& op) {
  return op.arguments[ops::destination_of(op)].layout;
}

bool meets_padding(const Operation& op, const SlidingAxes& axes) {
  const Layout &read = op.layout(source_of(op)), &written = destination(op);
  return std::ranges::any_of(axes, [&](const SlidingAxis& axis) {
    const Dim windows = axis.size_in(op.is_backward() ? read : written);
    return axis.padding > 0 ||
           axis.reach(windows) > axis.size_in(op.is_backward() ? written : read);
  });
}

/// Whether a window is work for several work-items. A fold also visits the taps on padding.
bool is_wide(const Operation& op, double taps) {
  constexpr double kWide = 32, kWideIfOverlapping = 256, kMostPadding = 64;
  const Layout &src = op.layout(DNNL_ARG_SRC), &dst = op.layout(DNNL_ARG_DST);
  const auto inputs = static_cast<double>(src.elements());
  const bool overlaps = taps * static_cast<double>(dst.elements()) > 2 * inputs;
  return taps > (overlaps ? kWideIfOverlapping : kWide) &&
         taps * static_cast<double>(src.dims[0] * src.dims[1]) <= kMostPadding * inputs;
}

/// Across channels, the channels slide too, and runs lie along them unless they are innermost.
SlidingAxes response_axes(const Operation& op) {
  SlidingAxes axes = sliding_axes(op, destination(op));
  const bool is_across = op.algorithm == dnnl_lrn_across_channels;
  if (is_across) {
    const int last = is_channels_last(destination(op)) ? kRunAxis + 1 : kRunAxis;
    std::rotate(axes.begin() + 1, axes.begin() + 2, axes.begin() + last + 1);
  }
  for (SlidingAxis& axis : axes) {
    if (is_across ? axis.axis != 1 : axis.axis < 2) continue;
    axis.padding = std::min((op.size - 1) / 2, axis.size_in(destination(op)));
    axis.kernel = 2 * axis.padding + 1;
  }
  return axes;
}

Gather start_lrn(const Gpu& gpu, const Operation& op) {
  Gather gather(gpu, op, "lrn", response_axes(op), DNNL_ARG_SRC);
  const int axes = op.algorithm == dnnl_lrn_across_channels ? 1 : destination(op).ndims - 2;
  gather.slide();
  gather.constant("THREE_QUARTERS", op.beta == 0.75);
  gather.real("share", op.alpha / std::pow(static_cast<double>(op.size), axes));
  gather.real("beta", op.beta);
  gather.real("k", op.p);
  gather.argument("diff_dst", DNNL_ARG_DIFF_DST);
  return gather;
}

}  // namespace

void add_pooling(ops::Program& program, const Gpu& gpu, Operation& op) {
  const SlidingAxes axes = sliding_axes(op, destination(op));
  // Taps are numbered in row-major order. No workspace holds a number past the limit.
  const Strides kernel = each(axes, &SlidingAxis::kernel);
  const Strides numbering{std::min<Dim>(kernel[1] * kernel[2], INT32_MAX), kernel[2], 1};
  const double taps = static_cast<double>(kernel[0]) * static_cast<double>(kernel[1] * kernel[2]);
  const auto describe = [&](IndexedKernel& pooling) {
    pooling.constant("MAXIMUM", op.algorithm == dnnl_pooling_max);
    pooling.constant("COUNTS_TAPS",
                     op.algorithm == dnnl_pooling_avg_exclude_padding && meets_padding(op, axes));
    pooling.real("taps", taps);
    pooling.counts_to(kernel[0] * numbering[0]);
    pooling.argument("workspace", DNNL_ARG_WORKSPACE);
    pooling.epilogue();
  };

  if (!op.is_backward() && is_wide(op, taps)) {
    Domain domain = domain_of_windows(axes, destination(op));
    domain.reduced = ~0u << axes.size();
    Strides& number = domain.positions.emplace_back(axes.size());
    number.insert(number.end(), numbering.begin(), numbering.end());
    Fold fold(gpu, op, "wide_pooling", domain);
    bound_windows(fold, axes, op.layout(DNNL_ARG_SRC), destination(op));
    describe(fold);
    return fold.add_to(program, "window", {.total_reals = 4});
  }
  Gather gather(gpu, op, op.is_backward() ? "pooling_gradient" : "pooling", axes, source_of(op),
                op.is_backward());
  gather.slide({0, 0, 0, numbering[0], numbering[1], numbering[2]});
  describe(gather);
  gather.add_to(program);
}

void add_lrn(ops::Program& program, const Gpu& gpu, Operation& op) {
  Gather last = start_lrn(gpu, op);
  if (op.is_backward()) {
    Gather first = last;
    const Layout& dst = destination(op);
    const View pulls =
        program.temporary(Layout::ordered(dst.shape(), last.real_type(), dst.order()));
    first.tensor("new_pulls", {0, true, pulls.layout}, pulls.slot, pulls.offset);
    first.add_to(program);
    last.tensor("pulls", {0, false, pulls.layout}, pulls.slot, pulls.offset);
  }
  last.epilogue();
  last.add_to(program);
}

void add_resampling(ops::Program& program, const Gpu& gpu, Operation& op) {
  const Layout &src = op.layout(source_of(op)), &dst = destination(op);
  const SlidingAxes axes = sliding_axes(op, dst);
  Gather gather(gpu, op, "resampling", axes, source_of(op));
  Strides units;
  Dim terms = 1;
  for (const SlidingAxis& axis : std::span(axes).subspan(kFirstSliding)) {
    const Dim inputs = axis.size_in(src), outputs = axis.size_in(dst);
    units.push_back(2 * outputs);
    if (op.is_backward()) terms = std::max(terms, 2 * ceil_div(inputs, outputs));
    gather.counts_to((2 * (outputs + 1) + 1) * (inputs + 1));
  }
  gather.divisors("units", units);
  gather.expect_sums_of(static_cast<double>(terms));
  gather.constant("LINEAR", op.algorithm == dnnl_resampling_linear);
  gather.constant("BACKWARD", op.is_backward());
  gather.epilogue();
  gather.add_to(program);
}

}  // namespace tilednn::gpu
