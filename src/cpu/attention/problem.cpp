#include "cpu/attention/problem.hpp"

#include <cmath>
#include <utility>

#include "cpu/threads.hpp"
#include "ops/attention.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::attention {
namespace {

Dim stride_of(const Layout& layout, int axis) {
  return axis < 0 || layout.dims[axis] == 1 ? 0 : layout.strides[axis];
}

/// The longest batch axis along which the key and the value both repeat, or -1.
int group_axis(const Operation& op) {
  const Layout& dst = op.layout(DNNL_ARG_DST);
  int group = -1;
  for (int axis = 0; axis < dst.ndims - 2; ++axis) {
    const bool is_shared = stride_of(op.layout(DNNL_ARG_SRC_1), axis) == 0 &&
                           stride_of(op.layout(DNNL_ARG_SRC_2), axis) == 0;
    if (is_shared && dst.dims[axis] > (group < 0 ? 1 : dst.dims[group])) group = axis;
  }
  return group;
}

/// A binary operation scales its first operand for free, so the scale joins the first of the other
/// post-ops if that is a binary.
Chain chain_of_scores(const Operation& op, int done) {
  Operation steps = op;
  steps.kind = dnnl_binary;
  steps.algorithm = dnnl_binary_mul;
  steps.layout(DNNL_ARG_DST).type = kRealType;
  int scale_id = DNNL_ARG_SRC_1;
  steps.arguments[kKey].id = steps.arguments[kValue].id = DNNL_ARG_UNDEF;
  const std::vector<PostOp>& post_ops = op.attributes.post_ops;
  if (done < std::ssize(post_ops) && post_ops[done].kind == dnnl_binary) {
    steps.algorithm = post_ops[done].algorithm;
    scale_id = scales_id(DNNL_ARG_SRC_0);
    for (const int id : {DNNL_ARG_SRC_1, DNNL_ARG_SRC_2})
      if (const Slot slot = op.slot(post_op_id(done, id)); slot != kNoSlot)
        steps.arguments[slot].id = id;
    ++done;
  }
  steps.arguments.push_back({scale_id, false, Layout::host_scalar(kRealType)});
  return Chain(steps, {.bias = true, .post_ops = done});
}

}  // namespace

Problem::Scale::Scale(const Operation& op) : constant(op.alpha) {
  for (const PostOp& post_op : op.attributes.post_ops) {
    const Slot slot = op.slot(post_op_id(post_ops, DNNL_ARG_SRC_1));
    const bool divides = post_op.algorithm == dnnl_binary_div;
    if (post_op.algorithm == dnnl_eltwise_linear && post_op.beta == 0)
      constant *= post_op.alpha;
    else if ((divides || post_op.algorithm == dnnl_binary_mul) &&
             op.arguments[slot].layout.elements() == 1)
      factors.push_back({slot, divides});
    else
      break;
    ++post_ops;
  }
}

Problem::Problem(const Operation& op)
    : is_causal(op.flags & dnnl_tilednn_attention_causal),
      gives_zeros(op.flags & dnnl_tilednn_attention_inf_as_zero),
      diagonal(op.slot(DNNL_ARG_SHIFT)),
      fill(op.slot(DNNL_ARG_BIAS)),
      log_sums(op.slot(DNNL_ARG_DST_1)),
      scale(op),
      only_scales(scale.post_ops == std::ssize(op.attributes.post_ops)),
      scoring(chain_of_scores(op, scale.post_ops)),
      storing(op, {true, static_cast<int>(op.attributes.post_ops.size())}) {
  const Layout &key = op.layout(DNNL_ARG_SRC_1), &dst = op.layout(DNNL_ARG_DST);
  const int row = dst.ndims - 2, col = row + 1, group = group_axis(op);
  depth = key.dims[row], keys = key.dims[col], width = dst.dims[col];
  queries = dst.dims[row] * (group < 0 ? 1 : dst.dims[group]);
  has_one_position = dst.dims[row] == 1;
  run = has_one_position ? queries : dst.dims[row];

  SmallVector<int> head_axes;
  for (int axis = row - 1; axis >= 0; --axis) {
    if (axis == group || dst.dims[axis] == 1) continue;
    head_axes.push_back(axis);
    head_sizes.push_back(dst.dims[axis]);
    heads *= dst.dims[axis];
  }
  tensors.reserve(op.arguments.size());
  for (const Argument& argument : op.arguments) {
    const Layout& layout = argument.layout;
    const auto stride = [&](int axis) {
      return layout.elements() == 1 ? 0 : stride_of(layout, axis);
    };
    Tensor& tensor =
        tensors.emplace_back(Tensor{layout.type, kernels().map.converter(layout.type)});
    for (const int axis : head_axes) tensor.head_strides.push_back(stride(axis));
    const bool is_by_keys = argument.id == DNNL_ARG_SRC_1 || argument.id == DNNL_ARG_SRC_2;
    tensor.run_stride = stride(group);
    tensor.row_stride = stride(has_one_position && !is_by_keys ? group : row);
    tensor.col_stride = stride(col);
  }
  std::swap(tensors[kKey].row_stride, tensors[kKey].col_stride);

  if (scale.post_ops + 1 != std::ssize(op.attributes.post_ops)) return;
  const dnnl_alg_kind_t algorithm = op.attributes.post_ops.back().algorithm;
  mask.slot = op.slot(post_op_id(scale.post_ops, DNNL_ARG_SRC_1));
  const bool selects =
      algorithm == dnnl_binary_select && op.arguments[mask.slot].layout.elements() == 1;
  if (!selects && algorithm != dnnl_binary_add) return;
  if (selects)
    mask.otherwise = std::exchange(mask.slot, op.slot(post_op_id(scale.post_ops, DNNL_ARG_SRC_2)));
  if (const Tensor& tensor = tensors[mask.slot];
      tensor.col_stride == 1 && selects == (bits_of(tensor.type) == 8))
    mask.kernel = kernels().attention->masking(tensor.type);
}

Head::Head(const Problem& problem, const Buffers& buffers)
    : problem(problem), scale_(problem.scale.constant) {
  const Slot slots = problem.tensors.size();
  std::copy_n(buffers.arguments, slots, buffers_.arguments);
  buffers_.arguments[slots] = &scale_;
  const auto scalar = [&](Slot slot) {
    const Converter* converter = problem.tensors[slot].converter;
    if (!converter) return *buffers.at<Real>(slot);
    Real value;
    converter->load(buffers.arguments[slot], {0, 1, 1}, &value, 1, 1);
    return value;
  };
  for (const auto [slot, divides] : problem.scale.factors)
    scale_ = divides ? scale_ / scalar(slot) : scale_ * scalar(slot);
  if (problem.diagonal != kNoSlot) diagonal_ = *buffers.at<int32_t>(problem.diagonal);
  if (problem.fill != kNoSlot) fill = scalar(problem.fill);
  if (problem.mask.otherwise != kNoSlot) otherwise_ = scalar(problem.mask.otherwise);
  needs_scoring_ = !(problem.only_scales && fill == -Finish::kInfinity && scale_ > 0 &&
                     std::isfinite(2 * scale_));
  if (!needs_scoring_) sharpness = scale_;
}

void Head::move_to(Dim head) {
  if (std::exchange(index_, head) == head) return;
  const Slot slots = problem.tensors.size();
  std::fill_n(offsets_, slots, 0);
  for (int axis = 0; axis < problem.head_sizes.size(); ++axis) {
    const Dim position = head % problem.head_sizes[axis];
    head /= problem.head_sizes[axis];
    for (Slot slot = 0; slot < slots; ++slot)
      offsets_[slot] += position * problem.tensors[slot].head_strides[axis];
  }
}

Place Head::place(Slot slot, Dim row) const {
  const Tensor& tensor = problem.tensors[slot];
  const Dim run = slot == kKey || slot == kValue || row < problem.run ? 0 : row / problem.run;
  return {offsets_[slot] + run * tensor.run_stride + (row - run * problem.run) * tensor.row_stride,
          tensor.row_stride, tensor.col_stride};
}

const std::byte* Head::address(Slot slot, const Place& place) const {
  return buffers_.at<std::byte>(slot) + place.offset * bits_of(problem.tensors[slot].type) / 8;
}

Grid<const Real> Head::read(Slot slot, Range rows, Dim cols, Real* buffer) const {
  const Converter* converter = problem.tensors[slot].converter;
  if (!converter) return place(slot, rows.begin).in(buffers_.at<const Real>(slot));
  converter->load(buffers_.arguments[slot], place(slot, rows.begin), buffer, rows.size(), cols);
  return {buffer, cols};
}

void Head::gather(Slot slot, Range rows, Dim cols, Real* buffer) const {
  if (const Grid<const Real> grid = read(slot, rows, cols, buffer); grid.data != buffer)
    kernels().map.copy(grid, {buffer, cols}, rows.size(), cols);
}

Dim Head::keys_seen(Range queries) const {
  if (!problem.is_causal) return problem.keys;
  const Dim end_of_run = round_up(queries.begin + 1, problem.run);
  return std::max<Dim>(limit(std::min(queries.end, end_of_run) - 1) + 1, 0);
}

bool Head::fill_matters(const Progress& progress) const {
  constexpr Real kVanishing = 88;  // exp(-88) is denormal
  const auto dwarfs_fill = [&](Real peak) { return peak - fill > kVanishing; };
  return fill != -Finish::kInfinity &&
         !std::all_of(progress.peaks, progress.peaks + progress.queries.size(), dwarfs_fill);
}

void Head::score(const Grid<Real>& products, Range queries, Range keys) {
  if (!needs_scoring_) return;
  void* const destination = std::exchange(buffers_.arguments[kDestination], products.data);
  const bool is_transposed = products.col_stride != 1;
  for_each_run(queries, [&](Range run) {
    Place places[kMaxArguments];
    const Slot slots = problem.tensors.size();
    places[kDestination] = {(run.begin - queries.begin) * products.row_stride, products.row_stride,
                            products.col_stride};
    for (Slot slot = kDestination + 1; slot < slots; ++slot) {
      places[slot] = place(slot, run.begin);
      places[slot].offset += keys.begin * places[slot].col_stride;
    }
    places[slots] = {};
    for (Slot slot = kDestination; is_transposed && slot < slots; ++slot)
      std::swap(places[slot].row_stride, places[slot].col_stride);
    problem.scoring.run(buffers_, places, places[kDestination].in(products.data),
                        (is_transposed ? keys : run).size(), (is_transposed ? run : keys).size());
  });
  buffers_.arguments[kDestination] = destination;
}

Masking Head::masking(Range queries, Dim lanes, Dim first_key, Dim* rows) const {
  if (!problem.mask.kernel) return {.fill = fill};
  Dim* row = rows;
  for_each_run(queries, [&](Range run) {
    const Place first = place(problem.mask.slot, run.begin);
    for (Dim i = 0; i < run.size(); ++i) *row++ = first.offset + i * first.row_stride + first_key;
  });
  std::fill(row, rows + lanes, row[-1]);
  return {problem.mask.kernel,
          buffers_.arguments[problem.mask.slot],
          rows,
          scale_,
          otherwise_,
          nullptr,
          fill};
}

void Head::write_log_sums(const Progress& progress) const {
  const Range queries = progress.queries;
  Arena arena;
  Real* const logs = arena.take(queries.size());
  std::copy_n(progress.sums, queries.size(), logs);
  kernels().reduce.totals.negated_log(logs, queries.size());
  for_each_run(queries, [&](Range run) {
    const Grid<Real> to =
        place(problem.log_sums, run.begin).in(buffers_.at<Real>(problem.log_sums));
    for (Dim i = 0, at = run.begin - queries.begin; i < run.size(); ++i, ++at) {
      const Real peak = progress.peaks[at];
      to(i, 0) = (peak == -Finish::kInfinity ? 0 : peak * sharpness) - logs[at];
      if (progress.sums[at] == 0) to(i, 0) = NAN;
    }
  });
}

void Head::finish(const Progress& progress) const {
  const Grid<Real>& results = progress.results;
  const Dim queries = progress.queries.size();
  const ReduceKernels& reduce = kernels().reduce;
  if (problem.gives_zeros) std::replace(progress.sums, progress.sums + queries, Real{0}, Real{1});
  if (problem.log_sums != kNoSlot) write_log_sums(progress);
  reduce.totals.invert(progress.sums, queries);
  const bool is_transposed = results.col_stride != 1;
  const Grid<Real> lines{results.data, is_transposed ? results.col_stride : results.row_stride};
  reduce.maps[is_transposed].multiply({.x = lines,
                                       .out = lines,
                                       .rows = is_transposed ? problem.width : queries,
                                       .cols = is_transposed ? queries : problem.width,
                                       .factor = progress.sums});
  for_each_run(progress.queries, [&](Range run) {
    Place places[kDestination + 1];
    places[kDestination] = place(kDestination, run.begin);
    problem.storing.run(buffers_, places, results.from(run.begin - progress.queries.begin, 0),
                        run.size(), problem.width);
  });
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::attention
