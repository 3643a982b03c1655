#include "cpu/kernels/stencil.hpp"

#include <array>

#include "cpu/kernels/bf16.hpp"
#include "cpu/kernels/powers.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {
namespace {

/// Vectors that share each reading of a stencil.
constexpr int kGroup = 4;

#define FOR_EACH_VECTOR TILEDNN_UNROLL for (int v = 0; v < kVectors; ++v)

using Terms = std::span<const Stencil::Term>;

/// The usual numbers of terms stay in registers.
HWY_INLINE void with_terms(Terms terms, const auto& visit) {
  if (terms.size() == 2) return visit(std::array{terms[0], terms[1]});
  terms.size() == 1 ? visit(std::array{terms[0]}) : visit(terms);
}

/// Calls `visit(row, terms)` for each row.
HWY_INLINE void for_each_row(const Resample& job, const auto& visit) {
  for (Dim row = 0; row < job.rows; ++row)
    with_terms(job.row_terms[row], [&](const auto terms) HWY_ATTR { visit(row, terms); });
}

/// Vector `v` of those that are `step` apart. bf16 goes by pairs, and `count` is then a pair's.
template <class T>
HWY_INLINE Vector load_from_group(const T* from, int v, Dim step, Dim count) {
  if constexpr (std::is_same_v<T, Bf16>) {
    return load_alternate(from + (v & -2) * step, v % 2, count);
  } else {
    return load(from + v * step, count);
  }
}

template <int kVectors, class T>
HWY_INLINE void store_group(const Vector (&values)[kVectors], T* to, Dim count) {
  FOR_EACH_VECTOR {
    if constexpr (!std::is_same_v<T, Bf16>) {
      store(values[v], to + v * kLanes, count);
    } else if (v % 2) {
      store_alternating(values[v - 1], values[v], to + (v - 1) * kLanes, count);
    }
  }
}

/// Sums the terms of a row, of which there is at least one, for vectors that are `step` apart.
template <int kVectors, class T>
HWY_INLINE void blend(const auto& row, const T* from, Dim step, Dim count,
                      Vector (&sums)[kVectors]) {
  FOR_EACH_VECTOR sums[v] =
      splat(row[0].weight) * load_from_group(from + row[0].offset, v, step, count);
  for (size_t i = 1; i < row.size(); ++i) {
    const auto [offset, weight] = row[i];
    FOR_EACH_VECTOR {
      sums[v] = hn::MulAdd(splat(weight), load_from_group(from + offset, v, step, count), sums[v]);
    }
  }
}

template <int kVectors, class T>
HWY_INLINE void resample_channels(const auto& row, const auto& col, Real zero, const T* from, T* to,
                                  Dim count) {
  Vector sums[kVectors], blended[kVectors];
  FOR_EACH_VECTOR sums[v] = splat(zero);
  HWY_UNROLL(2)
  for (const auto [offset, weight] : col) {
    blend(row, from + offset, kLanes, count, blended);
    FOR_EACH_VECTOR sums[v] = hn::MulAdd(splat(weight), blended[v], sums[v]);
  }
  store_group(sums, to, count);
}

/// One row, for some channels that fill groups of `kVectors`, each with `count`.
template <int kVectors, class T>
HWY_INLINE void resample_row(const Resample& job, const auto& down, T* to, Range channels,
                             Dim count) {
  const T* from = reinterpret_cast<const T*>(job.from);
  for (Dim col = 0; col < job.cols; ++col, to += job.to_col) {
    with_terms(down.empty() ? Terms{} : job.col_terms[col], [&](const auto across) HWY_ATTR {
      Dim c = channels.begin;
      do resample_channels<kVectors>(down, across, job.zero, from + c, to + c, count);
      while (kVectors == kGroup && (c += kVectors * kLanes) < channels.end);
    });
  }
}

template <class T>
HWY_FLATTEN void resample_pixels(const Resample& given) {
  constexpr int kLeast = sizeof(T) == sizeof(Bf16) ? 2 : 1, kUnit = kLeast * kLanes;
  const Resample job = given;
  for_each_row(job, [&](Dim row, const auto down) HWY_ATTR {
    T* const to = reinterpret_cast<T*>(job.to) + row * job.to_row;
    Dim c = job.channels & -(kGroup * kLanes);
    if (c > 0) resample_row<kGroup>(job, down, to, {0, c}, kUnit);
    for (; c + kUnit <= job.channels; c += kUnit)
      resample_row<kLeast>(job, down, to, {c, c + kUnit}, kUnit);
    if (c < job.channels) resample_row<kLeast>(job, down, to, {c, job.channels}, job.channels - c);
  });
}

void copy_pixels(const Resample& given) {
  const Resample job = given;
  const Terms cols{job.col_terms[0].data(), static_cast<size_t>(job.cols)};
  const Dim whole = job.channels & -kLanes, rest = job.channels & (kLanes - 1);
  for (Dim row = 0; row < job.rows; ++row) {
    const Real* const line = job.from + job.row_terms[row][0].offset;
    Real* to = job.to + row * job.to_row;
    for (const Stencil::Term& col : cols) {
      const Real* const from = line + col.offset;
      for (Dim c = 0; c < whole; c += kLanes) hn::StoreU(hn::LoadU(d, from + c), d, to + c);
      if (rest) store(load(from + whole, rest), to + whole, rest);
      to += job.to_col;
    }
  }
}

template <int kVectors>
HWY_INLINE void resample_planes(const Resample& job, const Real* from, Real* to) {
  const Dim* starts = job.col_terms.starts;
  const Stencil::Term* terms = job.col_terms.terms;
  for_each_row(job, [&](Dim row, const auto down) HWY_ATTR {
    Dim i = starts[0];
    for (Dim col = 0, vector = 0; col < job.cols; col += kLanes, ++vector) {
      Vector sums[kVectors], blended[kVectors];
      FOR_EACH_VECTOR sums[v] = splat(job.zero);
      for (const Dim end = down.empty() ? i : starts[vector + 1]; i < end;) {
        const Dim offset = terms[i].offset, left = job.line_length - offset;
        left >= kLanes ? blend(down, from + offset, job.from_channel, kLanes, blended)
                       : blend(down, from + offset, job.from_channel, left, blended);
        do {
          const auto lanes = hn::SetTableIndices(d, job.lanes + i * kLanes);
          const Vector weights = hn::LoadU(d, job.lane_weights + i * kLanes);
          FOR_EACH_VECTOR {
            const Vector sum =
                hn::MulAdd(hn::TableLookupLanes(blended[v], lanes), weights, sums[v]);
            sums[v] = hn::IfThenElse(weights != hn::Zero(d), sum, sums[v]);
          }
          ++i;
        } while (i < end && terms[i].offset == offset);
      }
      FOR_EACH_VECTOR store(sums[v], to + v * job.to_channel + row * job.to_row + col,
                            job.cols - col);
    }
  });
}

HWY_FLATTEN void resample_lines(const Resample& given) {
  const Resample job = given;
  Dim c = 0;
  for (; c + kGroup <= job.channels; c += kGroup)
    resample_planes<kGroup>(job, job.from + c * job.from_channel, job.to + c * job.to_channel);
  for (; c < job.channels; ++c)
    resample_planes<1>(job, job.from + c * job.from_channel, job.to + c * job.to_channel);
}

/// Takes `kVectors` from `row` and `col`, either down a column or along a row.
template <int kVectors, bool kSquares, bool kDown>
HWY_INLINE void sum_windows_at(const Response& job, const Real* values, Dim row, Dim col, Dim count,
                               const auto& finish) {
  const Dim at = row * job.row_stride + col, step = kDown ? job.row_stride : kLanes;
  Vector sums[kVectors];
  FOR_EACH_VECTOR sums[v] = hn::Zero(d);
  for (const Dim offset : job.window) {
    FOR_EACH_VECTOR {
      const Vector x = hn::LoadU(d, values + at + offset + v * step);
      sums[v] = kSquares ? hn::MulAdd(x, x, sums[v]) : x + sums[v];
    }
  }
  FOR_EACH_VECTOR finish(sums[v], at + v * step, row + v * kDown, col + v * kLanes * !kDown, count);
}

/// Calls `finish(sum, at, row, col, count)` for each vector, which lies at `values + at`.
template <bool kSquares>
HWY_INLINE void sum_windows(const Response& job, const Real* values, const auto& finish) {
  constexpr int kChains = 8;  // enough to hide the latency of a multiply-add
  const Dim wide = job.cols & -(kChains * kLanes);
  Range{0, job.rows}.in_pieces(kChains, [&](Range rows) HWY_ATTR {
    for (Dim row = rows.begin; row < rows.end && wide > 0; ++row)
      for (Dim col = 0; col < wide; col += kChains * kLanes)
        sum_windows_at<kChains, kSquares, false>(job, values, row, col, kLanes, finish);
    for (Dim col = wide; col < job.cols; col += kLanes) {
      if (rows.size() == kChains && col + kLanes <= job.cols)
        sum_windows_at<kChains, kSquares, true>(job, values, rows.begin, col, kLanes, finish);
      else
        for (Dim row = rows.begin; row < rows.end; ++row)
          sum_windows_at<1, kSquares, true>(job, values, row, col, job.cols - col, finish);
    }
  });
}

/// In blocks of channels, only the vectors' own columns are contiguous.
template <class T>
HWY_INLINE auto* address(const auto& grid, Dim row, Dim col) {
  return row_of<T>(grid, row) + col * grid.col_stride;
}

HWY_NOINLINE Vector any_damping(Vector w, Real beta) {
  if (beta == 0 || beta == 0.5 || beta == 1)
    return beta == 0 ? splat(1) : splat(1) / (beta == 1 ? w : hn::Sqrt(w));
  return pow(w, splat(-beta));
}

/// `w^-beta`. Nearly every network has a `beta` of 3/4.
template <bool kThreeQuarters>
HWY_INLINE Vector damping(Vector w, Real beta) {
  if constexpr (!kThreeQuarters) {
    return any_damping(w, beta);
  } else if constexpr (kIsDouble || !HWY_ARCH_X86 || HWY_TARGET > HWY_AVX3) {
    const Vector root = hn::Sqrt(w);
    return splat(1) / (root * hn::Sqrt(root));
  } else {  // An estimate of w^(-1/4) to 14 bits is cubed, and corrected once.
    const Vector half = hn::ApproximateReciprocalSqrt(w);
    const Vector quarter = half * hn::ApproximateReciprocalSqrt(half), square = quarter * quarter;
    const Vector error = hn::NegMulAdd(w * square, square, splat(1)), cube = square * quarter;
    return hn::IfThenElse(hn::IsNaN(quarter), half, hn::MulAdd(cube * splat(0.75), error, cube));
  }
}

template <class T, bool kThreeQuarters, bool kBackward>
void damp(const Response job) {
  sum_windows<true>(job, job.x, [&](Vector sum, Dim at, Dim row, Dim col, Dim count) HWY_ATTR {
    const Vector x = hn::LoadU(d, job.x + at), w = hn::MulAdd(sum, splat(job.scale), splat(job.k));
    const Vector factor = damping<kThreeQuarters>(w, job.beta);
    if constexpr (kBackward) {
      const Vector direct = load(address<T>(job.diff_dst, row, col), count) * factor;
      store(direct, job.direct + at, count);
      store(direct * x / w, job.shared + at, count);
    } else {
      __builtin_prefetch(address<T>(job.ahead, row, col), 0, 2);
      store(x * factor, address<T>(job.out, row, col), count);
    }
  });
}

template <class T, bool kBackward>
HWY_FLATTEN void respond(const Response& job) {
  job.beta == 0.75 ? damp<T, true, kBackward>(job) : damp<T, false, kBackward>(job);
}

template <class T>
HWY_FLATTEN void response_gradient(const Response& given) {
  const Response job = given;
  const Vector slope = splat(-2 * job.beta * job.scale);
  sum_windows<false>(
      job, job.shared, [&](Vector sum, Dim at, Dim row, Dim col, Dim count) HWY_ATTR {
        const Vector x = hn::LoadU(d, job.x + at), direct = hn::LoadU(d, job.direct + at);
        store(hn::MulAdd(slope * x, sum, direct), address<T>(job.out, row, col), count);
      });
}

template <class T>
constexpr ResponseKernels kResponses{respond<T, false>, respond<T, true>, response_gradient<T>};

}  // namespace

extern const StencilKernels stencil_kernels{resample_pixels<Real>, resample_pixels<Narrowest>,
                                            copy_pixels,           resample_lines,
                                            kResponses<Real>,      kResponses<Narrowest>};

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
