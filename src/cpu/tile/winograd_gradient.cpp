// The gradient of weights by the transpose of F(4, 3): for each piece of the kernel, and at each
// point, a matrix product that sums over tiles.
#include <bit>

#include "cpu/device.hpp"
#include "cpu/planners.hpp"
#include "cpu/tile/blocking.hpp"
#include "cpu/tile/slices.hpp"
#include "cpu/tile/winograd.hpp"
#include "cpu/tile/winograd_tiles.hpp"
#include "ops/adapter.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

constexpr Dim kM = 4;
constexpr Dim kStrip = 16;         ///< output channels whose sums stay in L2 beside the inputs
constexpr Dim kMostOutputs = 512;  ///< that are transformed at once

/// As many as have a transformed panel of inputs that stays in L2.
Dim block_tiles(const KernelPieces& pieces) { return pieces.is_line() ? 128 : 56; }

/// Writes one dense gradient, by (group, output, tap, input), for each slice of the tiles.
class SlicesPlan final : public Plan {
 public:
  SlicesPlan(const Operation& forward, KernelPieces pieces, Dim slices)
      : pieces_(std::move(pieces)),
        filters_(forward),
        src_(forward, DNNL_ARG_SRC, pieces_),
        diff_dst_(forward, DNNL_ARG_DST, pieces_),
        gradient_(forward.slot(DNNL_ARG_WEIGHTS)),
        slices_(slices),
        width_(panel_width(filters_.inputs)) {
    name = pieces_.name();
  }

  void run(const Buffers& buffers) const override {
    const Dim strips = ceil_div(filters_.outputs, kStrip),
              panels = ceil_div(filters_.inputs, width_);
    const Dim rows = slices_ * filters_.groups * strips;
    const double cycles = kMultiplyAdd * pieces_.products * src_.tile_count() * filters_.groups *
                          filters_.outputs * filters_.inputs / kernels_.lanes;
    // Cores that add to one row of the gradient trade its lines, once for each block of tiles.
    const double trading = 1500. / std::min(src_.tile_count(), block_tiles(pieces_));
    // Transforming a channel costs about as much as multiplying it by 16 others.
    const Split split = best_split(threads_for(cycles), rows, panels, [&](Split split) {
      const Dim mine = ceil_div(rows, split.row_parts);
      const double outputs = mine * kStrip, inputs = ceil_div(panels, split.col_parts) * width_;
      const double sharing = split.col_parts > 1 ? outputs * trading : 0;
      return outputs * inputs + sharing +
             16 * (outputs / pieces_.count() + inputs * ceil_div(mine, strips));
    });
    parallel_for(split.parts(), [&](int part) {
      const Range mine = Range{0, rows}.piece(part / split.col_parts, split.row_parts);
      const Range inputs = channels(Range{0, panels}.piece(part % split.col_parts, split.col_parts),
                                    width_, filters_.inputs);
      for (Dim matrix = mine.begin / strips; matrix * strips < mine.end; ++matrix) {
        const Range outputs =
            channels((mine - matrix * strips) & Range{0, strips}, kStrip, filters_.outputs);
        outputs.in_pieces(kMostOutputs,
                          [&](Range some) { sum_slice(buffers, matrix, some, inputs); });
      }
    });
  }

 private:
  using Piece = KernelPieces::Piece;

  /// Some channels of one group, over a block of tiles.
  struct Block {
    const Buffers& buffers;
    Dim group;
    Range outputs, inputs;
    Grid<Real> gradient;  ///< by (output, tap), from the group's first channels
    std::span<const Band> bands;
    Dim tiles;
  };

  static Range channels(Range pieces, Dim each, Dim count) {
    return {pieces.begin * each, std::min(pieces.end * each, count)};
  }

  void sum_slice(const Buffers& buffers, Dim matrix, Range outputs, Range inputs) const {
    const Dim stride = filters_.taps * filters_.inputs;
    Block block{buffers,
                matrix % filters_.groups,
                outputs,
                inputs,
                {buffers.at<Real>(gradient_) + matrix * filters_.outputs * stride, stride,
                 filters_.inputs}};
    for (Dim tap = 0; tap < filters_.taps; ++tap)
      clear({&block.gradient(outputs.begin, tap) + inputs.begin, stride}, outputs.size(),
            inputs.size());
    const Range tiles = Range{0, src_.tile_count()}.piece(matrix / filters_.groups, slices_);
    tiles.in_pieces(even_piece(tiles.size(), block_tiles(pieces_)), [&](Range some) {
      Arena arena;
      block.bands = src_.bands(some, arena);
      block.tiles = some.size();
      add_block(block);
    });
  }

  void add_block(const Block& block) const {
    Arena arena;
    // Both are by (point, tile), for one strip or panel of channels.
    const Dim z_point = block.tiles * kStrip + kLineValues, z_strip = points_ * z_point;
    Real* const all_z = arena.take<Real>(ceil_div(block.outputs.size(), kStrip) * z_strip);
    const Dim v_point = block.tiles * width_ + kLineValues;
    const Grid<Real> v{arena.take<Real>(points_ * v_point), v_point, width_};
    const auto z_of = [&](Range strip) {
      return Grid<Real>{all_z + (strip.begin - block.outputs.begin) / kStrip * z_strip, z_point,
                        kStrip};
    };

    for (const Band& band : block.bands) {
      block.outputs.in_pieces(4 * kStrip, [&](Range outputs) {
        Arena staging;
        const auto image = diff_dst_.read(block.buffers, band, 0,
                                          outputs + block.group * filters_.outputs, staging);
        band.for_each_tile([&](Dim tile, Dim y, Dim x) {
          Sheet<const Real> patch = diff_dst_.tile(image.at, band, y, x);
          outputs.in_pieces(kStrip, [&](Range strip) {
            form_.gradient(patch, strip.size(), &z_of(strip)(0, tile), z_point);
            patch.at.data += kStrip;
          });
        });
      });
    }
    bool* const is_spoilt = arena.take<bool>(block.tiles);
    block.inputs.in_pieces(width_, [&](Range panel) {
      for (const Piece& piece : pieces_.list) {
        const bool any_spoilt = transform_inputs(block, piece, panel, v, is_spoilt);
        if (any_spoilt) add_directly(block, piece, block.outputs, panel, is_spoilt, true);
        block.outputs.in_pieces(kStrip, [&](Range strip) {
          if (!add_products(block, piece, strip, panel, z_of(strip), v))
            add_directly(block, piece, strip, panel, is_spoilt, false);
        });
      }
    });
  }

  /// A spoilt tile becomes zeros. Returns whether there is one.
  bool transform_inputs(const Block& block, const Piece& piece, Range panel, Grid<Real> v,
                        bool* is_spoilt) const {
    const bool has_all_taps = pieces_.has_all_taps(piece);
    for (const Band& band : block.bands) {
      // A piece's errors reach only its own plane of taps, whose windows must therefore bound them.
      Arena staging;
      const auto plane = src_.read(block.buffers, band, piece.plane,
                                   panel + block.group * filters_.inputs, staging);
      band.for_each_tile([&](Dim tile, Dim y, Dim x) {
        Real largest = 0;
        const bool is_calm = form_.input(src_.patch(plane, band, y, x, piece), panel.size(),
                                         &v(0, tile), v.row_stride, largest);
        is_spoilt[tile] = !(is_calm && has_all_taps) &&
                          !src_.is_calm({&plane, 1}, band, y, x, panel.size(), largest);
        if (is_spoilt[tile]) clear({&v(0, tile), v.row_stride}, points_, width_);
      });
    }
    return std::count(is_spoilt, is_spoilt + block.tiles, true) > 0;
  }

  Sheet<Real> taps_of(const Block& block, const Piece& piece, Range outputs, Range panel) const {
    return pieces_.taps_of(piece, &block.gradient(outputs.begin, 0) + panel.begin, filters_.inputs);
  }

  /// Adds nothing, and returns false, if some sum is not finite.
  bool add_products(const Block& block, const Piece& piece, Range strip, Range panel,
                    Grid<const Real> z, Grid<const Real> v) const {
    Arena arena;
    const Dim stride = points_ * width_ + kLineValues;
    const Grid<Real> sums{arena.take<Real>(kStrip * stride), stride, width_};
    Tile tile{.a_rows = {nullptr, 1},
              .a_step = z.col_stride,
              .b_step = v.col_stride,
              .depth = block.tiles,
              .c_rows = {nullptr, stride},
              .rows = strip.size(),
              .cols = panel.size()};
    for (Dim point = 0; point < points_; ++point) {
      tile.a = &z(point, 0);
      tile.b = &v(point, 0);
      tile.c = &sums(0, point);
      tile.tap_count = piece.points >> point & 1;
      kernels_.tile.outer(tile);
    }
    return form_.add_taps(sums, taps_of(block, piece, strip, panel), block.gradient.row_stride,
                          strip.size(), panel.size());
  }

  /// Adds the tiles that are spoilt, or those that are not. A tile's pixels are the taps.
  [[gnu::noinline]] void add_directly(const Block& block, const Piece& piece, Range outputs,
                                      Range panel, const bool* is_spoilt, bool spoilt) const {
    const Sheet<Real> taps = taps_of(block, piece, outputs, panel);
    const Dim down = pieces_.axes[kRows].stride, across = pieces_.axes[kCols].stride;
    for (const Band& band : block.bands) {
      band.for_each_tile([&](Dim tile, Dim y, Dim x) {
        if (is_spoilt[tile] != spoilt) return;
        Arena arena;
        const Band one = band.only(y, x);
        const Grid<const Real> source = src_.padded(block.buffers, one, piece.plane,
                                                    panel + block.group * filters_.inputs, arena);
        const Sheet<const Real> diff = diff_dst_.tile(
            diff_dst_.read(block.buffers, one, 0, outputs + block.group * filters_.outputs, arena)
                .at,
            one, y, x);
        if (diff.rows.empty() || diff.cols.empty()) return;
        TileTap lines[kM];
        for (Dim row = diff.rows.begin; row < diff.rows.end; ++row)
          lines[row] = {&diff.at(row, diff.cols.begin) - diff.at.data,
                        &source(row * down, diff.cols.begin * across) - source.data};
        for (Dim row = taps.rows.begin; row < taps.rows.end; ++row) {
          for (Dim col = taps.cols.begin; col < taps.cols.end; ++col) {
            kernels_.tile.outer(
                {.a = diff.at.data,
                 .a_rows = {nullptr, 1},
                 .a_step = diff.at.col_stride,
                 .b = &source(piece.rows.start + row * down, piece.cols.start + col * across),
                 .b_step = across * source.col_stride,
                 .taps = lines + diff.rows.begin,
                 .tap_count = diff.rows.size(),
                 .depth = diff.cols.size(),
                 .c = &taps.at(row, col),
                 .c_rows = {nullptr, block.gradient.row_stride},
                 .rows = outputs.size(),
                 .cols = panel.size(),
                 .finish = {.beta = 1}});
          }
        }
      });
    }
  }

  const Kernels& kernels_ = kernels();
  const KernelPieces pieces_;
  const WinogradForm& form_ = pieces_.form();
  const Filters filters_;
  const TiledImages src_, diff_dst_;
  const Slot gradient_;
  const Dim slices_, width_, points_ = pieces_.points;
};

/// An estimate for one core. Threads that share out the outputs each transform the source.
double cycles_of(const Filters& filters, const KernelPieces& pieces, Dim tiles) {
  const double inputs = ceil_div(filters.inputs, kernels().lanes);
  const double outputs = ceil_div(filters.outputs, kernels().lanes);
  const double blocks = ceil_div(tiles, block_tiles(pieces)), points = pieces.points;
  const double per_vector =
      tiles * pieces.products * kMultiplyAdd * 1.05 + blocks * pieces.count() * points * 3;
  return filters.groups * (inputs * round_up(filters.outputs, kStrip) * per_vector +
                           tiles * points * 4 * (2 * pieces.count() * inputs + outputs));
}

}  // namespace

Planned plan_winograd_gradient(Operation& op) {
  const Operation forward = forward_of(op);
  if (const char* refusal = why_not_winograd(forward)) return decline(refusal);
  KernelPieces pieces(forward, kM);
  if (pieces.list.empty()) return decline("the kernel or its strides are too large");
  const Filters filters(forward);
  const TiledImages src(forward, DNNL_ARG_SRC, pieces), dst(forward, DNNL_ARG_DST, pieces);
  const Dim tiles = dst.tile_count();
  const bool gains = std::min(filters.inputs, filters.outputs) >= 16 && tiles >= 8 &&
                     cycles_of(filters, pieces, tiles) <= 0.95 * direct_cycles(forward);
  if (tiles == 0 || (op.algorithm == dnnl_convolution_auto && !gains))
    return decline("direct convolution is as fast");
  if (auto plan = plan_unscattered(op, src.is_scattered(), dst.is_scattered()))
    return {std::move(plan)};
  if (op.layout(DNNL_ARG_DIFF_WEIGHTS).type != kRealType) {
    return {adapt(device(), op, [](const Argument& argument) {
      const Layout& layout = argument.layout;
      return argument.written ? Layout::any(layout.shape(), kRealType) : layout;
    })};
  }

  op.algorithm = dnnl_convolution_winograd;
  const Dim slices =
      std::bit_floor<size_t>(most_slices(filters, tiles / (2 * block_tiles(pieces))));
  return {sum_slices(op, std::make_unique<SlicesPlan>(forward, std::move(pieces), slices), slices)};
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
