#include "ops/quantization.hpp"

#include "ops/table.hpp"

namespace tilednn::ops {
namespace {

bool is_computed(const Quantization& given) {
  return given.mode == dnnl_quantization_mode_dynamic_mx ||
         given.mode == dnnl_quantization_mode_dynamic_fp;
}

/// One byte for each group of `tensor`. Groups are given for its last axes.
Layout groups_of(const Layout& tensor, const Quantization& given, ArgumentName name) {
  const int first = tensor.ndims - static_cast<int>(given.groups.size());
  require(first >= 0, name, " has groups along more axes than its tensor has");
  Dims dims;
  for (int axis = 0; axis < tensor.ndims; ++axis) {
    const Dim size = tensor.dims[axis], group = axis < first ? 1 : given.groups[axis - first];
    const bool varies = given.mask >> axis & 1;
    dims[axis] = !varies ? 1 : size == kRuntime ? kRuntime : size / group;
    require(!varies || size == kRuntime || size % group == 0, name, " has groups of ", group,
            " along an axis of ", size);
  }
  return Layout::strided(std::span(dims).first(tensor.ndims), dnnl_u8);
}

/// The axes along which `groups` has an element for each of the tensor's; nothing if it has fewer.
std::optional<int> whole_axes(const Layout& groups, const Layout& tensor) {
  int mask = 0;
  for (int axis = 0; axis < tensor.ndims; ++axis) {
    if (groups.dims[axis] == 1) continue;
    if (groups.dims[axis] != tensor.dims[axis]) return std::nullopt;
    mask |= 1 << axis;
  }
  return mask;
}

void add_row(Operation& op, int row_id, Quantization& given, ScalesAxes scales_axes) {
  const bool is_scales = row_id == scales_id(given.id);
  const bool takes_any = is_product(op) || op.kind == dnnl_reorder;
  const auto refuse = [&] {
    fail(dnnl_unimplemented, name_of(op.kind), " does not support ",
         is_scales ? "scales" : "zero points", " with mask ", given.mask, " for ",
         ArgumentName{given.id});
  };
  const bool is_data = given.id < DNNL_ARG_BIAS || op.kind == dnnl_concat;
  if (!scales_axes || !is_data || !op.has(given.id) || !(is_scales || takes_any)) refuse();
  const ArgumentName name{row_id};
  require(!given.on_host || given.mask == 0, name, " is a host scalar, so its mask must be 0");
  require(is_scales || is_integer(given.type), name, " must be integers");
  require(!is_computed(given) || (given.id == DNNL_ARG_DST && !given.on_host), name,
          " cannot be dynamic: only the destination's scales can");
  if (is_computed(given) && !takes_any)
    fail(dnnl_unimplemented, name, " cannot be dynamic in ", name_of(op.kind));

  std::optional<int> axes;
  const Layout groups = groups_of(op.layout(given.id), given, name);
  const std::optional<int> mask = whole_axes(groups, op.layout(given.id));
  const bool precedes_sum = !is_scales && given.id != DNNL_ARG_DST && is_product(op);
  if (mask && !precedes_sum && !is_computed(given))
    axes = scales_axes(op, {given.id, takes_any ? *mask : given.mask});
  if (!axes && !takes_any) refuse();
  given.in_epilogue = axes.has_value();
  add(op, row_id, axes ? masked(op.layout(DNNL_ARG_DST), *axes, dnnl_u8) : groups);
  op.arguments.back().layout.type = given.type;  // Only now, as 4-bit rows may start inside a byte.
  op.arguments.back().written = is_computed(given);
}

bool is_tensor(const Argument& argument) { return argument.id < DNNL_ARG_WORKSPACE; }

}  // namespace

void add_quantization(Operation& op, ScalesAxes scales_axes) {
  Attributes& attributes = op.attributes;
  for (Quantization& scales : attributes.scales)
    add_row(op, scales_id(scales.id), scales, scales_axes);
  for (Quantization& points : attributes.zero_points)
    add_row(op, zero_points_id(points.id), points, scales_axes);
  // Sums of the source, which would only save work.
  for (const Quantization& sums : attributes.precomputed_reductions)
    if (op.kind != dnnl_matmul || sums.id != DNNL_ARG_SRC)
      fail(dnnl_unimplemented, "only the source of a matmul can have precomputed reductions");
}

bool is_in_epilogue(const Operation& op, int row_id) {
  const bool is_scales = row_id & DNNL_ARG_ATTR_SCALES;
  for (const Quantization& given : is_scales ? op.attributes.scales : op.attributes.zero_points)
    if (given.id == row_id % DNNL_ARG_ATTR_SCALES && !given.in_epilogue) return false;
  return op.has(row_id);
}

bool quantizes_outside_epilogue(const Operation& op) {
  return !std::ranges::all_of(op.attributes.scales, &Quantization::in_epilogue) ||
         !std::ranges::all_of(op.attributes.zero_points, &Quantization::in_epilogue);
}

bool is_product(const Operation& op) {
  return op.is(dnnl_matmul, dnnl_inner_product, dnnl_convolution, dnnl_deconvolution);
}

bool multiplies_integers(const Operation& op) {
  return is_product(op) && !op.is_backward() && is_integer(op.layout(DNNL_ARG_SRC).type) &&
         is_integer(op.layout(DNNL_ARG_WEIGHTS).type);
}

bool needs_doubles(const Operation& op) {
  bool reads_long = false, reads_integers = true, writes_long = false, reads_more = false;
  for (const Argument& argument : op.arguments) {
    const dnnl_data_type_t type = argument.layout.type;
    if (type == dnnl_f64) return true;
    if (argument.written) {
      writes_long |= is_tensor(argument) && type == dnnl_s32;
    } else if (!is_tensor(argument) || (argument.id == DNNL_ARG_SHIFT && type == dnnl_s32)) {
      reads_more = true;
    } else if (argument.id != DNNL_ARG_BIAS) {
      reads_long |= type == dnnl_s32;
      reads_integers &= is_integer(type);
    }
  }
  // From s32, only the types that are as wide in range as f32 would show a second rounding.
  if (op.kind == dnnl_reorder && !reads_more && op.attributes.post_ops.empty())
    return reads_long &&
           (op.layout(DNNL_ARG_DST).type == dnnl_bf16 || op.layout(DNNL_ARG_DST).type == dnnl_e8m0);
  if (reads_long || (reads_integers && writes_long)) return true;
  if (!reads_integers || !is_product(op) || op.is_backward()) return false;

  // A kernel may start a sum from its bias or its destination, and would then round each term.
  const bool has_addend =
      op.has(DNNL_ARG_BIAS) || std::ranges::count(op.attributes.post_ops, dnnl_sum, &PostOp::kind);
  if (has_addend && !op.has(scales_id(DNNL_ARG_SRC)) && !op.has(scales_id(DNNL_ARG_WEIGHTS)))
    return true;
  const Layout &weights = op.layout(DNNL_ARG_WEIGHTS), &dst = op.layout(DNNL_ARG_DST);
  const Dim terms = op.kind == dnnl_matmul ? weights.dims[weights.ndims - 2]
                                           : weights.elements() / std::max<Dim>(dst.dims[1], 1);
  const auto largest = [&](int id) { return magnitudes_of(op.layout(id).type).largest + 1; };
  return terms * largest(DNNL_ARG_SRC) * largest(DNNL_ARG_WEIGHTS) > 0x1p24;
}

}  // namespace tilednn::ops
