#include "cpu/tile/winograd_pieces.hpp"

#include <bit>
#include <numeric>

#include "core/winograd_code.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

using Cuts = SmallVector<KernelPieces::Cut, KernelPieces::kMost + 1>;

/// The taps that are a stride apart, in even runs of at most three. A run of two has no use for the
/// last point, and a run of one, which goes in the middle, has none for the first either.
Cuts cuts_of(const KernelPieces::Axis& axis) {
  if (axis.m == 1) return {{0, {0, 1}}};
  Cuts cuts;
  for (Dim phase = 0; phase < axis.stride; ++phase) {
    const Dim taps = ceil_div(axis.taps - phase, axis.stride), runs = ceil_div(taps, 3);
    for (Dim i = 0; i < runs && cuts.size() <= KernelPieces::kMost; ++i) {
      const Range run = Range{0, taps}.piece(i, runs);
      const Dim place = run.size() == 1;
      cuts.push_back({phase + (run.begin - place) * axis.stride, Range{0, run.size()} + place});
    }
  }
  return cuts;
}

/// The window that opaque weights were transformed for.
Window window_of(const Layout& weights) {
  Window window{.axes = static_cast<int>(weights.ndims - weights.block_axes[0] - 2)};
  std::ranges::copy(weights.shape().last(window.axes), window.kernel.begin());
  window.strides.fill(WinogradCode::of(weights.winograd_tile).stride);
  return window;
}

}  // namespace

KernelPieces::KernelPieces(const Operation& op, Dim m) : KernelPieces(op.window, m) {}

KernelPieces::KernelPieces(const Layout& weights)
    : KernelPieces(window_of(weights), WinogradCode::of(weights.winograd_tile).tile) {}

KernelPieces::KernelPieces(const Window& window, Dim m) {
  int role = kCols;
  for (const bool slides : {true, false}) {
    Dim tap_step = 1;
    for (int index = window.axes - 1; index >= 0; tap_step *= window.kernel[index--]) {
      if ((window.kernel[index] > 1) != slides) continue;
      Axis& axis = axes[role] = {index, window.kernel[index], tap_step};
      if (role-- == kPlanes || !slides) continue;
      axis.m = m;
      axis.stride =
          window.strides[index] / std::gcd(window.strides[index], window.dilations[index] + 1);
    }
  }
  const Axis &down = axes[kRows], &across = axes[kCols];
  points = down.points() * across.points();
  if (std::max(down.stride, across.stride) > 2) return;
  const Cuts rows = cuts_of(down), cols = cuts_of(across);
  if (axes[kPlanes].taps * rows.size() * cols.size() > kMost) return;
  for (Dim plane = 0; plane < axes[kPlanes].taps; ++plane) {
    for (const Cut& row : rows) {
      for (const Cut& col : cols) {
        const uint64_t line = (1U << (col.places.end + across.m - 1)) - (1U << col.places.begin);
        uint64_t met = 0;
        for (Dim y = row.places.begin; y < row.places.end + down.m - 1; ++y)
          met |= line << y * across.points();
        list.push_back({plane, row, col, met});
        products += std::popcount(met);
      }
    }
  }
}

int KernelPieces::code() const {
  const Dim stride = axes[kCols].stride;
  if (list.empty() || (!is_line() && axes[kRows].stride != stride)) return 0;
  return WinogradCode{int(axes[kCols].m), int(stride), int(count())}.code();
}

const WinogradForm& KernelPieces::form() const {
  const WinogradKernels& forms = kernels().winograd;
  return is_line() ? forms.line : axes[kCols].m == 2 ? forms.f2 : forms.f4;
}

const char* KernelPieces::name() const {
  return is_line() ? "winograd_1x4" : axes[kCols].m == 2 ? "winograd_2x2" : "winograd_4x4";
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
