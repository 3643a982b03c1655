// Resampling.
#include "cpu/kernels/stencil.hpp"

#include <array>

#include "cpu/kernels/bf16.hpp"
#include "cpu/kernels/math.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {
namespace {

/// Vectors that share each reading of a stencil.
constexpr int kGroup = 4;

#define FOR_EACH_VECTOR TILEDNN_UNROLL for (int v = 0; v < kVectors; ++v)

using Terms = std::span<const Stencil::Term>;

/// The usual numbers of terms stay in registers.
template <bool kHasOne = false>
HWY_INLINE void with_terms(Terms terms, const auto& visit) {
  if (terms.size() == 2) return visit(std::array{terms[0], terms[1]});
  kHasOne&& terms.size() == 1 ? visit(std::array{terms[0]}) : visit(terms);
}

/// Calls `visit(row, terms)` for each row.
template <bool kHasOne = false>
HWY_INLINE void for_each_row(const Resample& job, const auto& visit) {
  for (Dim row = 0; row < job.rows; ++row)
    with_terms<kHasOne>(job.row_terms[row], [&](const auto terms) HWY_ATTR { visit(row, terms); });
}

/// Vector `v` of those that are `step` apart. bf16 goes by pairs, and `count` is then a pair's.
template <int kVectors, class T>
HWY_INLINE Vector load_from_group(const T* from, int v, Dim step, Dim count) {
  if constexpr (std::is_same_v<T, Bf16> && kVectors > 1) {
    return load_alternate(from + (v & -2) * step, v % 2, count);
  } else {
    return load(from + v * step, count);
  }
}

template <int kVectors, class T>
HWY_INLINE void store_group(const Vector (&values)[kVectors], T* to, Dim count) {
  FOR_EACH_VECTOR {
    if constexpr (!std::is_same_v<T, Bf16> || kVectors == 1) {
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
      splat(row[0].weight) * load_from_group<kVectors>(from + row[0].offset, v, step, count);
  for (size_t i = 1; i < row.size(); ++i) {
    const auto [offset, weight] = row[i];
    FOR_EACH_VECTOR {
      sums[v] = hn::MulAdd(splat(weight), load_from_group<kVectors>(from + offset, v, step, count),
                           sums[v]);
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

/// One row of a group of vectors, where each column has one term or two, as in a forward pass.
/// Neighbours share their sources, whose rows are blended only once.
template <int kVectors, class T>
HWY_INLINE void interpolate_row(const Resample& job, const auto& down, const T* from, T* to,
                                Dim count) {
  Vector left[kVectors], right[kVectors], sums[kVectors];
  FOR_EACH_VECTOR left[v] = right[v] = hn::Zero(d);
  Dim at_left = -1, at_right = -1;
  for (Dim col = 0; col < job.cols; ++col, to += job.to_col) {
    const Terms across = job.col_terms[col];
    if (const Dim offset = across[0].offset; offset != at_left) {
      FOR_EACH_VECTOR left[v] = right[v];
      if (offset != at_right) blend(down, from + offset, kLanes, count, left);
      at_left = offset;
    }
    FOR_EACH_VECTOR sums[v] = splat(across[0].weight) * left[v];
    if (across.size() > 1) {
      if (across[1].offset != at_right) blend(down, from + across[1].offset, kLanes, count, right);
      at_right = across[1].offset;
      FOR_EACH_VECTOR sums[v] = hn::MulAdd(splat(across[1].weight), right[v], sums[v]);
    }
    store_group(sums, to, count);
  }
}

/// One row, for some channels that fill groups of `kVectors`, each with `count`.
template <int kVectors, class T>
HWY_INLINE void resample_row(const Resample& job, const auto& down, T* to, Range channels,
                             Dim count) {
  const T* from = reinterpret_cast<const T*>(job.from);
  if (job.interpolates) {
    for (Dim c = channels.begin; c < channels.end; c += kVectors * kLanes)
      interpolate_row<kVectors>(job, down, from + c, to + c, count);
    return;
  }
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
    if (kLeast == 1 && sizeof(Real) == sizeof(float) && c + 2 * kUnit <= job.channels) {
      resample_row<2>(job, down, to, {c, c + 2 * kUnit}, kUnit);
      c += 2 * kUnit;
    }
    for (; c + kUnit <= job.channels; c += kUnit)
      resample_row<kLeast>(job, down, to, {c, c + kUnit}, kUnit);
    if (kLeast > 1 && c + kLanes == job.channels)
      return resample_row<1>(job, down, to, {c, job.channels}, kLanes);
    if (c < job.channels) resample_row<kLeast>(job, down, to, {c, job.channels}, job.channels - c);
  });
}

template <class T>
void copy_pixels(const Resample& given) {
  constexpr hn::ScalableTag<T> kCodes;
  constexpr Dim kWidth = hn::MaxLanes(kCodes);
  const Resample job = given;
  const Terms cols{job.col_terms[0].data(), static_cast<size_t>(job.cols)};
  const Dim whole = job.channels & -kWidth, rest = job.channels & (kWidth - 1);
  for (Dim row = 0; row < job.rows; ++row) {
    const T* const line = reinterpret_cast<const T*>(job.from) + job.row_terms[row][0].offset;
    T* to = reinterpret_cast<T*>(job.to) + row * job.to_row;
    for (const Stencil::Term& col : cols) {
      const T* const from = line + col.offset;
      for (Dim c = 0; c < whole; c += kWidth)
        hn::StoreU(hn::LoadU(kCodes, from + c), kCodes, to + c);
      if (rest) hn::StoreN(hn::LoadN(kCodes, from + whole, rest), kCodes, to + whole, rest);
      to += job.to_col;
    }
  }
}

template <int kVectors>
HWY_INLINE void resample_planes(const Resample& job, const Real* from, Real* to) {
  const Dim* starts = job.col_terms.starts;
  const Stencil::Term* terms = job.col_terms.terms;
  for_each_row<true>(job, [&](Dim row, const auto down) HWY_ATTR {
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

}  // namespace

extern const ResponseKernels lrn_kernels, bf16_lrn_kernels;
extern const StencilKernels stencil_kernels{resample_pixels<Real>, resample_pixels<Narrowest>,
                                            copy_pixels<Real>,     copy_pixels<Narrowest>,
                                            resample_lines,        lrn_kernels,
                                            bf16_lrn_kernels};

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
