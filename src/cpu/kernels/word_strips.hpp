// Depthwise and small-group convolution of channels-last data in a narrow type. Two vectors of
// channels roll along a row with their weights in registers. A word holds neighbouring inputs of a
// group, or else one input of several rows.
#pragma once

#include <array>
#include <span>

#include "cpu/kernels/grid.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

constexpr int kRolledVectors = 2;
/// Where a word holds neighbouring inputs, so many outputs stay in registers through all the units.
constexpr int kBlockOutputs = 7;

struct Ending;

/// For each of the `rows`, each of the `units` and each of the kernel's taps `k`, output `p` adds a
/// weight times the word at position `p * stride + k`. Weights and sums come `kRolledVectors` at a
/// time.
struct Roll {
  /// Rows that share words, lowest first; null for one that is padding.
  struct Rows {
    std::array<const std::byte*, 4> sources;
    Dim weights;
  };

  std::span<const Rows> rows;
  /// A pixel is read for `kRolledVectors` whole vectors of elements. All these are in bytes.
  Dim first, step;  ///< from a row's source to position 0, and between positions
  Range inside;     ///< the positions that are not `padding`
  const std::byte* padding;
  uint16_t flip;  ///< bits that are inverted in each half of a word

  const int32_t* patterns;  ///< for each unit, which of the pixel's words each lane takes
  Dim units;
  bool fills_vectors;  ///< whether each vector is one group, with as many inputs as outputs
  const Real* weights;
  Dim unit_weights;

  const Real* starts;  ///< of every output's sum; null to add to `sums`
  Real* sums;          ///< with room for `kBlockOutputs` more
  Dim outputs;

  /// If set, it `is_usual`, and takes the finished sums as its `cols`, with a row for each output.
  const Ending* ending;
  Range cols;
};

/// One or two rows of a depthwise 3x3 convolution of bf16 with unit strides. They go a few columns
/// at a time through all their channels, so that short rows cost no more than long ones.
struct Band {
  static constexpr int kRows = 2, kTaps = 3;
  /// For each `kRolledVectors` of channels, the taps and then the bias: even channels, and odd
  /// ones.
  static constexpr int kVectors = (kTaps * kTaps + 1) * kRolledVectors;

  const uint16_t* source;  ///< the first window's first, which may be padding
  uint16_t* out;
  Dim source_row, source_col, out_row, out_col;  ///< strides
  Range source_rows, source_cols;                ///< that are not padding
  Dim rows, cols, channels;
  const Real* weights;
  Real low, high;
};

struct BandKernels {
  /// Makes a band's weights from a vector for each tap of the first channels, then of the others.
  void (*deal)(const Real* taps, const Real* bias, Real* to);
  void (*convolve)(const Band&);
};

/// With bytes, the source is u8 once it is flipped, and sums are s32.
struct StripKernels {
  using ByTaps = std::span<void (*const)(const Roll&)>;  ///< less one

  int per_word;
  bool ends;                      ///< whether `of_rows` take an ending
  std::array<ByTaps, 2> of_rows;  ///< by stride, less one; they read no patterns
  ByTaps of_permuted_rows, of_inputs;
  /// Makes `kRolledVectors` of words for each `per_word` of `picks`, lowest first. A pick is the
  /// offset of the first vector of `values`, with the others `step` apart, or negative for zeros.
  /// Returns whether they are all finite.
  bool (*join)(const Real* values, Dim step, std::span<const int32_t> picks, Real* to);
  const BandKernels* bands;  ///< null but for pairs
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
