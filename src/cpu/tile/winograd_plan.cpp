// Runs a Winograd convolution: each thread takes blocks of tiles through all three stages in cache.
#include "cpu/threads.hpp"
#include "cpu/tile/blocking.hpp"
#include "cpu/tile/winograd.hpp"
#include "cpu/tile/winograd_tiles.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

class WinogradPlan final : public Plan {
 public:
  WinogradPlan(const Operation& op, const WinogradChoice& choice)
      : choice_(choice),
        weights_(op, DNNL_ARG_WEIGHTS, choice.m),
        src_(op, DNNL_ARG_SRC, choice.m),
        dst_(op, DNNL_ARG_DST, choice.m),
        tiles_(dst_.tile_count()),
        weights_slot_(op.slot(DNNL_ARG_WEIGHTS)),
        epilogue_(op, {0, 2, 3}, {1}, {.channel_axis = 1}) {
    name = choice.m == 4 ? "winograd_4x4" : "winograd_2x2";
    if (choice.weights == WeightsTransform::kStored)
      appendix_ = op.layout(DNNL_ARG_WEIGHTS).appendix_offset();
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
  Dim appendix_ = 0;
};

/// One thread's share.
class WinogradPlan::Task {
 public:
  /// The most panels whose sums wait between chunks of the input channels.
  static constexpr Dim kMostWaitingPanels = 4;

  Task(const WinogradPlan& plan, const Buffers& buffers, const Real* transformed_weights)
      : plan_(plan),
        buffers_(buffers),
        all_transformed_(transformed_weights),
        finish_(plan.epilogue_.inlined(buffers)),
        buffers_outputs_(plan.dst_.channel_stride != 1 ||
                         plan.epilogue_.reads_destination(buffers)) {}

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
    const Grid<Real> points{arena.take<Real>(tiles_ * (points_ * chunk_ + 16)),
                            points_ * chunk_ + 16, chunk_};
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
    const Grid<const Real> image =
        plan_.src_.read(buffers_, band, inputs + group_ * inputs_, arena);
    band.for_each_tile([&](Dim tile, Dim y, Dim x) {
      if (!form_.input(plan_.src_.patch(image, y, x), inputs.size(), &points(tile, 0),
                       points.col_stride))
        is_spoilt_[tile] = true;
    });
  }

  /// `points` and `sums` are by (tile, point).
  void multiply(Grid<const Real> points, Dim panel, Range inputs, Grid<Real> sums) const {
    const auto by_points = [&](Range some, Grid<const Real> weights, const auto& look_ahead) {
      Tile tile{.a_rows = {nullptr, points.row_stride},
                .a_step = 1,
                .b_step = weights.col_stride,

                .depth = some.size(),
                .c_rows = {nullptr, sums.row_stride},
                .rows = tiles_,
                .cols = weights_.outputs(panel).size(),
                .finish = {.beta = some.begin == 0 ? Real{0} : Real{1}}};
      for (Dim point = 0; point < points_; ++point) {
        tile.a = &points(0, point) + (some.begin - inputs.begin);
        tile.b = &weights(point, 0);
        tile.c = &sums(0, point);
        look_ahead(point, tile);
        kernels_.tile.outer(tile);
      }
    };
    if (transformed_weights_) {
      const auto weights = weights_.panel_of(transformed_weights_, 0, panel).from(0, inputs.begin);
      return by_points(inputs, weights, [&](Dim point, Tile& tile) {
        tile.ahead = Prefetch::panel(&weights(point + 1, 0), width_);
      });
    }
    Arena arena;
    const Dim most = m_ == 2 ? 64 : 32, stride = most * width_ + 16;
    const Grid<Real> piece{arena.take<Real>(points_ * stride), stride, width_};
    inputs.in_pieces(most, [&](Range some) {
      weights_.transform(buffers_, group_, panel, some, piece);
      by_points(some, piece, [&](Dim point, Tile&) {
        const bool is_last = some.end == inputs_;
        weights_.prefetch(buffers_, group_, panel + is_last, is_last ? 0 : some.end, most, point);
      });
    });
  }

  void transform_outputs(const Band& band, Dim panel, Grid<const Real> sums) const {
    const TiledImages& dst = plan_.dst_;
    const Range channels = weights_.outputs(panel) + group_ * weights_.filters.outputs;
    const Range rows = dst.rows(band), cols = dst.cols(band);
    Arena arena;
    Grid<Real> image = dst.pixels(buffers_, band.image, channels.begin);
    if (buffers_outputs_) {
      image = {arena.take<Real>(rows.size() * cols.size() * width_), cols.size() * width_, width_};
      image = image.from(-rows.begin, -cols.begin);
    }
    Finish finish = finish_;
    if (finish.bias) finish.bias += channels.begin;

    const std::span<Band> redo(arena.take<Band>(tiles_), tiles_);
    size_t redone = 0;
    band.for_each_tile([&](Dim tile, Dim y, Dim x) {
      if (is_spoilt_[tile] ||
          !form_.output(&sums(tile, 0), sums.col_stride, channels.size(),
                        image.from(y * m_, x * m_), std::min(m_, rows.end - y * m_),
                        std::min(m_, cols.end - x * m_), finish))
        redo[redone++] = {band.image, {y, y + 1}, {x, x + 1}};
    });
    if (redone) convolve_directly(redo.first(redone), panel, image, finish);

    if (!buffers_outputs_ && plan_.epilogue_.is_all_inlined()) return;
    const bool is_one_run =
        cols.size() == dst.width && image.row_stride == dst.width * image.col_stride;
    rows.in_pieces(is_one_run ? rows.size() : 1, [&](Range some) {
      plan_.epilogue_.run(buffers_, {&image(some.begin, cols.begin), image.col_stride},
                          {(band.image * dst.height + some.begin) * dst.width + cols.begin,
                           some.size() * cols.size()},
                          {channels.begin, channels.size()});
    });
  }

  /// For single tiles that Winograd would spoil. Outputs that keep the same taps go together.
  void convolve_directly(std::span<const Band> tiles, Dim panel, Grid<Real> image,
                         const Finish& finish) const {
    constexpr Dim kDepth = 64;
    Arena arena;
    Real* room = arena.take<Real>(9 * kDepth * width_);
    Range{0, inputs_}.in_pieces(kDepth, [&](Range inputs) {
      const Grid<const Real> weights = weights_.taps(buffers_, group_, panel, inputs, room);
      Tile tile{.a_step = plan_.src_.channel_stride,
                .b = weights.data,
                .b_step = weights.col_stride,
                .depth = inputs.size(),
                .cols = weights_.outputs(panel).size(),
                .finish = inputs.end == inputs_ ? finish : Finish{}};
      tile.finish.beta = inputs.begin == 0 ? 0 : 1;
      for (const Band& one : tiles) {
        const Grid<const Real> source =
            plan_.src_.pixels(buffers_, one.image, group_ * inputs_ + inputs.begin);
        convolve_patch(plan_.src_.patch(source, one.rows.begin, one.cols.begin), weights.row_stride,
                       image.from(one.rows.begin * m_, one.cols.begin * m_), tile);
      }
    });
  }

  void convolve_patch(const Patch& patch, Dim tap_step, Grid<Real> outputs, Tile tile) const {
    TileTap taps[9];
    Dim a_rows[16], c_rows[16];
    tile.a = patch.pixels.data;
    tile.a_rows = {a_rows};
    tile.c = outputs.data;
    tile.c_rows = {c_rows};
    tile.taps = taps;
    const auto for_each_run = [](Range exists, Dim count, const auto& visit) {
      for (Range run; run.end < count;) {
        const auto is_whole = [&](Dim i) { return exists.contains(i) && exists.contains(i + 2); };
        run = {run.end, run.end + 1};
        while (run.end < count && is_whole(run.begin) && is_whole(run.end)) ++run.end;
        visit(run, (exists - run.begin) & Range{0, 3});
      }
    };
    for_each_run(patch.rows, patch.output_rows, [&](Range rows, Range tap_rows) {
      for_each_run(patch.cols, patch.output_cols, [&](Range cols, Range tap_cols) {
        const auto offset = [](const auto& grid, Dim y, Dim x) { return &grid(y, x) - grid.data; };
        tile.rows = tile.tap_count = 0;
        for (Dim y = tap_rows.begin; y < tap_rows.end; ++y)
          for (Dim x = tap_cols.begin; x < tap_cols.end; ++x)
            taps[tile.tap_count++] = {offset(patch.pixels, y, x), (3 * y + x) * tap_step};
        for (Dim y = rows.begin; y < rows.end; ++y) {
          for (Dim x = cols.begin; x < cols.end; ++x, ++tile.rows) {
            a_rows[tile.rows] = offset(patch.pixels, y, x);
            c_rows[tile.rows] = offset(outputs, y, x);
          }
        }
        kernels_.tile.outer(tile);
      });
    });
  }

  const WinogradPlan& plan_;
  const Buffers& buffers_;
  const Real* const all_transformed_;
  const Real* transformed_weights_ = nullptr;  ///< the group's; null if they are made in cache
  const Finish finish_;
  const bool buffers_outputs_;
  const Kernels& kernels_ = kernels();
  const WinogradWeights& weights_ = plan_.weights_;
  const Dim m_ = weights_.m, points_ = weights_.points, width_ = weights_.width;
  const Dim inputs_ = weights_.filters.inputs, chunk_ = plan_.choice_.depth_chunk;
  const WinogradForm& form_ = kernels_.winograd[m_];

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
    Task task(*this, buffers, transformed);
    for (Dim group = mine.begin / tiles_; group * tiles_ < mine.end; ++group) {
      task.run(group, (mine - group * tiles_) & Range{0, tiles_},
               Range{0, panels}.piece(part % split.col_parts, split.col_parts));
    }
  });
}

}  // namespace

std::unique_ptr<Plan> make_winograd_plan(const Operation& op, const WinogradChoice& choice) {
  return std::make_unique<WinogradPlan>(op, choice);
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
