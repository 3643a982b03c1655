// The loops that take a tile over a sweep.
#pragma once

#include <hwy/cache_control.h>

#include "cpu/kernels/lines.hpp"

/// Visits vector `v` of output `p` of a tile: of `count` outputs, or of those that it really has.
#define TILEDNN_FOR_TILE(count) \
  TILEDNN_UNROLL for (int p = 0; p < (count); ++p) TILEDNN_UNROLL for (int v = 0; v < kVectors; ++v)
#define TILEDNN_FOR_OUTPUTS                                                  \
  TILEDNN_UNROLL for (int p = 0; p < kOutputs; ++p) if (p == outputs) break; \
  else TILEDNN_UNROLL for (int v = 0; v < kVectors; ++v)

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

/// Doubles make do with small tiles, as do SSE2's partial vectors, which wait for their loads
/// whatever the tile. Large ones would take a tenth of the library.
template <bool kWhole>
constexpr bool kHasLargeTiles = sizeof(Real) == sizeof(float) && (kWhole || HWY_TARGET != HWY_SSE2);
template <bool kWhole>
constexpr int kTileVectors = kRegisters / (kHasLargeTiles<kWhole> ? 2 : 4);

/// Zeroes an array of vectors, which `= {}` does not do on NEON.
HWY_INLINE void clear(Vector& vector) { vector = hn::Zero(d); }
template <class T, size_t kCount>
HWY_INLINE void clear(T (&items)[kCount]) {
  TILEDNN_UNROLL for (size_t i = 0; i < kCount; ++i) clear(items[i]);
}

/// The addresses of a tile's vectors, asked for in order. It hides its steps from the compiler,
/// which would work out each multiple ahead of time, and then have no registers to keep them in.
template <class T>
class Stepper {
 public:
  HWY_INLINE Stepper(T* first, Dim step) : at_(first), step_(step) {}
  HWY_INLINE T* operator()(int output, int vector) {
    if (output > 0 && vector == 0) {
      at_ += step_;
      asm("" : "+r"(at_));
    }
    return at_ + vector * kLanes;
  }

 private:
  T* at_;
  Dim step_;
};

/// Where a tile stands.
struct Spot {
  const Sweep& sweep;
  const Ends& ends;
  Offsets at;
  int32_t position;  ///< on the line
  Dim first;         ///< along the sliding axis
  int outputs, lanes;

  /// A bit for each of a segment's sources that the tile needs, and that is not padding.
  HWY_INLINE uint32_t sources_present(const Segment& segment) const {
    const Range needed = (segment.inside - first) & Range{0, outputs + segment.taps - 1};
    return needed.empty() ? 0 : (1u << needed.end) - (1u << needed.begin);
  }
};

/// Hardware prefetchers do not follow a tile's strides.
template <int kOutputs, int kVectors>
HWY_INLINE void prefetch(const Spot& spot) {
  const Sweep& sweep = spot.sweep;
  if (sweep.ahead.empty()) return;
  for (size_t i = 0; i < sweep.ahead.size() + (sweep.out_ahead != 0); ++i) {
    const bool of_source = i < sweep.ahead.size();
    Stepper<const Real> next(of_source ? sweep.source + (spot.at.source + sweep.ahead[i])
                                       : sweep.out + (spot.at.out + sweep.out_ahead),
                             of_source ? sweep.slide.step.source : sweep.slide.step.out);
    TILEDNN_FOR_TILE(kOutputs / 2) hwy::Prefetch(next(p, v));
    if (spot.outputs <= kOutputs / 2) continue;
    TILEDNN_FOR_TILE(kOutputs / 2) hwy::Prefetch(next(p + 1, v));
  }
}

/// How many of vector `v`'s lanes are outputs.
HWY_INLINE int lanes_of(const Sweep& sweep, Dim v) {
  return std::min(sweep.vectors.step.out, sweep.line.outputs - v * sweep.vectors.step.out);
}

/// Rows are inside the sliding axis, so that those which windows share are still in L1.
template <class Tile>
HWY_INLINE void sweep_plane(const Sweep& sweep, const Ends& ends, Offsets origin) {
  const Loop &rows = sweep.rows, &slide = sweep.slide, &vectors = sweep.vectors;
  for (Dim first = slide.range.begin; first < slide.range.end; first += Tile::kOutputs) {
    const int outputs = std::min<Dim>(Tile::kOutputs, slide.range.end - first);
    Offsets row_at = origin + Offsets{slide.step.source, slide.step.out} * first;
    for (Dim row = rows.range.size(); row > 0; --row, row_at = row_at + rows.step) {
      Offsets at = row_at;
      for (Dim v = vectors.range.begin; v < vectors.range.end; v += Tile::kVectors) {
        const int32_t position = v * vectors.step.source;

        const Tile tile{{sweep, ends, at, position, first, outputs, lanes_of(sweep, v)}};
        prefetch<Tile::kOutputs, Tile::kVectors>(tile);
        tile.run();
        at = at + vectors.step * Tile::kVectors;
      }
    }
  }
}

/// Calls `body(ends, origin)` for each group and plane.
HWY_INLINE void for_each_plane(const Sweep& sweep, const auto& body) {
  const Ends ends(sweep.line);
  const Loop &groups = sweep.groups, &planes = sweep.planes;
  Offsets origin =
      sweep.origin + groups.start() + planes.start() + sweep.rows.start() + sweep.vectors.start();
  for (Dim group = groups.range.size(); group > 0; --group, origin = origin + groups.step) {
    Offsets at = origin;
    for (Dim plane = planes.range.size(); plane > 0; --plane, at = at + planes.step) body(ends, at);
  }
}

/// Of a stream.
HWY_INLINE Real scale_of_average(const Sweep& sweep) {
  return 1 / (sweep.divisor != 0 ? sweep.divisor : std::max<Real>(sweep.taps.size(), 1));
}

HWY_INLINE void for_each_row(const Sweep& sweep, Offsets origin, const auto& body) {
  const Loop &planes = sweep.planes, &rows = sweep.rows;
  for (Dim plane = planes.range.begin; plane < planes.range.end; ++plane) {
    Offsets at = origin + planes.step * plane + rows.start();
    for (Dim row = rows.range.size(); row > 0; --row, at = at + rows.step) body(at);
  }
}

template <class Tile>
HWY_FLATTEN void run_sweep(const Sweep& sweep) {
  for_each_plane(
      sweep, [&](const Ends& ends, Offsets at) HWY_ATTR { sweep_plane<Tile>(sweep, ends, at); });
}

template <class Tile>
constexpr SweepKernel kSweepKernel{run_sweep<Tile>, Tile::kOutputs, Tile::kVectors, Tile::kMaxTaps};

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
