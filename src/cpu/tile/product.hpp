// Dense convolutions and matmuls are one problem: batches of C = sum over taps of A[tap] x B[tap].
#pragma once

#include <memory>

#include "core/plan.hpp"
#include "cpu/tile/panels.hpp"
#include "cpu/tile/pixels.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// An axis of independent products, and how far one step along it moves: in A, B and C, in the
/// epilogue's row and column numbers, and in the bias.
struct Batch {
  Dim count;
  Dim a = 0, b = 0, c = 0, row = 0, col = 0, bias = 0;
};

/// Channels that lie side by side only within blocks, which are `stride` apart. `size` is 0 if not.
struct ChannelBlocks {
  Dim size = 0, stride = 0;

  /// How much further a channel lies than it would without blocks.
  Dim shift(Dim channel) const { return size ? channel / size * (stride - size) : 0; }
};

class Joiner;
struct Words;

/// A is broadcast from where it lies. B is on the lanes, and packed if it must be.
struct Product {
  SmallVector<Batch> batches;  ///< innermost first
  Dim rows, cols, depth, taps = 1;
  Factor a, b;
  Dim c_row_stride, c_col_stride;
  /// Set if each panel of B is a group of channels, with an A of its own this far from the last.
  Dim a_panel_stride = 0;

  /// Set for the side, if any, whose indices are a convolution's pixels. It replaces the strides
  /// of that side, but for `depth_stride`; `c_col_stride` is 0 if pixels are not evenly spaced.
  std::shared_ptr<const Pixels> row_pixels, col_pixels;

  /// With `row_pixels`: the blocks of A's depth, and of C's columns.
  ChannelBlocks a_blocks, c_blocks;

  /// Set if the terms of each sum are the pixels, and B's columns are (tap of theirs, channel).
  std::shared_ptr<const Pixels> depth_pixels;
  Dim channels = 0;

  /// The destination's axes behind the epilogue's rows and columns, and the one a bias may run
  /// along.
  SmallVector<int> row_axes, col_axes;
  int channel_axis;
  bool bias_by_row = false;

  /// Set if A and B are words, and the depth counts those.
  const TileKernels* kernels = nullptr;
  /// Set if such a product converts its factors or its sums. Columns are then never pixels.
  std::shared_ptr<const Words> words;

  const TileKernels& tile() const;
  /// Null unless B becomes words as it is packed.
  const Joiner* joiner() const;

  /// Adds an outer batch axis.
  void add_batch(const Batch&);
  Dim batch_count() const;
  /// C' = B' x A'. B must not be in panels.
  Product transposed() const;
  /// Makes panels of groups that lie side by side, if it can, so that each strip of pixels is read
  /// in whole rows of channels.
  void join_groups();
};

/// With the weights as B, for layouts that the tile can read.
Product matmul_product(const Operation&);
/// Pixels are the rows: those of all images, or of one image in each batch.
Product convolution_product(const Operation&, bool all_images = true);

/// The fastest plan for any of these descriptions of `op`.
std::unique_ptr<Plan> plan_product(const Operation& op, std::span<const Product> candidates);

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
