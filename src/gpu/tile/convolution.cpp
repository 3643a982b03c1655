// Convolution, its transpose and its weights' gradient, as products whose first factor is the
// source. No patch is ever copied: the tile gathers it as it goes.
#include <numeric>

#include "gpu/planners.hpp"
#include "gpu/tile/product.hpp"

namespace tilednn::gpu {
namespace {

/// The axes of the weights, or of their gradient. If left open, they get outputs innermost.
struct Filter {
  Filter(Layout& weights, const Window& window)
      : inputs(weights.ndims - window.axes - 1),
        outputs(inputs - 1),
        groups(outputs == 1 ? weights.dims[0] : 1) {
    if (!weights.is_any()) return;
    std::vector<int> order(weights.ndims);
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[outputs], order[inputs]);
    std::rotate(order.begin() + outputs, order.begin() + inputs + 1, order.end());
    weights = Layout::ordered(weights.shape(), weights.type, order);
  }

  int tap(int axis) const { return inputs + 1 + axis; }

  int inputs, outputs;
  Dim groups;
};

/// Along one axis, the outputs `output + i stride` of a deconvolution take the same taps, and so
/// are a convolution of stride 1. These are `count` such phases, for consecutive `output`.
struct Phases {
  Dim output, outputs, taps;
  Dim tap, source;  ///< which meet first, for the first output
  Dim count = 1, tap_change = 0, source_change = 0;

  bool absorbs(const Phases& next) {
    if (next.outputs != outputs || next.taps != taps) return false;
    if (count == 1) tap_change = next.tap - tap, source_change = next.source - source;
    if (next.tap != tap + count * tap_change || next.source != source + count * source_change)
      return false;
    ++count;
    return true;
  }
};

/// One spatial axis of the window.
struct Slide {
  Slide(const Window& window, int axis)
      : kernel(window.kernel[axis]),
        stride(window.strides[axis]),
        dilation(window.dilations[axis] + 1),
        padding(window.padding_l[axis]) {}

  /// Between the taps of a phase.
  Dim tap_step() const { return stride / std::gcd(stride, dilation); }

  std::vector<Phases> phases(Dim outputs) const {
    std::vector<Phases> all;
    for (Dim output = 0; output < std::min(stride, outputs); ++output) {
      Phases next{output, ceil_div(outputs - output, stride)};
      for (Dim tap = 0; tap < std::min(tap_step(), kernel); ++tap) {
        if (const Dim reach = output + padding - tap * dilation; reach % stride == 0)
          next = {output, next.outputs, ceil_div(kernel - tap, tap_step()), tap, reach / stride};
      }
      if (all.empty() || !all.back().absorbs(next)) all.push_back(next);
    }
    return all;
  }

  Dim kernel, stride, dilation, padding;
};

/// Adds a bound on one of the source's spatial axes, and returns what ties an `Axis` to it.
auto add_bound(Product& product, int axis, Dim origin) {
  const Layout& src = product.factors[0].layout;
  const Dim stride = src.strides[2 + axis];
  product.starts[0] += origin * stride;
  product.bounds.push_back({src.dims[2 + axis], origin});
  return [stride, bound = static_cast<int>(product.bounds.size()) - 1](Axis tied, Dim shift) {
    tied.strides[0] = shift * stride;
    tied.bound = bound;
    tied.shift = shift;
    return tied;
  };
}

/// Adds a product for each choice of phases along the spatial axes from `axis` on.
void add_phases(ops::Program& program, const Gpu& gpu, const Operation& op, const Filter& filter,
                const Product& so_far, int axis) {
  if (axis == op.window.axes) return add_product(program, gpu, op, so_far);
  const Slide slide(op.window, axis);
  const Dim tap_stride = strides_of(op.layout(DNNL_ARG_WEIGHTS))[filter.tap(axis)];
  const std::vector<Phases> all = slide.phases(op.layout(DNNL_ARG_DST).dims[2 + axis]);
  const bool varies = all.size() > 1;
  for (const Phases& phases : all) {
    Product product = so_far;
    const auto moving = add_bound(product, axis, phases.source);
    product.starts[1] += phases.tap * tap_stride;
    product.batch.push_back(moving({.size = phases.count,
                                    .strides = {0, phases.tap_change * tap_stride},
                                    .along = 2 + axis,
                                    .first = phases.output,
                                    .varies = varies},
                                   phases.source_change));
    product.lines[0].push_back(moving(
        {.size = phases.outputs, .along = 2 + axis, .step = slide.stride, .varies = varies}, 1));
    product.depth.push_back(moving(
        {.size = phases.taps, .strides = {0, slide.tap_step() * tap_stride}, .varies = varies},
        -slide.tap_step() * slide.dilation / slide.stride));
    add_phases(program, gpu, op, filter, product, axis + 1);
  }
}

}  // namespace

void add_convolution(ops::Program& program, const Gpu& gpu, Operation& op) {
  const Filter filter(op.layout(DNNL_ARG_WEIGHTS), op.window);
  const Layout &weights = op.layout(DNNL_ARG_WEIGHTS), &dst = op.layout(DNNL_ARG_DST);
  const Strides x = strides_of(op.layout(DNNL_ARG_SRC)), w = strides_of(weights);
  const Dim inputs = weights.dims[filter.inputs], outputs = weights.dims[filter.outputs];

  Product product{{View::of(op, DNNL_ARG_SRC), View::of(op, DNNL_ARG_WEIGHTS)}};
  product.batch = {{filter.groups, {inputs * x[1], w[0]}, 1, outputs}};
  product.lines[0] = {{dst.dims[0], {x[0], 0}, 0}};
  product.lines[1] = {{outputs, {0, w[filter.outputs]}, 1}};
  product.depth = {{inputs, {x[1], w[filter.inputs]}}};
  if (op.kind == dnnl_deconvolution) return add_phases(program, gpu, op, filter, product, 0);
  for (int axis = 0; axis < op.window.axes; ++axis) {
    const Slide slide(op.window, axis);
    const auto moving = add_bound(product, axis, -slide.padding);
    product.lines[0].push_back(moving({dst.dims[2 + axis], {}, 2 + axis}, slide.stride));
    product.depth.push_back(moving({slide.kernel, {0, w[filter.tap(axis)]}}, slide.dilation));
  }
  add_product(program, gpu, op, std::move(product));
}

void add_weights_gradient(ops::Program& program, const Gpu& gpu, Operation& op) {
  const Filter filter(op.layout(DNNL_ARG_DIFF_WEIGHTS), op.window);
  const Layout &weights = op.layout(DNNL_ARG_DIFF_WEIGHTS), &dst = op.layout(DNNL_ARG_DIFF_DST);
  const Strides x = strides_of(op.layout(DNNL_ARG_SRC)), y = strides_of(dst);
  const Dim inputs = weights.dims[filter.inputs], outputs = weights.dims[filter.outputs];

  Product product{{View::of(op, DNNL_ARG_SRC), View::of(op, DNNL_ARG_DIFF_DST)}};
  product.batch = {{filter.groups, {inputs * x[1], outputs * y[1]}, 0}};
  product.lines[0] = {{inputs, {x[1], 0}, filter.inputs}};
  product.lines[1] = {{outputs, {0, y[1]}, filter.outputs}};
  product.depth = {{dst.dims[0], {x[0], y[0]}}};
  for (int axis = 0; axis < op.window.axes; ++axis) {
    const Slide slide(op.window, axis);
    const auto moving = add_bound(product, axis, -slide.padding);
    product.lines[0].push_back(moving({slide.kernel, {}, filter.tap(axis)}, slide.dilation));
    product.depth.push_back(moving({dst.dims[2 + axis], {0, y[2 + axis]}}, slide.stride));
  }

  // The epilogue sees a forward pass, whose destination is the gradient.
  Operation forward = op;
  forward.arguments[op.slot(DNNL_ARG_DIFF_DST)].id = DNNL_ARG_WEIGHTS;
  forward.arguments[op.slot(DNNL_ARG_DIFF_WEIGHTS)].id = DNNL_ARG_DST;
  add_product(program, gpu, forward, std::move(product));
}

}  // namespace tilednn::gpu
