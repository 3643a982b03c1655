// The window family: kernels that slide over pixels, and mix few channels or none.
//
// The lanes of a vector lie along a *line* of memory: a pixel's channels, a row of one channel, or
// a row of whole pixels. A tile holds that vector for consecutive outputs of another axis, the
// *sliding* one, along which each loaded vector serves several taps.
#pragma once

#include <array>
#include <span>
#include <type_traits>

#include "cpu/kernels/grid.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// What becomes of the values in a window.
enum class Reduction {
  kWeightedSum,
  kAverage,
  kMaximum,
  kLocatedMaximum,
  kWeightsGradient,  ///< each, times the output's gradient, is added to its tap's vector of totals
  kRoutedSum,        ///< of those sources whose winner is their own tap; only for streams
};

/// An integer as wide as a lane.
using Lane = std::conditional_t<sizeof(Real) == 4, int32_t, int64_t>;

/// How the lanes of an output vector find their sources on a line.
enum class Fetch {
  kInOrder,   ///< lane `l` takes value `l`
  kPermuted,  ///< it takes value `pattern[l]` of one vector
  kPaired,    ///< it takes value `pattern[l]` of two vectors
};

/// Taps along the sliding axis that share sources: output `p` takes tap `k` from source `p + k`.
struct Segment {
  Dim source, weight;  ///< offsets of source 0, which may be padding, and of tap 0
  Range inside;        ///< the sources that are not padding
  int taps;
};

/// A tap on all the axes but the sliding one.
struct Tap {
  Dim source, weight;
  int32_t shift = 0;    ///< the part of `source` that moves along the line
  int32_t pattern = 0;  ///< an offset into the line's patterns
};

/// What lies off the line is padding, and is never read.
struct Line {
  /// No fetch may start further than this from the start of the line.
  static constexpr Dim kMaxPosition = 1 << 29;

  Dim sources, outputs;  ///< its length in each tensor
  const Lane* patterns = nullptr;
  int reach = 0;  ///< the values of a fetch from this one on count as padding too
};

/// Offsets into the tensors of a sweep, or the steps between them.
struct Offsets {
  Dim source = 0, out = 0, weight = 0, bias = 0;

  constexpr Offsets operator+(const Offsets& other) const {
    return {source + other.source, out + other.out, weight + other.weight, bias + other.bias};
  }
  constexpr Offsets operator*(Dim count) const {
    return {source * count, out * count, weight * count, bias * count};
  }
};

struct Loop {
  Range range{0, 1};
  Offsets step;

  constexpr Offsets start() const { return step * range.begin; }
};

/// The pooling windows along a row.
struct Windows {
  /// A lane can divide numbers that are less than this, as the stride and the span must be.
  static constexpr Dim kMaxReach = 1 << 20;

  Dim count, stride, dilation, span, padding;
  Dim overlap;     ///< the most that hold one pixel, were there no end to them
  Dim per_vector;  ///< the most that start in a vector, after its first lane
};

/// A box of outputs, each of which is the reduction of every tap with every segment.
struct Sweep {
  const Real* source;
  Real* out;  ///< only read, for a gradient
  /// A vector for each tap, or one value for all lanes if `broadcasts`; the bias is alike. The
  /// weight of a located maximum's tap is its index.
  const Real* weights;
  bool broadcasts;
  Real* totals;       ///< of a gradient, in place of `weights`
  Real* bias_totals;  ///< if not null, a gradient in squares adds up `out` there
  Finish finish;      ///< for a weighted sum

  /// The divisor of an average. If it is 0, each output counts its taps that are not padding.
  /// A maximum of no taps is then the lowest finite value, as in oneDNN.
  Real divisor;
  /// Gets the first tap that holds each located maximum, at the same offsets as `out`. A routed
  /// sum reads them, at those of `source`.
  void* winners;
  bool winners_are_bytes;  ///< or else s32

  Line line;
  Windows windows;  ///< only for `route_rows`
  std::span<const Tap> taps;
  std::span<const Segment> segments;
  /// Offsets, from each output's own, of sources that a later tile will need.
  std::span<const Dim> ahead;
  Dim out_ahead;  ///< the same in the output, or 0

  /// Each loop adds its steps times its index to `origin`, except that the weight
  /// step of `slide` is that between the taps of a segment.
  Offsets origin;
  Loop groups, planes, rows, slide, vectors;
};

struct SweepKernel {
  void (*run)(const Sweep&);
  int outputs, vectors;  ///< of a tile
  int max_taps;          ///< of a segment
};

struct SweepKernels {
  SweepKernel partial;  ///< may be missing for `kPermuted`
  /// These may be missing. Their vectors must be full and on the line, and their weights are not
  /// broadcast. A wide tile takes several vectors that are consecutive in source and output.
  SweepKernel whole, wide;
  /// Takes the channels of a pixel in order, and has no segments: `taps` are those of every axis,
  /// and none is padding. Its `groups` are images, and the weight of a pooling's tap is its number.
  SweepKernel stream;
  static constexpr int kStreamedPixels = 4;  ///< of a tile
  static constexpr int kSquareRows = 4;
};

/// One window of each of `channels`. Either the channels or the window's columns have stride 1.
struct Fold {
  Grid<const Real> window;
  Dim rows, cols;
  Dim channels, channel_stride;
  Real* out;  ///< each channel's sum or maximum
  /// For a located maximum, the first `row * cols + col` that holds it; otherwise null.
  int32_t* winners;
  Real scale = 1;  ///< of a sum
};

/// The backward pass of a maximum over wide windows, for one image: each gradient is added to `out`
/// at its winner's pixel, if there is one. Gradients and winners have the same offsets, and
/// contiguous channels. A vector's offsets into `out` must fit a lane.
struct Scatter {
  struct Axis {
    Dim windows, pixels;
    Dim kernel, stride, dilation, padding;
    Offsets step;  ///< from one window to the next, and one pixel to the next
  };

  const Real* gradients;
  void* winners;
  bool winners_are_bytes;  ///< or else s32
  Real* out;
  Dim channels, out_channel;
  std::array<Axis, 3> axes;
};

struct WindowKernels {
  /// By reduction and fetch.
  std::array<const std::array<SweepKernels, 3>*, 5> sweeps;
  /// The kernel, if there is one, for a depthwise window that is a square. It slides along both
  /// `rows` and `slide`, each of which has one segment, of which it heeds only `inside`. Its `taps`
  /// are planes, its `groups` images, and its vectors channels in order. The caller undoes a
  /// transposition that has no stride. With one, output `o` takes tap `k` from source
  /// `(o - k) / stride + (kernel - 1) / stride`.
  const SweepKernel* (*squares)(Reduction, Dim kernel, Dim stride, bool transposed);
  /// For windows that are wide and few.
  void (*sum)(const Fold&);
  void (*maximum)(const Fold&);
  /// Streams of routed sums, for the backward pass of a maximum. The second has the columns of
  /// `slide` on its lanes, and finds their taps among the `windows`; its `groups` are channels.
  void (*route_channels)(const Sweep&);
  void (*route_rows)(const Sweep&);
  void (*scatter)(const Scatter&);
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
