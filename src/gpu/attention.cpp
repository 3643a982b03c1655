// Fused attention, for queries that fill a work-group.
#include "ops/attention.hpp"

#include "gpu/epilogue.hpp"
#include "gpu/planners.hpp"
#include "ops/quantization.hpp"

namespace tilednn::gpu {
namespace {

/// With fewer, the scores are smaller than the keys, and matmuls share out the work better.
constexpr Dim kLeastQueries = 16;

constexpr Dim kItemsY = 16, kRows = 4, kKeys = 64;
/// What the kernel's panels take at most, with a GPU's chunks and with a CPU's.
constexpr size_t kGroupBytes = 32 << 10, kLoopBytes = 128 << 10;

}  // namespace

bool fuses_attention(const Gpu& gpu, const Operation& op) {
  const Layout &key = op.layout(DNNL_ARG_SRC_1), &dst = op.layout(DNNL_ARG_DST);
  return dst.dims[dst.ndims - 2] >= kLeastQueries && key.elements() > 0 && dst.elements() > 0 &&
         !ops::needs_doubles(op) && gpu.facts.local_bytes >= kGroupBytes &&
         std::ranges::all_of(op.arguments, &Layout::is_plain, &Argument::layout);
}

void add_attention(ops::Program& program, const Gpu& gpu, const Operation& op) {
  const Layout &key = op.layout(DNNL_ARG_SRC_1), &dst = op.layout(DNNL_ARG_DST);
  const int row = dst.ndims - 2, column = row + 1;
  // On a CPU, one item has whole rows.
  const bool is_loop = gpu.facts.is_cpu && gpu.facts.local_bytes >= kLoopBytes;
  const Dim width = dst.dims[column] <= 64 ? 64 : 128;
  Kernel kernel(gpu, op, "attention");
  kernel.constant("AXES", dst.ndims);
  kernel.constant("ROWS", kRows);
  kernel.constant("KEYS", kKeys);
  kernel.constant("WIDTH", width);
  kernel.constant("VECTOR", is_loop ? 16 : 4);
  kernel.constant("CHUNK", is_loop ? kKeys : 16);
  kernel.constant("KEYS_ADJOIN", key.strides[column] < key.strides[row]);
  kernel.constant("CAUSAL", (op.flags & dnnl_tilednn_attention_causal) != 0);
  kernel.constant("INF_AS_ZERO", (op.flags & dnnl_tilednn_attention_inf_as_zero) != 0);
  for (const auto& [name, id] : {std::pair<std::string, int>{"query", DNNL_ARG_SRC_0},
                                 {"key", DNNL_ARG_SRC_1},
                                 {"value", DNNL_ARG_SRC_2}}) {
    kernel.reads(name, View::of(op, id));
    kernel.strides(name + "_strides", strides_of(op.layout(id)));
  }
  if (op.has(DNNL_ARG_SHIFT)) kernel.reads("diagonal", View::of(op, DNNL_ARG_SHIFT));
  if (op.has(DNNL_ARG_BIAS)) kernel.reads("fill", View::of(op, DNNL_ARG_BIAS));
  if (op.has(DNNL_ARG_DST_1)) {
    kernel.writes("log_sums", View::of(op, DNNL_ARG_DST_1));
    kernel.strides("log_sums_strides", strides_of(op.layout(DNNL_ARG_DST_1)));
  }
  kernel.real("scale", op.alpha);
  kernel.value("queries", dst.dims[row]);
  kernel.value("keys", key.dims[column]);
  kernel.value("depth", key.dims[row]);
  kernel.value("width", dst.dims[column]);
  add_epilogue(kernel, op, {}, {.bias = true});

  Layout grid = dst;
  grid.dims[row] = ceil_div(dst.dims[row], kItemsY * kRows);
  grid.dims[column] = ceil_div(dst.dims[column], width);
  kernel.divisors("grid", grid.shape());
  kernel.add_to(program, "fused_tile", {size_t(grid.elements()), 1, 1},
                {is_loop ? 1u : 16u, kItemsY, 1});
}

}  // namespace tilednn::gpu
