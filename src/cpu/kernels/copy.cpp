// Moves a block from any strides to any others.
#include <utility>

#include "cpu/kernels/reductions.hpp"
#include "cpu/kernels/sweep.hpp"
#include "cpu/kernels/transpose.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {
namespace {

/// Tiles that cover `height` rows of `width` values. Along an axis that is not whole, there is one.
template <int kHeight, int kWidth, bool kWholeHeight, bool kWholeWidth>
HWY_NOINLINE void transpose_tiles(const Real* from, Dim from_stride, Real* to, Dim to_stride,
                                  Dim height, Dim width) {
  if (!kWholeHeight) HWY_ASSUME(height > (kHeight > kQuad ? kHeight / 2 : 0) && height <= kHeight);
  if (!kWholeWidth) HWY_ASSUME(width > (kWidth > kQuad ? kWidth / 2 : 0) && width <= kWidth);
  for (Dim col = 0; col < width; col += kWidth)
    for (Dim row = 0; row < height; row += kHeight)
      transpose_tile<kHeight, kWidth>(
          from + row * from_stride + col, from_stride, to + col * to_stride + row, to_stride,
          kWholeHeight ? kHeight : height, kWholeWidth ? kWidth : width);
}

/// The same, with the smallest tile that holds what is not whole.
template <bool kWholeHeight, bool kWholeWidth, int kHeight = kLanes, int kWidth = kLanes>
HWY_INLINE void transpose_part(const Real* from, Dim from_stride, Real* to, Dim to_stride,
                               Dim height, Dim width) {
  auto* tiles = transpose_tiles<kHeight, kWidth, kWholeHeight, kWholeWidth>;
  if constexpr (!kWholeHeight && kHeight > kQuad) {
    if (height <= kHeight / 2)
      return transpose_part<false, kWholeWidth, kHeight / 2, kWidth>(from, from_stride, to,
                                                                     to_stride, height, width);
  }
  if constexpr (!kWholeWidth && kWidth > kQuad) {
    if (width <= kWidth / 2)
      return transpose_part<kWholeHeight, false, kHeight, kWidth / 2>(from, from_stride, to,
                                                                      to_stride, height, width);
  }
  tiles(from, from_stride, to, to_stride, height, width);
}

/// Three rows into dense triples, such as the colours of pixels; `width` is whole vectors.
void join_three(const Real* from, Dim from_stride, Real* to, Dim width) {
  for (Dim i = 0; i < width; i += kLanes)
    hn::StoreInterleaved3(hn::LoadU(d, from + i), hn::LoadU(d, from + from_stride + i),
                          hn::LoadU(d, from + 2 * from_stride + i), d, to + 3 * i);
}

void split_three(const Real* from, Real* to, Dim to_stride, Dim height) {
  for (Dim i = 0; i < height; i += kLanes) {
    Vector parts[3];
    hn::LoadInterleaved3(d, from + 3 * i, parts[0], parts[1], parts[2]);
    TILEDNN_UNROLL
    for (int part = 0; part < 3; ++part) hn::StoreU(parts[part], d, to + part * to_stride + i);
  }
}

HWY_NOINLINE void transpose(const Real* from, Dim from_stride, Real* to, Dim to_stride, Dim height,
                            Dim width) {
  const Dim rows = height & -kLanes, cols = width & -kLanes;
  const Dim more_rows = height - rows, more_cols = width - cols;
  const Real* from_below = from + rows * from_stride;
  Real* to_below = to + cols * to_stride;

  if (rows && cols) transpose_part<true, true>(from, from_stride, to, to_stride, rows, cols);
  if (height == 3 && to_stride == 3) {
    join_three(from, from_stride, to, cols);
  } else if (more_rows && cols) {
    transpose_part<false, true>(from_below, from_stride, to + rows, to_stride, more_rows, cols);
  }
  if (width == 3 && from_stride == 3) {
    split_three(from, to, to_stride, rows);
  } else if (rows && more_cols) {
    transpose_part<true, false>(from + cols, from_stride, to_below, to_stride, rows, more_cols);
  }
  if (more_rows && more_cols) {
    transpose_part<false, false>(from_below + cols, from_stride, to_below + rows, to_stride,
                                 more_rows, more_cols);
  }
}

/// Every `kStride`th of the `available > 0` values at `from`.
template <int kStride>
HWY_INLINE Vector pick(const Real* from, Dim available) {
  if constexpr (kStride == 1) {
    return load(from, available);
  } else {
    constexpr Dim kHalf = kStride / 2 * kLanes;
    const Vector low = pick<kStride / 2>(from, available);
    if (available <= kHalf) return hn::ConcatEven(d, low, low);
    return hn::ConcatEven(d, pick<kStride / 2>(from + kHalf, available - kHalf), low);
  }
}

template <int kStride>
HWY_NOINLINE void copy_every(const Real* from, Dim from_stride, Real* to, Dim to_stride, Dim rows,
                             Dim cols) {
  // Only a row's last vector could reach past the row's last element.
  const Dim last = (cols - 1) & -kLanes, rest = cols - last;
  for (Dim row = 0; row < rows; ++row, from += from_stride, to += to_stride) {
    for (Dim col = 0; col < last; col += kLanes)
      hn::StoreU(pick<kStride>(from + col * kStride, kStride * kLanes), d, to + col);
    store(pick<kStride>(from + last * kStride, (rest - 1) * kStride + 1), to + last, rest);
  }
}

/// Rows that fit a part of a vector, which crosses fewer cache lines than a masked whole one.
template <int kWidth>
HWY_NOINLINE void copy_narrow_rows(const Real* from, Dim from_stride, Real* to, Dim to_stride,
                                   Dim rows, Dim cols) {
  const hn::CappedTag<Real, kWidth> part;
  if (cols == kWidth) {
    HWY_UNROLL(2)
    for (Dim row = 0; row < rows; ++row, from += from_stride, to += to_stride)
      hn::StoreU(hn::LoadU(part, from), part, to);
    return;
  }
  for (Dim row = 0; row < rows; ++row, from += from_stride, to += to_stride)
    hn::StoreN(hn::LoadN(part, from, cols), part, to, cols);
}

/// Rows of more than `kVectors - 1` vectors, and at most `kVectors`.
template <int kVectors>
HWY_NOINLINE void copy_short_rows(const Real* from, Dim from_stride, Real* to, Dim to_stride,
                                  Dim rows, Dim cols) {
  constexpr Dim kLast = (kVectors - 1) * kLanes;
  for (Dim row = 0; row < rows; ++row, from += from_stride, to += to_stride) {
    TILEDNN_UNROLL
    for (Dim col = 0; col < kLast; col += kLanes) hn::StoreU(hn::LoadU(d, from + col), d, to + col);
    // Without cheap masks, it is faster to move some values twice.
    const Dim last = HWY_MEM_OPS_MIGHT_FAULT && kVectors > 1 ? cols - kLanes : kLast;
    store(load(from + last, cols - last), to + last, cols - last);
  }
}

HWY_NOINLINE void copy_long_rows(const Real* from, Dim from_stride, Real* to, Dim to_stride,
                                 Dim rows, Dim cols) {
  sweep<4>({to, to_stride}, rows, cols, [=](Dim row, Dim col, Dim count) HWY_ATTR {
    return load(from + row * from_stride + col, count);
  });
}

HWY_NOINLINE void fill_rows(const Real* from, Dim from_stride, Real* to, Dim to_stride, Dim rows,
                            Dim cols) {
  sweep<4>({to, to_stride}, rows, cols,
           [=](Dim row, Dim, Dim) HWY_ATTR { return hn::Set(d, from[row * from_stride]); });
}

HWY_NOINLINE void fill_narrow_rows(const Real* from, Dim from_stride, Real* to, Dim to_stride,
                                   Dim rows, Dim cols) {
  HWY_UNROLL(2)
  for (Dim row = 0; row < rows; ++row, from += from_stride, to += to_stride)
    hn::StoreN(hn::Set(d, *from), d, to, cols);
}

/// Reads `cols` values, in whole vectors, that are `stride` apart. It touches `cols * stride`.
void draw_together(const Real* from, Dim stride, Real* to, Dim cols) {
  const Indices sources = hn::Iota(di, 0) * hn::Set(di, stride);
  const auto order = hn::IndicesFromVec(d, sources & hn::Set(di, kLanes - 1));
  for (Dim col = 0; col < cols; col += kLanes, from += stride * kLanes) {
    Vector values = hn::Zero(d);
    for (Dim first = 0; first < stride * kLanes; first += kLanes) {
      values = hn::IfThenElse(hn::RebindMask(d, sources >= hn::Set(di, first)),
                              hn::TableLookupLanes(hn::LoadU(d, from + first), order), values);
    }
    hn::StoreU(values, d, to + col);
  }
}

/// Elsewhere a blended store may write back the lanes that it skips, which can be another thread's.
constexpr bool kHasMaskedStores = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2;

/// The reverse, for `stride < kLanes`. It writes nothing between the values.
void spread_apart(const Real* from, Real* to, Dim stride, Dim cols) {
  hn::TFromV<Indices> lanes[kLanes * kLanes];
  std::fill_n(lanes, stride * kLanes, -1);
  for (int lane = 0; lane < kLanes; ++lane) lanes[lane * stride] = lane;
  for (Dim col = 0; col < cols; col += kLanes, to += stride * kLanes) {
    const Vector values = hn::LoadU(d, from + col);
    for (Dim first = 0; first < stride * kLanes; first += kLanes) {
      const Indices taken = hn::LoadU(di, lanes + first);
      const auto order = hn::IndicesFromVec(d, taken & hn::Set(di, kLanes - 1));
      hn::BlendedStore(hn::TableLookupLanes(values, order),
                       hn::RebindMask(d, taken >= hn::Zero(di)), d, to + first);
    }
  }
}

/// For any other strides. Values that share vectors are permuted, and the rest gathered or
/// scattered.
HWY_NOINLINE void copy_scattered(Grid<const Real> from, Grid<Real> to, Dim rows, Dim cols) {
  const Dim stride = std::max(from.col_stride, to.col_stride);
  // A lane's offset has to fit its index.
  const bool is_near = stride <= INT32_MAX / kLanes;
  const Dim step = is_near ? kLanes : 1;
  const Indices sources = hn::Iota(di, 0) * hn::Set(di, is_near ? from.col_stride : 0);
  const Indices targets = hn::Iota(di, 0) * hn::Set(di, is_near ? to.col_stride : 0);
  // A row's last vector could reach past the row's last element.
  const bool permutes = std::min(from.col_stride, to.col_stride) == 1 && stride < kLanes &&
                        (to.col_stride == 1 || kHasMaskedStores);
  const Dim permuted = permutes && cols > 0 ? (cols - 1) & -kLanes : 0;
  for (Dim row = 0; row < rows; ++row) {
    if (permuted > 0 && to.col_stride == 1) {
      draw_together(&from(row, 0), stride, &to(row, 0), permuted);
    } else if (permuted > 0) {
      spread_apart(&from(row, 0), &to(row, 0), stride, permuted);
    }
    for (Dim col = permuted; col < cols; col += step) {
      const Dim count = std::min(step, cols - col);
      const Real* source = &from(row, col);
      const Vector values = from.col_stride == 1 ? load(source, count)
                            : count == kLanes    ? hn::GatherIndex(d, source, sources)
                                                 : hn::GatherIndexN(d, source, sources, count);
      if (to.col_stride == 1) {
        store(values, &to(row, col), count);
      } else if (count == kLanes) {
        hn::ScatterIndex(values, d, &to(row, col), targets);
      } else {
        hn::ScatterIndexN(values, d, &to(row, col), targets, count);
      }
    }
  }
}

}  // namespace

void copy(const Grid<const Real>& from, const Grid<Real>& to, Dim rows, Dim cols) {
  Dim from_row = from.row_stride, from_col = from.col_stride;
  Dim to_row = to.row_stride, to_col = to.col_stride;
  if (rows > 1 && (cols == 1 || (to_col != 1 && to_row == 1))) {
    std::swap(rows, cols);
    std::swap(from_row, from_col);
    std::swap(to_row, to_col);
  }
  if (to_col == 1) {
    if (to_row == cols && from_row == cols * from_col) cols *= std::exchange(rows, 1);
    const auto move = [&](auto* kernel) {
      kernel(from.data, from_row, to.data, to_row, rows, cols);
    };
    if (cols <= 0) return;
    if (from_col == 1) {
      if (cols <= kQuad) return move(copy_narrow_rows<kQuad>);
      if (cols <= kLanes / 2) return move(copy_narrow_rows<kLanes / 2>);
      static constexpr decltype(&copy_long_rows) kByVectors[]{
          copy_short_rows<1>, copy_short_rows<2>, copy_short_rows<3>, copy_short_rows<4>,
          copy_long_rows};
      return move(kByVectors[std::min<size_t>(size_t(cols - 1) / kLanes, 4)]);
    }
    if (from_col == 0) return move(cols < kLanes ? fill_narrow_rows : fill_rows);
    if (from_col == 2) return move(copy_every<2>);
    if (from_row == 1 && rows > 1)
      return transpose(from.data, from_col, to.data, to_row, cols, rows);
    if (from_col == 4) return move(copy_every<4>);
  }
  copy_scattered({from.data, from_row, from_col}, {to.data, to_row, to_col}, rows, cols);
}

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
