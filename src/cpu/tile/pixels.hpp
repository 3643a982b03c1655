// A convolution's output pixels as one axis of a matrix product.
#pragma once

#include <vector>

#include "cpu/kernels/tile.hpp"
#include "cpu/taps.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// Some pixels along one axis, and how far one step moves in the source, in the destination, and in
/// the row-major numbering of all output pixels. Also a position, in the same three measures.
struct PixelSteps {
  Dim count, src, dst, index;
};

constexpr int kMaxPixelAxes = 4;  ///< image, depth, height and width

/// A box of output pixels whose windows all keep the same taps: one run of each axis.
struct Region {
  SmallVector<const Run*, kMaxPixelAxes> runs;
  Dim first = 0;  ///< how many pixels the regions before it have
  Dim pixels = 1, taps = 1;
  Dim line = 1;  ///< its pixels along the innermost axis on which it has several
};

class Pixels {
 public:
  /// The pixels of all images, or of the first alone.
  Pixels(const Operation&, bool all_images);

  Dim count() const { return count_; }
  /// The share of (pixel, tap) pairs that meet the source.
  double density() const { return density_; }
  /// Whether the convolution is a plain matrix product, with `inner` its only axis.
  bool is_matrix() const { return is_matrix_; }
  /// The steps along the innermost axis.
  const PixelSteps& inner() const { return inner_; }
  /// Whether pixel `i` of the destination is at `i * inner().dst`.
  bool is_linear_in_dst() const { return is_linear_in_dst_; }

  // As rows, pixels are numbered region by region, and read in place.

  void for_each_region(const auto& visit) const {
    Region region;
    visit_regions(region, visit);
  }
  /// The row that `share` of all the work comes before, if each tap is `depth` terms. Or the
  /// start of a band, if that is within `slack` of it.
  Dim row_at(double share, Dim depth, Dim slack) const;
  /// Lists the region's taps that are among `wanted`, with B's `tap_step` apart from the first.
  Dim list_taps(const Region&, Range wanted, Dim tap_step, TileTap* taps) const;
  /// Describes some of a region's pixels as lines: where each starts, and its count. Returns how
  /// many there are, and sets `step` to the steps along them.
  Dim list_lines(const Region&, Range pixels, PixelSteps* lines, PixelSteps& step) const;

  // For one tap at a time, pixels are numbered in row-major order: as rows, or packed as columns.

  bool can_list_met() const { return is_linear_in_dst_ && !has_phases_; }
  /// Lists the lines of `pixels` along which `tap` meets the source, and returns how many there
  /// are. Their steps are those of `inner`.
  Dim list_met(Range pixels, Dim tap, PixelSteps* lines) const;

  /// Copies what one tap of `pixels` meets in `depth` channels to `panel`, which is (k, pixel).
  /// A deconvolution must have unit strides.
  void pack(const Real* src, Dim channel_stride, Dim depth, Range pixels, Dim tap,
            Grid<Real> panel) const;

  /// How many taps in a row meet one contiguous run of the source, `channels` values each.
  Dim taps_in_run(Dim channels, Dim channel_stride) const {
    const Axis& inner = axes_.back();
    return channel_stride == 1 && inner.dilation * inner.src_stride == channels ? inner.kernel : 1;
  }
  /// Copies `part` of each pixel's run that starts at `tap` to `panel`, which is (pixel, value).
  void pack_runs(const Real* src, Dim channels, Range part, Range pixels, Dim tap,
                 Grid<Real> panel) const;

 private:
  struct Axis : SlidingAxis {
    Dim src_stride, dst_stride;
    Dim index_stride = 1, tap_stride = 1;

    bool is_pointwise() const {
      return kernel == 1 && stride == 1 && padding == 0 && outputs == sources;
    }
  };

  void add_axis(Axis);
  void cut_into_bands();
  /// Calls `visit(first, line, offset)` for each piece of `pixels` along the innermost axis: its
  /// place among them, its outputs, and where `tap` meets that row of the source, if it does.
  void for_each_line(Range pixels, Dim tap, const auto& visit) const;
  /// Along an axis, output `o` meets source `o * stride + shift` with `tap`.
  Dim shift(const Axis&, Dim tap) const;
  /// The innermost axis's outputs for which `tap` meets the source.
  Range outputs_inside(Dim tap) const;

  void visit_regions(Region& region, const auto& visit) const {
    if (region.runs.size() == std::ssize(axes_)) {
      visit(region);
      region.first += region.pixels;
      return;
    }
    const Dim pixels = region.pixels, taps = region.taps, line = region.line;
    for (const Run& run : axes_[region.runs.size()].runs) {
      region.runs.push_back(&run);
      region.pixels = pixels * run.outputs;
      region.taps = taps * run.taps;
      region.line = run.outputs > 1 ? run.outputs : line;
      visit_regions(region, visit);
      region.runs.pop_back();
    }
  }

  std::vector<Axis> axes_;  ///< outermost first, merged where they can be; at least one
  PixelSteps inner_;
  Dim count_ = 1;
  Dim bands_ = 1;  ///< of the outermost axis
  double density_ = 1, live_taps_ = 1;
  bool is_transposed_, is_matrix_, is_linear_in_dst_ = true, has_phases_ = false;
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
