// A product of narrow tensors, as the tile's product of their words.
#include <utility>

#include "cpu/device.hpp"
#include "cpu/tile/blocking.hpp"
#include "cpu/tile/convolution.hpp"
#include "cpu/tile/product.hpp"
#include "cpu/words/shape.hpp"
#include "cpu/words/words.hpp"
#include "ops/program.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

Layout as_words(Layout tensor, int depth_axis) {
  const Dim per_word = elements_per_word(tensor.type);
  for (int axis = 0; axis < tensor.ndims; ++axis)
    if (axis != depth_axis || tensor.blocks > 0) tensor.strides[axis] /= per_word;
  tensor.dims[depth_axis] = ceil_div(tensor.dims[depth_axis], per_word);
  return tensor;
}

Product describe(const Operation& op) {
  return op.kind == dnnl_matmul ? matmul_product(op) : convolution_product(op);
}

/// A pointwise layer of channels-first bf16 is a matrix product with its pixels on the lanes, which
/// transposes nothing. Null for all else, and if too many lanes would be empty.
std::unique_ptr<Plan> plan_by_planes(Operation& op, const WordTile& tile) {
  const Layout &src = op.layout(DNNL_ARG_SRC), &dst = op.layout(DNNL_ARG_DST);
  Layout& weights = op.layout(DNNL_ARG_WEIGHTS);
  const int width = src.ndims - 1;
  if (op.kind == dnnl_matmul || src.type != dnnl_bf16 || src.strides[width] != 1 ||
      dst.strides[width] != 1 || dst.dims[width] == 1 || weights.ndims != src.ndims ||
      !weights.is_plain() || !is_in_words(weights, 1, weights.dims[1], dnnl_bf16))
    return nullptr;
  const Product image = convolution_product(op, false);
  if (image.row_pixels || 4 * image.rows < 3 * round_up(image.rows, kernels().lanes))
    return nullptr;

  const Joiner joiner(dnnl_bf16, dnnl_bf16, weights.dims[1]);
  weights = as_words(weights, 1);
  Product product = convolution_product(op, false).transposed();
  product.kernels = &tile;
  product.words = std::make_shared<Words>(Words{{}, 0, joiner, Ender(op, width, dnnl_f32)});
  return plan_product(op, {&product, 1});
}

/// Runs `staging` on the source, and then `plan` on its result.
std::unique_ptr<Plan> after(std::unique_ptr<Staging> staging, std::unique_ptr<Plan> plan,
                            const Operation& op) {
  auto program = std::make_unique<ops::Program>(device());
  std::vector<ops::View> views;
  views.reserve(op.arguments.size());
  for (Slot slot = 0; slot < std::ssize(op.arguments); ++slot) views.push_back({{}, slot});
  const ops::View staged = program->temporary(
      Layout::strided(std::array{staging->plane() + staging->words().elements()}, kRealType));
  program->add(std::move(staging), {std::exchange(views[op.slot(DNNL_ARG_SRC)], staged), staged});
  program->add(std::move(plan), views);
  return program;
}

}  // namespace

Shape::Shape(const Operation& op) {
  const Layout &weights = op.layout(DNNL_ARG_WEIGHTS), &dst = op.layout(DNNL_ARG_DST);
  if (op.kind == dnnl_matmul) {
    channel_axis = cols_axis = weights.ndims - 1;
    depth_axis = cols_axis - 1;
  } else {
    const Filters filters(op);
    cols_axis = filters.output_axis;
    depth_axis = cols_axis + 1;
    groups = filters.groups;
    taps = filters.taps;
  }
  cols = weights.dims[cols_axis];
  depth = weights.dims[depth_axis];
  rows = dst.elements() / (weights.elements() / (depth * taps));
}

bool is_in_words(const Layout& tensor, int depth_axis, Dim depth, dnnl_data_type_t type) {
  const Dim per_word = elements_per_word(type);
  for (int axis = 0; axis < tensor.ndims; ++axis)
    if (axis != depth_axis && tensor.dims[axis] > 1 && tensor.strides[axis] % per_word != 0)
      return false;
  if (tensor.blocks > 0) return tensor.blocks == 2;
  return tensor.type == type && tensor.strides[depth_axis] == 1 && depth % per_word == 0;
}

std::unique_ptr<Plan> plan_in_words(Operation op, const WordTile& tile) {
  if (auto plan = plan_by_planes(op, tile)) return plan;
  std::optional<Patches> patches;
  if (Patches::weights_for(op)) patches.emplace(op);
  const Shape shape(op);

  Layout &src = op.layout(DNNL_ARG_SRC), &weights = op.layout(DNNL_ARG_WEIGHTS);
  const dnnl_data_type_t type = element_type(op);
  std::optional<Joiner> joiner;
  if (is_in_words(weights, shape.depth_axis, shape.depth, type)) {
    weights = as_words(weights, shape.depth_axis);
  } else {
    joiner.emplace(weights.type, type, shape.depth);
    weights.dims[shape.depth_axis] = ceil_div(shape.depth, elements_per_word(type));
  }

  const dnnl_data_type_t src_type = type == dnnl_s8 ? src.type : type;
  const Recoding recoding = tile.planes == 2      ? Recoding::kWidened
                            : src.type == dnnl_s8 ? Recoding::kFlipped
                                                  : Recoding::kNone;
  std::optional<Stager> stager;
  std::unique_ptr<Staging> staging;
  if (patches) {
    stager.emplace(src.type, src_type, shape.depth, 1, recoding, patches);
  } else if (recoding == Recoding::kNone &&
             is_in_words(src, shape.channel_axis, shape.depth, src_type)) {
    src = as_words(src, shape.channel_axis);
  } else if (shape.groups == 1 && src.strides[shape.channel_axis] == 1 &&
             !describe(op).row_pixels) {
    stager.emplace(src.type, src_type, shape.depth, 1, recoding);
  } else {
    staging = std::make_unique<Staging>(src, shape.channel_axis, shape.groups, src_type, recoding);
    src = staging->words();
  }

  Product product = describe(op);
  // A channels-first destination is a matrix for each image.
  if (patches && product.row_pixels) product = convolution_product(op, false);
  product.depth = weights.dims[shape.depth_axis];
  product.kernels = &tile;
  // Pairs multiply either way round, so large weights can stay where they lie while few rows turn.
  // Those must be one axis, and so hold no batches.
  int cols_axis = shape.channel_axis;
  if (op.kind == dnnl_matmul && type == dnnl_bf16 && !joiner && !stager && !staging &&
      !product.b.panel && product.rows == op.layout(DNNL_ARG_DST).dims[cols_axis - 1]) {
    const Product turned = product.transposed();
    if (choose_blocking(turned).cycles() < choose_blocking(product).cycles())
      product = turned, --cols_axis;
  }
  const Ender ender(op, cols_axis, type == dnnl_s8 ? dnnl_s32 : dnnl_f32,
                    recoding == Recoding::kFlipped ? 128 : 0, tile.planes);
  product.words =
      std::make_shared<Words>(Words{stager, staging ? staging->plane() : 0, joiner, ender});
  std::unique_ptr<Plan> plan = plan_product(op, {&product, 1});
  return staging ? after(std::move(staging), std::move(plan), op) : std::move(plan);
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
