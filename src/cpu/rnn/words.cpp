#include "cpu/rnn/words.hpp"

#include <bit>
#include <cmath>
#include <string>

#include "cpu/kernels/table.hpp"
#include "cpu/planners.hpp"
#include "cpu/threads.hpp"
#include "cpu/words/joiner.hpp"
#include "ops/rnn_quantization.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

/// Copies plain weights whose outputs are contiguous into panels of words.
class JoinedWeights final : public Plan {
 public:
  JoinedWeights(const Layout& from, const Layout& to) : from_(from), to_(to) { name = "words"; }

  void run(const Buffers& buffers) const override {
    constexpr Dim kWords = 8;  // whose rows are few enough streams for the hardware to follow
    const Dim per_word = elements_per_word(to_.type), words = to_.padded_dims[kInputs] / per_word;
    const Dim cols = to_.dims[to_.ndims - 1], width = to_.block_sizes[0];
    const Dim gates = to_.ndims == 5 ? to_.dims[3] : 1, pieces = ceil_div(words, kWords);
    const Factor factor{kNoSlot, 1, from_.strides[kInputs]};
    const double cycles = double(to_.bytes()) / 16;
    parallel_ranges(to_.dims[0] * to_.dims[1] * pieces, cycles, [&](Range mine) {
      for (Dim i = mine.begin * gates; i < mine.end * gates; ++i) {
        const Dim matrix = i / gates / pieces, first = i / gates % pieces * kWords;
        const Range some{first, std::min(first + kWords, words)};
        const auto start = [&](const Layout& x) {
          return matrix / x.dims[1] * x.strides[0] + matrix % x.dims[1] * x.strides[1] +
                 i % gates * x.strides[3];
        };
        Real* panel = buffers.at<Real>(1) + start(to_) / per_word + first * width;
        Range{0, cols}.in_pieces(width, [&](Range some_cols) {
          if (some_cols.size() < width) clear({panel, width}, some.size(), width);
          joiner_.join(buffers.arguments[0], start(from_) + some_cols.begin, factor, 1, some,
                       some_cols.size(), {panel, width});
          panel += words * width;
        });
      }
    });
  }

 private:
  static constexpr int kInputs = 2;

  const Layout from_, to_;
  const Joiner joiner_{from_.type, to_.type, to_.dims[kInputs]};
};

}  // namespace

Planned plan_joined_weights(Operation& op) {
  const Layout &from = op.layout(DNNL_ARG_SRC), &to = op.layout(DNNL_ARG_DST);
  const bool is_join = to.blocks == 2 && (to.ndims == 4 || to.ndims == 5) && from.is_plain() &&
                       from.strides[from.ndims - 1] == 1 && from.type == to.type &&
                       op.arguments.size() == 2 && op.attributes.post_ops.empty() &&
                       word_tile_for(to.type) && to == in_panels_of_words(to);
  if (!is_join) return decline("it does not join an RNN's weights into words");
  return {std::make_unique<JoinedWeights>(from, to)};
}

const WordTile* word_tile_for(dnnl_data_type_t type) {
  if (!kernels().words) return nullptr;
  const WordTiles& tiles = kernels().words->tiles;
  const WordTile* best = type == dnnl_s8 ? tiles.quads : type == dnnl_bf16 ? tiles.pairs : nullptr;
  if (best && may_use(best->needs)) return best;
  return type == dnnl_s8 ? tiles.split : nullptr;
}

bool multiplies_words(const Operation& op, const ops::Network& net) {
  const dnnl_data_type_t type = net.is_quantized ? dnnl_s8 : op.layout(DNNL_ARG_SRC_LAYER).type;
  if (op.propagation != dnnl_forward_inference || !word_tile_for(type)) return false;
  if (net.is_quantized) {
    const auto [scale, shift, lowest] = ops::Codes(op);
    const bool is_code = shift == std::clamp(std::floor(shift), lowest, lowest + ops::kCodeSpan);
    if (!is_code || std::max(net.inputs + net.states, net.units) > INT32_MAX / (255 * 128))
      return false;
  }
  return std::ranges::all_of(op.arguments, [&](const Argument& argument) {
    const Layout& layout = argument.layout;
    return !ops::is_multiplied(argument.id) ||
           (layout.type == type && layout.elements() > 0 &&
            (layout.is_any() || layout == in_panels_of_words(layout) || ops::as_words(layout) ||
             (layout.is_plain() && layout.strides[layout.ndims - 1] == 1)));
  });
}

Layout in_panels_of_words(const Layout& weights) {
  const std::string order = weights.ndims == 5 ? "abdec" : "abdc";
  const Dim width = panel_width(weights.dims[weights.ndims - 1], *word_tile_for(weights.type));
  return Layout::spelled(weights.shape(), weights.type,
                         order + std::to_string(width) + order[order.size() - 2] +
                             std::to_string(32 / bits_of(weights.type)) + 'c');
}

WordSteps::WordSteps(const Operation& op)
    : tile(op.layout(DNNL_ARG_WEIGHTS_ITER).is_plain()
               ? nullptr
               : word_tile_for(op.layout(DNNL_ARG_WEIGHTS_ITER).type)),
      per_word(32 / bits_of(op.layout(DNNL_ARG_WEIGHTS_ITER).type)) {
  if (tile && op.attributes.recurrent)
    offset = static_cast<int32_t>(op.attributes.recurrent->data_shift - op.alpha);
}

void WordSteps::pack(Grid<const Real> from, Dim rows, Dim depth, Real* room) const {
  const WordKernels& words = *kernels().words;
  if (per_word == 2) return words.round(from.data, from.row_stride, room, rows, depth);
  const Dim size = rows * words_in(depth);
  kernels().cell.encode(from, offset, {reinterpret_cast<uint8_t*>(room), 4 * words_in(depth)}, rows,
                        depth);
  if (tile->planes == 2) words.widen(room, false, room, size, size);
}

void WordSteps::point_to(const Real* room, Tile& product) const {
  product.a = room;
  product.a_rows.stride = product.depth;
  product.a_plane = product.rows * product.depth;
}

void WordSteps::find_correction(Tile product, Real* to) const {
  const Real ones = std::bit_cast<float>(tile->planes == 2 ? 0x00010001 : 0x01010101);
  product.a = &ones;
  product.a_step = product.a_plane = 0;
  product.c = to;
  product.rows = 1;
  product.finish = {};
  tile->outer(product);
  kernels().words->add_multiple(to, -offset - 1, to, round_up(product.cols, Dim{kernels().lanes}));
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
