#include "cpu/kernels/stencil.hpp"

#include <array>

#include "cpu/kernels/powers.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {
namespace {

/// Vectors that share each reading of a stencil.
constexpr int kGroup = 4;

#define FOR_EACH_VECTOR TILEDNN_UNROLL for (int v = 0; v < kVectors; ++v)

using Terms = std::span<const Stencil::Term>;

/// Calls `visit(row, terms)` for each row. The usual numbers of terms stay in registers.
HWY_INLINE void for_each_row(const Resample& job, const auto& visit) {
  for (Dim row = 0; row < job.rows; ++row) {
    const Terms terms = job.row_terms[row];
    if (terms.size() == 1) {
      visit(row, std::array{terms[0]});
    } else if (terms.size() == 2) {
      visit(row, std::array{terms[0], terms[1]});
    } else {
      visit(row, terms);
    }
  }
}

/// Sums the terms of a row, of which there is at least one, for vectors that are `step` apart.
template <int kVectors>
HWY_INLINE void blend(const auto& row, const Real* from, Dim step, Dim count,
                      Vector (&sums)[kVectors]) {
  FOR_EACH_VECTOR sums[v] = splat(row[0].weight) * load(from + row[0].offset + v * step, count);
  for (size_t i = 1; i < row.size(); ++i) {
    const auto [offset, weight] = row[i];
    FOR_EACH_VECTOR {
      sums[v] = hn::MulAdd(splat(weight), load(from + offset + v * step, count), sums[v]);
    }
  }
}

template <int kVectors>
HWY_INLINE void resample_channels(const auto& row, Terms col, Real zero, const Real* from, Real* to,
                                  Dim count) {
  Vector sums[kVectors], blended[kVectors];
  FOR_EACH_VECTOR sums[v] = splat(zero);
  for (const auto [offset, weight] : col) {
    blend(row, from + offset, kLanes, count, blended);
    FOR_EACH_VECTOR sums[v] = hn::MulAdd(splat(weight), blended[v], sums[v]);
  }
  FOR_EACH_VECTOR store(sums[v], to + v * kLanes, count);
}

HWY_FLATTEN void resample_pixels(const Resample& given) {
  const Resample job = given;
  for_each_row(job, [&](Dim row, const auto down) HWY_ATTR {
    Real* to = job.to + row * job.to_row;
    for (Dim col = 0; col < job.cols; ++col, to += job.to_col) {
      const Terms across = down.empty() ? Terms{} : job.col_terms[col];
      Dim c = 0;
      for (; c + kGroup * kLanes <= job.channels; c += kGroup * kLanes)
        resample_channels<kGroup>(down, across, job.zero, job.from + c, to + c, kLanes);
      for (; c < job.channels; c += kLanes)
        resample_channels<1>(down, across, job.zero, job.from + c, to + c, job.channels - c);
    }
  });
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

template <int kVectors, bool kSquares>
HWY_INLINE void sum_windows_of_rows(const Response& job, const Real* values, Dim row,
                                    const auto& finish) {
  for (Dim col = 0; col < job.cols; col += kLanes) {
    const Dim at = row * job.row_stride + col;
    Vector sums[kVectors];
    FOR_EACH_VECTOR sums[v] = hn::Zero(d);
    for (const Dim offset : job.window) {
      FOR_EACH_VECTOR {
        const Vector x = hn::LoadU(d, values + at + offset + v * job.row_stride);
        sums[v] = kSquares ? hn::MulAdd(x, x, sums[v]) : x + sums[v];
      }
    }
    FOR_EACH_VECTOR finish(sums[v], at + v * job.row_stride, row + v, col, job.cols - col);
  }
}

/// Calls `finish(sum, at, row, col, count)` for each vector, which lies at `values + at`.
template <bool kSquares>
HWY_INLINE void sum_windows(const Response& job, const Real* values, const auto& finish) {
  Dim row = 0;
  for (; row + kGroup <= job.rows; row += kGroup)
    sum_windows_of_rows<kGroup, kSquares>(job, values, row, finish);
  for (; row < job.rows; ++row) sum_windows_of_rows<1, kSquares>(job, values, row, finish);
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

template <bool kThreeQuarters, bool kBackward>
void damp(const Response job) {
  sum_windows<true>(job, job.x, [&](Vector sum, Dim at, Dim row, Dim col, Dim count) HWY_ATTR {
    const Vector x = hn::LoadU(d, job.x + at), w = hn::MulAdd(sum, splat(job.scale), splat(job.k));
    const Vector factor = damping<kThreeQuarters>(w, job.beta);
    if constexpr (kBackward) {
      const Vector direct = load(&job.diff_dst(row, col), count) * factor;
      store(direct, job.direct + at, count);
      store(direct * x / w, job.shared + at, count);
    } else {
      __builtin_prefetch(&job.ahead(row, col), 0, 2);
      store(x * factor, &job.out(row, col), count);
    }
  });
}

template <bool kBackward>
HWY_FLATTEN void respond(const Response& job) {
  job.beta == 0.75 ? damp<true, kBackward>(job) : damp<false, kBackward>(job);
}

HWY_FLATTEN void response_gradient(const Response& given) {
  const Response job = given;
  const Vector slope = splat(-2 * job.beta * job.scale);
  sum_windows<false>(
      job, job.shared, [&](Vector sum, Dim at, Dim row, Dim col, Dim count) HWY_ATTR {
        const Vector x = hn::LoadU(d, job.x + at), direct = hn::LoadU(d, job.direct + at);
        store(hn::MulAdd(slope * x, sum, direct), &job.out(row, col), count);
      });
}

}  // namespace

extern const StencilKernels stencil_kernels{resample_pixels, resample_lines, respond<false>,
                                            respond<true>, response_gradient};

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
