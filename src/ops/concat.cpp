// Concat: dst holds the sources one after another along one axis.
#include <utility>

#include "ops/rewrites.hpp"
#include "ops/table.hpp"

namespace tilednn::ops {
namespace {

/// Whether every source starts on a block of the destination.
bool are_whole_blocks(std::span<const Argument> sources, int axis, const Layout& dst) {
  Dim start = 0;
  return std::ranges::all_of(sources, [&](const Argument& source) {
    const Dim size = source.layout.dims[axis];
    return std::exchange(start, start + size) % dst.block_of(axis) == 0 || size == 0;
  });
}

}  // namespace

Operation concat(Sources sources, const Layout& given_dst, int axis, const Attributes& attributes) {
  Operation op = start(dnnl_concat, attributes);
  const Layout &largest = add_sources(op, sources), &first = *sources[0];
  set_axis(op, DNNL_ARG_MULTIPLE_SRC, axis);
  Dims joined = first.dims;
  joined[axis] = 0;
  for (const auto& [id, written, source, was_any] : op.arguments) {
    bool fits = source.ndims == first.ndims;
    for (int i = 0; i < first.ndims; ++i) fits &= i == axis || source.dims[i] == first.dims[i];
    require(fits, ArgumentName{id}, " is ", Sizes{source.shape()},
            ", which cannot join the first source's ", Sizes{first.shape()}, " along axis ", axis);
    require(!__builtin_add_overflow(joined[axis], source.dims[axis], &joined[axis]),
            "the sources' sizes overflow 64 bits");
  }
  const Sizes shape{std::span(joined).first(first.ndims)};
  Layout& dst =
      add(op, DNNL_ARG_DST, given_dst.ndims ? given_dst : Layout::any(shape.values, first.type));
  require(std::ranges::equal(dst.shape(), shape.values), "DNNL_ARG_DST is ", Sizes{dst.shape()},
          ", and the sources make ", shape);
  resolve_any(dst, {&largest});
  if (!attributes.post_ops.empty()) fail(dnnl_unimplemented, "concat takes no post-ops");
  add_attribute_tensors(op, [](const Operation&, const Quantization& scales) {
    return scales.mask == 0 && scales.id != DNNL_ARG_DST ? std::optional(0) : std::nullopt;
  });
  return op;
}

void rewrite_concat(Program& program, const Operation& op) {
  const View dst = View::of(op, DNNL_ARG_DST);
  const auto sources = sources_of(op);
  const bool cuts_blocks = !are_whole_blocks(sources, op.axis, dst.layout);
  const View whole = cuts_blocks ? program.temporary(dst.layout.channels_last()) : dst;

  Dims origin{};
  for (Slot slot = 0; slot < std::ssize(sources); ++slot) {
    const Layout& source = sources[slot].layout;
    if (source.dims[op.axis] == 0) continue;
    std::vector<Program::Operand> reads{{DNNL_ARG_SRC, {source, slot}}};
    const int id = scales_id(sources[slot].id);
    if (!op.attributes.scales.empty() && op.slot(id) > dst.slot)
      reads.push_back({scales_id(DNNL_ARG_SRC), View::of(op, id)});
    program.add({dnnl_reorder}, reads,
                {{DNNL_ARG_DST, whole.as(whole.layout.view(source.shape(), origin))}});
    origin[op.axis] += source.dims[op.axis];
  }
  if (cuts_blocks) program.add_reorder(whole, dst);
}

}  // namespace tilednn::ops
