// Runs a Winograd convolution: each thread takes blocks of tiles through all three stages in cache.
#include <bit>
#include <utility>

#include "cpu/tile/blocking.hpp"
#include "cpu/tile/winograd_direct.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

/// The destination's axes, in the order that tiles go through them.
SmallVector<int> pixel_axes(const KernelPieces& pieces) {
  SmallVector<int> axes{0};
  for (const KernelPieces::Axis& axis : pieces.axes)
    if (axis.index >= 0) axes.push_back(2 + axis.index);
  return axes;
}

class WinogradPlan final : public Plan {
 public:
  WinogradPlan(const Operation& op, KernelPieces pieces, const WinogradChoice& choice)
      : choice_(choice),
        weights_(op, DNNL_ARG_WEIGHTS, std::move(pieces),
                 choice.weights == WeightsTransform::kStored),
        src_(op, DNNL_ARG_SRC, weights_.pieces),
        dst_(op, DNNL_ARG_DST, weights_.pieces),
        tiles_(dst_.tile_count()),
        weights_slot_(op.slot(DNNL_ARG_WEIGHTS)),
        epilogue_(op, pixel_axes(weights_.pieces), {1}, {.channel_axis = 1}) {
    name = weights_.pieces.name();
    if (op.has(DNNL_ARG_BIAS))
      bias_converter_ = kernels().map.converter(op.layout(DNNL_ARG_BIAS).type);
    if (choice.weights == WeightsTransform::kStored)
      appendix_ = appendix_of(op.layout(DNNL_ARG_WEIGHTS));
    if (choice.weights == WeightsTransform::kUpFront)
      scratchpad_bytes = weights_.transformed_size() * sizeof(Real);
  }

  void run(const Buffers&) const override;

 private:
  class Task;

  const WinogradChoice choice_;
  const WinogradWeights weights_;
  const TiledImages src_, dst_;
  const Dim tiles_;
  const Slot weights_slot_;
  const Epilogue epilogue_;
  const Converter* bias_converter_ = nullptr;
  Dim appendix_ = 0;
};

/// One thread's share.
class WinogradPlan::Task {
 public:
  /// Beside the bits of faulty vectors.
  static constexpr unsigned kSpoilt = 1U << 31;

  Task(const WinogradPlan& plan, const Buffers& buffers, const Real* transformed_weights,
       const Finish& finish)
      : plan_(plan),
        buffers_(buffers),
        all_transformed_(transformed_weights),
        finish_(finish),
        buffers_outputs_(!plan.dst_.is_in_place() || plan.epilogue_.reads_destination(buffers)) {}

  void run(Dim group, Range tiles, Range outputs) {
    group_ = group;
    Arena arena;
    if (plan_.choice_.weights == WeightsTransform::kPerThread) {
      Real* own = arena.take<Real>(weights_.transformed_size() / weights_.filters.groups);
      weights_.for_each_panel(outputs, [&](Range panel) {
        weights_.transform(buffers_, group, panel, {0, inputs_}, weights_.part_of(own, 0, panel));
      });
      transformed_weights_ = own;
    } else if (all_transformed_) {
      transformed_weights_ = weights_.part_of(all_transformed_, group, {}).data;
    }
    const Dim blocks = ceil_div(tiles.size(), plan_.choice_.block_tiles);
    const Range panels{outputs.begin / width_, ceil_div(outputs.end, width_)};
    const bool is_chunked = inputs_ > chunk_;
    panels.in_pieces(is_chunked ? even_piece(panels.size(), most_waiting_) : panels.size(),
                     [&](Range some) {
                       for (Dim block = 0; block < blocks; ++block)
                         run_block(tiles.piece(block, blocks),
                                   outputs & Range{some.begin * width_, some.end * width_});
                     });
  }

 private:
  void run_block(Range tiles, Range outputs) {
    Arena arena;
    tiles_ = tiles.size();
    bands_ = plan_.dst_.bands(tiles, arena);
    is_spoilt_ = arena.take<bool>(tiles_);
    std::fill_n(is_spoilt_, tiles_, false);
    // One spare line for each tile keeps the tiles in different sets of the cache.
    const Dim points_stride = weights_.points * chunk_ + 16;
    const Grid<Real> points{arena.take<Real>(tiles_ * points_stride), points_stride,
                            pieces_.count() * chunk_};
    const Dim sums_stride = points_ * width_ + 16;
    const Dim sums_per_panel = inputs_ > chunk_ ? tiles_ * sums_stride : 0;
    Real* all_sums = arena.take<Real>(tiles_ * sums_stride + (most_waiting_ - 1) * sums_per_panel);
    const TilesByNeed needs(plan_.dst_, bands_, tiles_, points_stride, sums_stride, arena);

    Range{0, inputs_}.in_pieces(chunk_, [&](Range inputs) {
      for (const Band& band : bands_) transform_inputs(band, inputs, points);
      Grid<Real> sums{all_sums, sums_stride, width_};
      weights_.for_each_panel(outputs, [&](Range panel) {
        multiply(needs, points, panel, inputs, sums);
        if (inputs.end == inputs_)
          for (const Band& band : bands_) transform_outputs(band, panel, sums);
        sums.data += sums_per_panel;
      });
    });
  }

  void transform_inputs(const Band& band, Range inputs, Grid<Real> points) {
    Arena arena;
    const TiledImages& src = plan_.src_;
    Sheet<const Real> planes[KernelPieces::kMost];
    for (Dim plane = 0; plane < src.axes[kPlanes].taps; ++plane)
      planes[plane] = src.read(buffers_, band, plane, inputs + group_ * inputs_, arena);
    const bool first_has_all_taps = pieces_.has_all_taps(pieces_.list[0]);
    band.for_each_tile([&](Dim tile, Dim y, Dim x) {
      Real largest = 0;
      bool is_calm = false;
      for (Dim i = pieces_.count() - 1; i >= 0; --i) {
        const KernelPieces::Piece& piece = pieces_.list[i];
        is_calm = form_.input(src.patch(planes[piece.plane], band, y, x, piece), inputs.size(),
                              &points(tile, 0) + i * chunk_, points.col_stride, largest);
      }
      if (!(is_calm && first_has_all_taps) &&
          !src.is_calm(std::span(planes, src.axes[kPlanes].taps), band, y, x, inputs.size(),
                       largest))
        is_spoilt_[tile] = true;
    });
  }

  /// `points` and `sums` are by (tile, point). An element of the first has a chunk for each piece.
  void multiply(const TilesByNeed& needs, Grid<const Real> points, Range panel, Range inputs,
                Grid<Real> sums) const {
    Arena arena;
    Grid<const Real> weights;
    if (transformed_weights_) {
      weights = weights_.part_of(transformed_weights_, 0, panel).from(0, inputs.begin);
    } else {
      const Dim stride = inputs.size() * width_ + kLineValues;
      const Grid<Real> fresh{arena.take<Real>(weights_.points * stride), stride, width_};
      weights_.transform(buffers_, group_, panel, inputs, fresh);
      weights = fresh;
    }
    TileTap taps[KernelPieces::kMost];
    Tile tile{
        .a_step = 1, .b_step = width_, .taps = taps, .depth = inputs.size(), .cols = panel.size()};
    tile.finish.beta = inputs.begin == 0 ? 0 : 1;
    const bool is_whole_panel = panel.size() > width_ - kernels_.lanes;
    for (Dim point = 0; point < points_; ++point) {
      const auto& [a_rows, c_rows, needing] = needs.at(point);
      tile.a = &points(0, point);
      tile.a_rows = a_rows;
      tile.b = &weights(point, 0);
      tile.c = &sums(0, point);
      tile.c_rows = c_rows;
      tile.rows = needing;
      // The first piece meets nearly every point that any does.
      const uint64_t later = pieces_.list[0].points >> (point + 1);
      const Real* next = &weights(later ? point + 1 + std::countr_zero(later) : weights_.points, 0);
      tile.ahead = is_whole_panel ? Prefetch::panel(next, width_) : Prefetch{next, width_};
      tile.tap_count = 0;
      for (Dim i = 0; i < pieces_.count(); ++i) {
        if (pieces_.list[i].points >> point & 1)
          taps[tile.tap_count++] = {i * chunk_, i * points_ * weights.row_stride};
      }
      (plan_.choice_.paired ? kernels_.tile.paired : kernels_.tile.outer)(tile);
      if (needing == tiles_ || inputs.begin > 0) continue;
      // Sums that no output needs are still transformed, which stray denormals would slow.
      kernels_.tile.outer({.tap_count = 0,
                           .c = tile.c,
                           .c_rows = {c_rows.table + needing},
                           .rows = tiles_ - needing,
                           .cols = tile.cols});
    }
  }

  void transform_outputs(const Band& band, Range panel, Grid<const Real> sums) const {
    const TiledImages& dst = plan_.dst_;
    const Range channels = panel + group_ * weights_.filters.outputs;
    const Sheet<Real> sheet = dst.sheet(buffers_, band, 0, channels.begin);
    const Range rows = sheet.rows, cols = sheet.cols;
    if (rows.empty() || cols.empty()) return;
    Arena arena;
    Grid<Real> image = sheet.at;
    if (buffers_outputs_) {
      image = {arena.take<Real>(rows.size() * cols.size() * width_), cols.size() * width_, width_};
      image = image.from(-rows.begin, -cols.begin);
    }
    Finish finish = finish_;
    if (finish.bias) finish.bias += channels.begin;

    unsigned *const faulty = arena.take<unsigned>(tiles_), any_faulty = 0;
    band.for_each_tile([&](Dim tile, Dim y, Dim x) {
      faulty[tile] = is_spoilt_[tile]
                         ? kSpoilt
                         : form_.output(&sums(tile, 0), sums.col_stride, channels.size(),
                                        dst.tile(image, band, y, x), finish);
      any_faulty |= faulty[tile];
    });
    if (any_faulty) redo(band, faulty, panel, image, finish);

    const auto& [planes, down, across] = dst.axes;
    if (!buffers_outputs_ && plan_.epilogue_.is_all_inlined()) return;
    const Dim first_row = (band.image * planes.size + band.phases[kPlanes]) * down.size +
                          down.origin(band.phases[kRows]);
    const bool is_one_run = cols.size() == across.size && down.step == 1 &&
                            image.row_stride == across.size * image.col_stride;
    rows.in_pieces(is_one_run ? rows.size() : 1, [&](Range some) {
      const Dim first = (first_row + some.begin * down.step) * across.size +
                        across.origin(band.phases[kCols]) + cols.begin * across.step;
      plan_.epilogue_.run(buffers_, {&image(some.begin, cols.begin), image.col_stride},
                          {first, some.size() * cols.size(), across.step},
                          {channels.begin, channels.size()});
    });
  }

  /// Computes spoilt tiles directly, and the `faulty` vectors of the others: no more, lest the bits
  /// depend on how the channels are shared out.
  [[gnu::noinline]] void redo(const Band& band, const unsigned* faulty, Range panel,
                              Grid<Real> image, Finish finish) const {
    Arena arena;
    Band* const tiles = arena.take<Band>(tiles_);
    const auto redo_where = [&](unsigned bit, Range outputs) {
      size_t count = 0;
      band.for_each_tile([&](Dim tile, Dim y, Dim x) {
        if (faulty[tile] & bit) tiles[count++] = band.only(y, x);
      });
      if (count > 0)
        convolve_directly(buffers_, plan_.src_, weights_, group_, outputs, {tiles, count}, image,
                          finish);
    };
    redo_where(kSpoilt, panel);
    unsigned bit = 1;
    panel.in_pieces(kernels_.lanes, [&](Range vector) {
      redo_where(std::exchange(bit, 2 * bit), vector);
      image.data += vector.size();
      if (finish.bias) finish.bias += vector.size();
    });
  }

  const WinogradPlan& plan_;
  const Buffers& buffers_;
  const Real* const all_transformed_;
  const Real* transformed_weights_ =
      nullptr;  ///< the group's; null if they are made for each block
  const Finish finish_;
  const bool buffers_outputs_;
  const Kernels& kernels_ = kernels();
  const WinogradWeights& weights_ = plan_.weights_;
  const KernelPieces& pieces_ = weights_.pieces;
  const Dim points_ = pieces_.points, width_ = weights_.width;
  const Dim inputs_ = weights_.filters.inputs, chunk_ = plan_.choice_.depth_chunk;
  const Dim most_waiting_ = ceil_div(WinogradChoice::kWaitingOutputs, width_);  ///< in panels
  const WinogradForm& form_ = pieces_.form();

  // The block in hand.
  Dim group_, tiles_;
  std::span<const Band> bands_;
  bool* is_spoilt_;
};

void WinogradPlan::run(const Buffers& buffers) const {
  const Real* transformed = nullptr;
  if (choice_.weights == WeightsTransform::kStored) {
    transformed = buffers.at<Real>(weights_slot_) + appendix_;
  } else if (choice_.weights == WeightsTransform::kUpFront) {
    auto* scratch = reinterpret_cast<Real*>(buffers.scratchpad);
    weights_.transform_all(buffers, scratch);
    transformed = scratch;
  }

  Arena arena;
  Finish finish = epilogue_.inlined(buffers);
  if (finish.bias && bias_converter_) {
    const Dim channels = weights_.filters.groups * weights_.filters.outputs;
    Real* bias = arena.take<Real>(channels);
    bias_converter_->load(finish.bias, {0, channels, 1}, bias, 1, channels);
    finish.bias = bias;
  }

  const Dim groups = weights_.filters.groups, all_tiles = groups * tiles_, lanes = kernels().lanes;
  const Dim outputs = weights_.filters.outputs, vectors = ceil_div(outputs, lanes);
  const Split split = best_split(threads_for(choice_.cycles), all_tiles, vectors, [&](Split split) {
    const Dim tiles = ceil_div(all_tiles, split.row_parts),
              mine = ceil_div(vectors, split.col_parts);
    const double rows = double(tiles) / all_tiles, cols = double(mine) / vectors;
    const double blocks = double(ceil_div(tiles, std::min(choice_.block_tiles, tiles_))) / groups;
    if (split.col_parts == 1) return choice_.of_part(rows, 1, blocks);
    // The tile is slower on a part of a panel, and cores that write short runs trade lines.
    const double slowness = mine * lanes % weights_.width == 0 ? 1 : 1 + 0.3 / mine;
    const bool trades = dst_.is_in_place() && mine < 4;
    const double trading = trades ? 80. * dst_.axes[kRows].m * dst_.axes[kCols].m : 0;
    return choice_.of_part(rows, cols * slowness, blocks) + tiles * trading;
  });
  parallel_for(split.parts(), [&](int part) {
    const Range mine = Range{0, all_tiles}.piece(part / split.col_parts, split.row_parts);
    const Range cols = Range{0, vectors}.piece(part % split.col_parts, split.col_parts);
    Task task(*this, buffers, transformed, finish);
    for (Dim group = mine.begin / tiles_; group * tiles_ < mine.end; ++group) {
      task.run(group, (mine - group * tiles_) & Range{0, tiles_},
               {cols.begin * lanes, std::min(cols.end * lanes, outputs)});
    }
  });
}

}  // namespace

std::unique_ptr<Plan> make_winograd_plan(const Operation& op, KernelPieces pieces,
                                         const WinogradChoice& choice) {
  return std::make_unique<WinogradPlan>(op, std::move(pieces), choice);
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
