// A shuffle of channels that lie on the lanes: each vector of a pixel is picked from a few others.
#include "cpu/kernels/table.hpp"
#include "cpu/planners.hpp"
#include "cpu/threads.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

/// Bounds the time and memory that a plan's tables take.
constexpr Dim kMostChannels = 4096;

/// A tensor as images of pixels, each with its channels in contiguous blocks.
struct Pixels {
  /// Nothing if the tensor cannot be seen so.
  static std::optional<Pixels> of(const Layout& layout, int axis) {
    Dim sizes[]{1, layout.dims[axis], 1};
    for (int i = 0; i < layout.ndims; ++i)
      if (i != axis) sizes[i < axis ? 0 : 2] *= layout.dims[i];
    const bool is_blocked = layout.blocks == 1 && layout.block_axes[0] == axis;
    if (!is_blocked && !(layout.is_plain() && layout.strides[axis] == 1)) return {};
    const std::optional<Layout> seen = layout.reshaped(sizes);
    if (!seen) return {};
    const bool is_flat = sizes[2] == 1;
    return Pixels{is_flat ? 1 : sizes[0],   sizes[is_flat ? 0 : 2],
                  seen->strides[0],         seen->strides[is_flat ? 0 : 2],
                  layout.padded_dims[axis], is_blocked ? layout.block_sizes[0] : sizes[1],
                  layout.strides[axis]};
  }

  Dim offset(Dim channel) const { return channel / block * block_stride + channel % block; }

  /// The same channels, in dense tiles of so many pixels.
  Pixels in_tiles(Dim height) const {
    return {1, height, 0, block, padded_channels, block, height * block};
  }

  Dim images, count, image_stride, stride;
  Dim padded_channels, block, block_stride;
};

class Shuffle final : public Plan {
 public:
  /// Channel `v * rows + u` of `to` is channel `u * cols + v` of `from`.
  Shuffle(const Operation& op, const Pixels& from, const Pixels& to, Dim rows, Dim cols)
      : converter_(kernels().map.converter(op.arguments[0].layout.type)),
        // A tile of plain pixels is walked across, and so kept short.
        height_(std::max<Dim>(1024 / (converter_ ? to.padded_channels : to.block), 8)),
        source_(from),
        destination_(to),
        from_(converter_ ? from.in_tiles(height_) : from),
        to_(converter_ ? to.in_tiles(height_) : to),
        written_(op.arguments[1].written) {
    name = "map";
    for (Dim block = 0; block < to.padded_channels; block += to.block) {
      Range{block, block + to.block}.in_pieces(kernels().lanes, [&](Range vector) {
        const size_t first = picks_.size();
        for (Dim channel = vector.begin; channel < std::min(vector.end, rows * cols); ++channel)
          pick(first, channel - vector.begin, channel % rows * cols + channel / rows);
        vectors_.push_back({to_.offset(vector.begin), vector.size(), Dim(picks_.size() - first)});
      });
    }
  }

  void run(const Buffers& buffers) const override {
    const Dim images = source_.images, count = source_.count, tiles = ceil_div(count, height_);
    const double cycles = 1. * images * count * (picks_.size() + 2 * vectors_.size());
    parallel_ranges(images * tiles, cycles, [&](Range share) {
      for (Dim tile = share.begin; tile < share.end; ++tile) {
        const Dim image = tile / tiles, first = tile % tiles * height_;
        const auto start = [&](const Pixels& of) {
          return image * of.image_stride + first * of.stride;
        };
        run_tile(buffers, start(source_), start(destination_), std::min(height_, count - first));
      }
    });
  }

 private:
  void run_tile(const Buffers& buffers, Dim from, Dim to, Dim rows) const {
    const auto permute = [&](const Real* values, Real* results) {
      kernels().map.permute(vectors_, picks_.data(), {values, from_.stride}, {results, to_.stride},
                            rows);
    };
    if (!converter_)
      return permute(buffers.at<Real>(1 - written_) + from, buffers.at<Real>(written_) + to);
    Arena arena;
    Real* values = arena.take<Real>(height_ * from_.padded_channels);
    Real* results = arena.take<Real>(height_ * to_.padded_channels);
    for (Dim i = 0; i * from_.block < from_.padded_channels; ++i) {
      converter_->load(buffers.arguments[1 - written_],
                       {from + i * source_.block_stride, source_.stride, 1},
                       values + i * from_.block_stride, rows, from_.block);
    }
    permute(values, results);
    for (Dim i = 0; i * to_.block < to_.padded_channels; ++i) {
      converter_->store(results + i * to_.block_stride, buffers.arguments[written_],
                        {to + i * destination_.block_stride, destination_.stride, 1}, rows,
                        to_.block);
    }
  }

  /// Has a lane take a channel, by one of the picks from `first` on if it can.
  void pick(size_t first, Dim lane, Dim channel) {
    const Dim lanes = kernels().lanes, place = channel % from_.block, within = place % lanes;
    const Dim start = from_.offset(channel) - within;
    auto found = std::ranges::find(picks_.begin() + first, picks_.end(), start, &Pick::offset);
    if (found == picks_.end()) {
      found = picks_.insert(found, {start, std::min(lanes, from_.block - place + within)});
      std::ranges::fill(found->lanes, -1);
    }
    found->lanes[lane] = within;
  }

  const Converter* converter_;
  Dim height_;
  Pixels source_, destination_;
  Pixels from_, to_;  ///< the same, or else their tiles as `Real`
  Slot written_;
  std::vector<Picked> vectors_;
  std::vector<Pick> picks_;
};

}  // namespace

Planned plan_shuffle(const Operation& op) {
  const Layout& src = op.layout(op.is_backward() ? DNNL_ARG_DIFF_DST : DNNL_ARG_SRC);
  const Layout& dst = op.layout(op.is_backward() ? DNNL_ARG_DIFF_SRC : DNNL_ARG_DST);
  const Dim size = src.dims[op.axis];
  const Dim cols = op.is_backward() ? size / op.size : op.size, rows = size / cols;
  const Dim side = std::min(rows, cols);
  const bool transposes_well = src.is_plain() && dst.is_plain() && side >= kernels().lanes;
  if (side == 1 || transposes_well || size > kMostChannels) return decline("it is a reorder");
  if (src.type != dst.type || (src.type != kRealType && bits_of(src.type) > 16))
    return decline("`Real` does not hold the elements");
  const std::optional<Pixels> from = Pixels::of(src, op.axis), to = Pixels::of(dst, op.axis);
  if (!from || !to) return decline("the channels are not on the lanes");
  return {std::make_unique<Shuffle>(op, *from, *to, rows, cols)};
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
