// The meaning of `Layout::winograd_tile`, which is stored data.
#pragma once

namespace tilednn {

/// Opaque weights hold F(`tile`, 3) of each of the `pieces` that their kernels are cut into for
/// `stride`, along their last two axes of more than one tap, or along the only one. It is in f64 if
/// they are, and else in f32.
struct WinogradCode {
  int tile, stride, pieces;

  static WinogradCode of(int code) { return {code % 16, code / 16 % 2 + 1, code / 32 + 1}; }
  int code() const { return tile + 16 * (stride - 1) + 32 * (pieces - 1); }
};

}  // namespace tilednn
