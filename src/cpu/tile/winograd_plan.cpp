// Runs a Winograd convolution: each thread takes blocks of tiles through all three stages in cache.
#include <bit>

#include "cpu/tile/blocking.hpp"
#include "cpu/tile/winograd.hpp"
#include "cpu/tile/winograd_tiles.hpp"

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
  /// The most panels whose sums wait between chunks of the input channels.
  static constexpr Dim kMostWaitingPanels = 4;

  Task(const WinogradPlan& plan, const Buffers& buffers, const Real* transformed_weights,
       const Finish& finish)
      : plan_(plan),
        buffers_(buffers),
        all_transformed_(transformed_weights),
        finish_(finish),
        buffers_outputs_(!plan.dst_.is_in_place() || plan.epilogue_.reads_destination(buffers)) {}

  void run(Dim group, Range tiles, Range panels) {
    group_ = group;
    Arena arena;
    if (plan_.choice_.weights == WeightsTransform::kPerThread) {
      Real* own = arena.take<Real>(weights_.transformed_size() / weights_.filters.groups);
      for (Dim panel = panels.begin; panel < panels.end; ++panel)
        weights_.transform(buffers_, group, panel, {0, inputs_}, weights_.panel_of(own, 0, panel));
      transformed_weights_ = own;
    } else if (all_transformed_) {
      transformed_weights_ = weights_.panel_of(all_transformed_, group, 0).data;
    }
    const Dim blocks = ceil_div(tiles.size(), plan_.choice_.block_tiles);
    const bool is_chunked = inputs_ > chunk_;
    panels.in_pieces(is_chunked ? even_piece(panels.size(), kMostWaitingPanels) : panels.size(),
                     [&](Range some_panels) {
                       for (Dim block = 0; block < blocks; ++block)
                         run_block(tiles.piece(block, blocks), some_panels);
                     });
  }

 private:
  void run_block(Range tiles, Range panels) {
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
    Real* all_sums = arena.take<Real>(tiles_ * sums_stride + (panels.size() - 1) * sums_per_panel);

    Range{0, inputs_}.in_pieces(chunk_, [&](Range inputs) {
      for (const Band& band : bands_) transform_inputs(band, inputs, points);
      for (Dim panel = panels.begin; panel < panels.end; ++panel) {
        const Grid<Real> sums{all_sums + (panel - panels.begin) * sums_per_panel, sums_stride,
                              width_};
        multiply(points, panel, inputs, sums);
        if (inputs.end == inputs_)
          for (const Band& band : bands_) transform_outputs(band, panel, sums);
      }
    });
  }

  void transform_inputs(const Band& band, Range inputs, Grid<Real> points) {
    Arena arena;
    const TiledImages& src = plan_.src_;
    Sheet<const Real> planes[KernelPieces::kMost];
    for (Dim plane = 0; plane < src.axes[kPlanes].taps; ++plane)
      planes[plane] = src.read(buffers_, band, plane, inputs + group_ * inputs_, arena);
    const bool first_has_all_taps = std::popcount(pieces_.list[0].points) == points_;
    band.for_each_tile([&](Dim tile, Dim y, Dim x) {
      Real largest = 0;
      bool is_calm = false;
      for (Dim i = pieces_.count() - 1; i >= 0; --i) {
        const KernelPieces::Piece& piece = pieces_.list[i];
        is_calm = form_.input(
            src.patch(planes[piece.plane], band, y, x, piece.rows.start, piece.cols.start),
            inputs.size(), &points(tile, 0) + i * chunk_, points.col_stride, largest);
      }
      if (!(is_calm && first_has_all_taps) &&
          !src.is_calm(std::span(planes, src.axes[kPlanes].taps), band, y, x, inputs.size(),
                       largest))
        is_spoilt_[tile] = true;
    });
  }

  /// `points` and `sums` are by (tile, point). An element of the first has a chunk for each piece.
  void multiply(Grid<const Real> points, Dim panel, Range inputs, Grid<Real> sums) const {
    Arena arena;
    Grid<const Real> weights;
    if (transformed_weights_) {
      weights = weights_.panel_of(transformed_weights_, 0, panel).from(0, inputs.begin);
    } else {
      const Dim stride = inputs.size() * width_ + kLineValues;
      const Grid<Real> fresh{arena.take<Real>(weights_.points * stride), stride, width_};
      weights_.transform(buffers_, group_, panel, inputs, fresh);
      weights = fresh;
    }
    TileTap taps[KernelPieces::kMost];
    Tile tile{.a_rows = {nullptr, points.row_stride},
              .a_step = 1,
              .b_step = width_,
              .taps = taps,
              .depth = inputs.size(),
              .c_rows = {nullptr, sums.row_stride},
              .rows = tiles_,
              .cols = weights_.outputs(panel).size(),
              .finish = {.beta = inputs.begin == 0 ? Real{0} : Real{1}}};
    for (Dim point = 0; point < points_; ++point) {
      tile.a = &points(0, point);
      tile.b = &weights(point, 0);
      tile.c = &sums(0, point);
      tile.ahead = Prefetch::panel(&weights(point + 1, 0), width_);
      tile.tap_count = 0;
      for (Dim i = 0; i < pieces_.count(); ++i) {
        if (pieces_.list[i].points >> point & 1)
          taps[tile.tap_count++] = {i * chunk_, i * points_ * weights.row_stride};
      }
      kernels_.tile.outer(tile);
    }
  }

  void transform_outputs(const Band& band, Dim panel, Grid<const Real> sums) const {
    const TiledImages& dst = plan_.dst_;
    const Range channels = weights_.outputs(panel) + group_ * weights_.filters.outputs;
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

    const auto& [planes, down, across] = dst.axes;
    const Dim height = down.m, width = across.m;
    const std::span<Band> redo(arena.take<Band>(tiles_), tiles_);
    size_t redone = 0;
    band.for_each_tile([&](Dim tile, Dim y, Dim x) {
      if (is_spoilt_[tile] ||
          !form_.output(&sums(tile, 0), sums.col_stride, channels.size(),
                        image.from(y * height, x * width), std::min(height, rows.end - y * height),
                        std::min(width, cols.end - x * width), finish))
        redo[redone++] = band.only(y, x);
    });
    if (redone) convolve_directly(redo.first(redone), panel, image, finish);

    if (!buffers_outputs_ && plan_.epilogue_.is_all_inlined()) return;
    const Dim first_row =
        (band.image * planes.size + band.phases[kPlanes]) * down.size + band.phases[kRows];
    const bool is_one_run = cols.size() == across.size && down.step == 1 &&
                            image.row_stride == across.size * image.col_stride;
    rows.in_pieces(is_one_run ? rows.size() : 1, [&](Range some) {
      const Dim first = (first_row + some.begin * down.step) * across.size + band.phases[kCols] +
                        cols.begin * across.step;
      plan_.epilogue_.run(buffers_, {&image(some.begin, cols.begin), image.col_stride},
                          {first, some.size() * cols.size(), across.step},
                          {channels.begin, channels.size()});
    });
  }

  /// For single tiles that Winograd would spoil.
  [[gnu::noinline]] void convolve_directly(std::span<const Band> tiles, Dim panel, Grid<Real> image,
                                           const Finish& finish) const {
    const Dim planes = pieces_.axes[kPlanes].taps, plane_step = pieces_.axes[kPlanes].tap_step;
    Range{0, inputs_}.in_pieces(
        round_up(576 / weights_.filters.taps, kLineValues), [&](Range inputs) {
          Arena packing;
          const Grid<const Real> weights = weights_.taps(buffers_, group_, panel, inputs, packing);
          for (const Band& one : tiles) {
            for (Dim plane = 0; plane < planes; ++plane) {
              Arena arena;
              Finish ending = inputs.end == inputs_ && plane == planes - 1 ? finish : Finish{};
              ending.beta = inputs.begin == 0 && plane == 0 ? 0 : 1;
              convolve_tile(
                  one, plan_.src_.padded(buffers_, one, plane, inputs + group_ * inputs_, arena),
                  weights.row_stride, image,
                  {.a_step = 1,
                   .b = &weights(plane * plane_step, 0),
                   .b_step = weights.col_stride,
                   .tap_count = 0,
                   .depth = inputs.size(),
                   .cols = weights_.outputs(panel).size(),
                   .finish = ending});
            }
          }
        });
  }

  /// Gives `tile` its taps and rows, and runs it.
  void convolve_tile(const Band& one, Grid<const Real> source, Dim tap_stride, Grid<Real> image,
                     Tile tile) const {
    const KernelPieces::Axis &down = pieces_.axes[kRows], &across = pieces_.axes[kCols];
    const auto offset = [](const auto& grid, Dim y, Dim x) { return &grid(y, x) - grid.data; };
    Arena arena;
    TileTap* taps = arena.take<TileTap>(down.taps * across.taps);
    for (Dim y = 0; y < down.taps; ++y) {
      for (Dim x = 0; x < across.taps; ++x) {
        taps[tile.tap_count++] = {offset(source, y, x),
                                  (y * down.tap_step + x * across.tap_step) * tap_stride};
      }
    }
    Dim a_rows[16], c_rows[16];
    const Dim top = one.rows.begin * down.m, left = one.cols.begin * across.m;
    for (Dim y = 0; y < std::min(down.m, one.height - top); ++y) {
      for (Dim x = 0; x < std::min(across.m, one.width - left); ++x, ++tile.rows) {
        a_rows[tile.rows] = offset(source, y * down.stride, x * across.stride);
        c_rows[tile.rows] = offset(image, top + y, left + x);
      }
    }
    tile.a = source.data;
    tile.a_rows = {a_rows};
    tile.c = image.data;
    tile.c_rows = {c_rows};
    tile.taps = taps;
    kernels_.tile.outer(tile);
  }

  const WinogradPlan& plan_;
  const Buffers& buffers_;
  const Real* const all_transformed_;
  const Real* transformed_weights_ = nullptr;  ///< the group's; null if they are made in cache
  const Finish finish_;
  const bool buffers_outputs_;
  const Kernels& kernels_ = kernels();
  const WinogradWeights& weights_ = plan_.weights_;
  const KernelPieces& pieces_ = weights_.pieces;
  const Dim points_ = pieces_.points, width_ = weights_.width;
  const Dim inputs_ = weights_.filters.inputs, chunk_ = plan_.choice_.depth_chunk;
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

  const Dim groups = weights_.filters.groups, all_tiles = groups * tiles_, panels = weights_.panels;
  const Split split = best_split(threads_for(choice_.cycles), all_tiles, panels, [&](Split split) {
    const Dim tiles = ceil_div(all_tiles, split.row_parts);
    const double rows = double(tiles) / all_tiles;
    const double cols = double(ceil_div(panels, split.col_parts)) / panels;
    const double blocks = double(ceil_div(tiles, std::min(choice_.block_tiles, tiles_))) / groups;
    return rows * (choice_.input_cycles + cols * choice_.other_cycles) +
           blocks * cols * choice_.weights_cycles;
  });
  parallel_for(split.parts(), [&](int part) {
    const Range mine = Range{0, all_tiles}.piece(part / split.col_parts, split.row_parts);
    Task task(*this, buffers, transformed, finish);
    for (Dim group = mine.begin / tiles_; group * tiles_ < mine.end; ++group) {
      task.run(group, (mine - group * tiles_) & Range{0, tiles_},
               Range{0, panels}.piece(part % split.col_parts, split.col_parts));
    }
  });
}

}  // namespace

std::unique_ptr<Plan> make_winograd_plan(const Operation& op, KernelPieces pieces,
                                         const WinogradChoice& choice) {
  return std::make_unique<WinogradPlan>(op, std::move(pieces), choice);
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
