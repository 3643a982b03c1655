// Products of bf16 or of bytes, as products of words.
#include <atomic>
#include <functional>
#include <string>

#include "cpu/device.hpp"
#include "cpu/planners.hpp"
#include "cpu/threads.hpp"
#include "cpu/tile/convolution.hpp"
#include "cpu/words/shape.hpp"
#include "cpu/zero_points.hpp"
#include "ops/adapter.hpp"
#include "ops/program.hpp"
#include "ops/quantization.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

/// Past this many products of bytes, a sum may not fit in s32.
constexpr Dim kMostIntegerTerms = INT32_MAX / (255 * 128);

/// Whether f32 factors are each used often enough to repay their rounding.
bool repays_rounding(const Shape& shape) {
  return shape.rows >= 32 && shape.cols * shape.taps >= 64 && shape.depth >= 16;
}

/// Null if there is none for these types.
const WordTile* choose_tile(const Operation& op, const Shape& shape) {
  const WordTiles& tiles = kernels().words->tiles;
  const dnnl_data_type_t src = op.layout(DNNL_ARG_SRC).type,
                         weights = op.layout(DNNL_ARG_WEIGHTS).type;
  if ((src == dnnl_u8 || src == dnnl_s8) && weights == dnnl_s8)
    return is_usable(tiles.quads) ? tiles.quads : tiles.split;
  const bool is_pairs =
      src == weights &&
      (src == dnnl_bf16 || (src == dnnl_f32 && may_round(op) && repays_rounding(shape)));
  return is_pairs && is_usable(tiles.pairs) ? tiles.pairs : nullptr;
}

const char* why_words_decline(const Operation& op, const Shape& shape) {
  const bool sums_integers = op.layout(DNNL_ARG_WEIGHTS).type == dnnl_s8;
  if (shape.groups > 1 && std::min(shape.depth, shape.cols) < 4) return "groups are too small";
  const Layout& weights = op.layout(DNNL_ARG_WEIGHTS);
  if (op.kind == dnnl_matmul && !sums_integers && shape.rows <= 8 && weights.is_plain() &&
      weights.strides[shape.depth_axis] != 1)
    return "too few rows would share the joining of the weights";
  if (sums_integers && shape.depth * shape.taps > kMostIntegerTerms) return "sums may outgrow s32";
  for (const Argument& argument : op.arguments) {
    const int id = argument.id;
    if (argument.layout.is_sparse()) return "a factor is sparse";
    if (argument.layout.type == dnnl_f64) return "a tensor is f64";
    const bool is_quantization = id > DNNL_ARG_ATTR_SCALES && id < post_op_id(0, 0);
    if (!is_quantization || ops::is_in_epilogue(op, id)) continue;
    if (id != zero_points_id(DNNL_ARG_SRC) || argument.layout.elements() > 1 || !sums_integers)
      return "scales or zero points vary along the sums, or shift the weights";
  }
  return nullptr;
}

/// Whether blocked weights are panels: of words, or of elements that can be joined.
bool is_in_panels(const Layout& weights, const Shape& shape, dnnl_data_type_t type,
                  const WordTile& tile) {
  const Dim width = weights.block_sizes[0];
  if (weights.block_axes[0] != shape.cols_axis || width % kernels().lanes != 0 ||
      width > tile.max_cols)
    return false;
  return weights.blocks == 1 || (weights.blocks == 2 && weights.type == type &&
                                 weights.block_axes[1] == shape.depth_axis &&
                                 weights.block_sizes[1] == elements_per_word(type) &&
                                 is_in_words(weights, shape.depth_axis, shape.depth, type));
}

/// Panels of words; or plain, for dot products.
Layout best_words_layout(const Operation& op, const Shape& shape, const WordTile& tile) {
  const Layout& weights = op.layout(DNNL_ARG_WEIGHTS);
  const dnnl_data_type_t type = element_type(op);
  if (weights.type != type) return panel_layout(weights, shape.cols_axis, shape.depth_axis);
  const SmallVector<int> order = depth_last(weights, shape.depth_axis);
  const Dim per_word = elements_per_word(type);
  if (shape.depth % per_word == 0 && suits_dots(shape.cols, shape.depth / per_word))
    return Layout::ordered(weights.shape(), type, order);
  const auto letter = [](int axis) { return static_cast<char>('a' + axis); };
  std::string tag;
  for (const int axis : order) tag += letter(axis);
  tag += std::to_string(panel_width(shape.cols, tile)) + letter(shape.cols_axis);
  tag += std::to_string(per_word) + letter(shape.depth_axis);
  return Layout::spelled(weights.shape(), type, tag);
}

/// Null unless some argument is blocked in a way that the tile cannot read.
std::unique_ptr<Plan> plan_unblocked(Operation& op, const Shape& shape, dnnl_data_type_t type,
                                     const WordTile& tile) {
  const auto is_readable = [&](const Argument& argument) {
    return argument.layout.blocks == 0 ||
           (argument.id == DNNL_ARG_WEIGHTS && is_in_panels(argument.layout, shape, type, tile));
  };
  if (std::ranges::all_of(op.arguments, is_readable)) return nullptr;
  return plan_on_plain_layouts(device(), op).plan;
}

/// Whether the epilogue's floats would round the sums on their way to an s32 result.
bool rounds_long_sums(const Operation& op) {
  const bool has_steps = op.has(DNNL_ARG_BIAS) || !op.attributes.post_ops.empty() ||
                         op.has(zero_points_id(DNNL_ARG_DST));
  // A rewrite may pass scales that the attributes do not list.
  const bool has_scales = op.has(scales_id(DNNL_ARG_SRC)) || op.has(scales_id(DNNL_ARG_WEIGHTS)) ||
                          op.has(scales_id(DNNL_ARG_DST));
  return has_steps && op.layout(DNNL_ARG_DST).type == dnnl_s32 && ops::multiplies_integers(op) &&
         !has_scales && !op.attributes.dropout;
}

/// Stores the sums as they are, and leaves the epilogue to a pass that works in doubles.
std::unique_ptr<Plan> plan_epilogue_apart(Operation& op, const Shape& shape) {
  auto program = std::make_unique<ops::Program>(device());
  const ops::View dst = ops::View::of(op, DNNL_ARG_DST);
  const ops::View sums = program->temporary(
      Layout::ordered(dst.layout.shape(), dnnl_s32, depth_last(dst.layout, shape.channel_axis)));
  std::vector<ops::Program::Operand> factors, others{{DNNL_ARG_SRC, sums}};
  for (const auto& [id, written, layout, was_any] : op.arguments) {
    const bool is_factor =
        id == DNNL_ARG_SRC || id == DNNL_ARG_WEIGHTS || id == zero_points_id(DNNL_ARG_SRC);
    if (!written) (is_factor ? factors : others).push_back({id, ops::View::of(op, id)});
  }
  Operation product = op;
  product.attributes.post_ops.clear();
  std::erase_if(product.attributes.zero_points, std::mem_fn(&Quantization::in_epilogue));
  product = program->add(product, factors, {{DNNL_ARG_DST, sums}});
  op.algorithm = product.algorithm;
  op.layout(DNNL_ARG_WEIGHTS) = product.layout(DNNL_ARG_WEIGHTS);
  program->add({.kind = dnnl_eltwise,
                .algorithm = dnnl_eltwise_linear,
                .alpha = 1,
                .attributes{op.attributes.post_ops}},
               others, {{DNNL_ARG_DST, dst}});
  return program;
}

/// The instruction that multiplies bytes in pairs saturates, unless the source has only 7 bits, as
/// models that are quantized for such CPUs do. So each execution looks before it picks a plan.
class ByRange final : public Plan {
 public:
  ByRange(const Operation& op, const WordTiles& tiles)
      : source_(op.slot(DNNL_ARG_SRC)),
        padding_(Patches::weights_for(op) ? op.slot(zero_points_id(DNNL_ARG_SRC)) : kNoSlot),
        bytes_(op.layout(DNNL_ARG_SRC).elements()),
        for_7_bits_(plan_in_words(op, *tiles.sevens)),
        for_8_bits_(plan_in_words(op, *tiles.split)) {
    if (padding_ != kNoSlot)
      converter_ = kernels().map.converter(op.arguments[padding_].layout.type);
    name = for_8_bits_->name;
    scratchpad_bytes = std::max(for_7_bits_->scratchpad_bytes, for_8_bits_->scratchpad_bytes);
  }

  void run(const Buffers& buffers) const override {
    Real padding = 0;
    if (converter_) converter_->load(buffers.arguments[padding_], {0, 1, 1}, &padding, 1, 1);
    std::atomic<bool> has_8_bits = padding > INT8_MAX;
    parallel_ranges(bytes_, bytes_ / 16., [&](Range mine) {
      if (kernels().words->has_8_bits(buffers.at<uint8_t>(source_) + mine.begin, mine.size()))
        has_8_bits = true;
    });
    (has_8_bits ? for_8_bits_ : for_7_bits_)->run(buffers);
  }

 private:
  Slot source_, padding_;  ///< the second is a zero point that is multiplied as the source is
  const Converter* converter_ = nullptr;
  Dim bytes_;
  std::unique_ptr<Plan> for_7_bits_, for_8_bits_;
};

}  // namespace

Planned plan_words(Operation& op) {
  if (!kernels().words || !ops::is_product(op))
    return decline("this is not a product in f32 or less");
  if (op.algorithm == dnnl_convolution_winograd || op.algorithm == dnnl_deconvolution_winograd)
    return decline("Winograd was asked for");
  if (op.is_backward()) return plan_gradient_in_words(op);
  Layout& weights = op.layout(DNNL_ARG_WEIGHTS);
  if (weights.elements() == 0 || op.layout(DNNL_ARG_SRC).elements() == 0)
    return decline("the sums are empty");
  const Shape shape(op);
  const WordTile* tile = choose_tile(op, shape);
  if (!tile) return decline("this CPU has no tile for these types");
  if (const char* refusal = why_words_decline(op, shape)) return decline(refusal);

  if (auto plan = plan_unblocked(op, shape, element_type(op), *tile)) return {std::move(plan)};
  // Exact integers cannot pass through the epilogue's floats.
  if (rounds_long_sums(op)) return {plan_epilogue_apart(op, shape)};
  const Layout& dst = op.layout(DNNL_ARG_DST);
  if (dst.type == dnnl_s32 && shape.cols * shape.groups > 1 &&
      dst.strides[shape.channel_axis] != 1) {
    return {adapt(device(), op, [&](const Argument& argument) {
      if (argument.id != DNNL_ARG_DST) return argument.layout;
      return Layout::ordered(dst.shape(), dst.type, depth_last(dst, shape.channel_axis));
    })};
  }
  if (op.kind != dnnl_matmul) {
    if (auto plan = plan_with_even_steps(op)) return {std::move(plan)};
    op.algorithm = direct_algorithm(op);
  }
  const std::optional<Layout> for_patches = Patches::weights_for(op);
  if (for_patches && weights.is_any()) weights = *for_patches;
  if (for_patches && weights != *for_patches) {
    return {adapt(device(), op, [&](const Argument& argument) {
      return argument.id == DNNL_ARG_WEIGHTS ? *for_patches : argument.layout;
    })};
  }
  if (weights.is_any()) weights = best_words_layout(op, shape, *tile);

  const WordTiles& tiles = kernels().words->tiles;
  const Layout& src = op.layout(DNNL_ARG_SRC);
  const bool is_dense = src == Layout::ordered(src.shape(), src.type, src.order());
  const bool by_range = tile == tiles.split && tiles.sevens && src.type == dnnl_u8 && is_dense;
  return {
      guard_zero_points(by_range ? std::make_unique<ByRange>(op, tiles) : plan_in_words(op, *tile),
                        op, shape.depth * shape.taps, INT32_MAX, for_patches.has_value())};
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
