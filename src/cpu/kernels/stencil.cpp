#include "cpu/kernels/stencil.hpp"

#include "cpu/kernels/powers.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {
namespace {

/// Vectors that share each reading of a stencil.
constexpr int kGroup = 4;

#define FOR_EACH_VECTOR TILEDNN_UNROLL for (int v = 0; v < kVectors; ++v)

/// Sums the terms of a row, of which there is at least one, for vectors that are `step` apart.
template <int kVectors>
HWY_INLINE void blend(const Stencil::Term* terms, Range row, const Real* from, Dim step, Dim count,
                      Vector (&sums)[kVectors]) {
  const auto [first, first_weight] = terms[row.begin];
  FOR_EACH_VECTOR sums[v] = splat(first_weight) * load(from + first + v * step, count);
  for (Dim i = row.begin + 1; i < row.end; ++i) {
    const auto [offset, weight] = terms[i];
    FOR_EACH_VECTOR {
      sums[v] = hn::MulAdd(splat(weight), load(from + offset + v * step, count), sums[v]);
    }
  }
}

template <int kVectors>
HWY_INLINE void resample_channels(const Resample& job, Range row, Range col, const Real* from,
                                  Real* to, Dim count) {
  Vector sums[kVectors], blended[kVectors];
  FOR_EACH_VECTOR sums[v] = splat(job.zero);
  for (Dim i = col.begin; i < col.end; ++i) {
    const auto [offset, weight] = job.col_terms.terms[i];
    blend(job.row_terms.terms, row, from + offset, kLanes, count, blended);
    FOR_EACH_VECTOR sums[v] = hn::MulAdd(splat(weight), blended[v], sums[v]);
  }
  FOR_EACH_VECTOR store(sums[v], to + v * kLanes, count);
}

void resample_pixels(const Resample& given) {
  const Resample job = given;
  for (Dim row = 0; row < job.rows; ++row) {
    const Range down = job.row_terms[row];
    for (Dim col = 0; col < job.cols; ++col) {
      const Range across = down.empty() ? down : job.col_terms[col];
      Real* to = job.to + row * job.to_row + col * job.to_col;
      Dim c = 0;
      for (; c + kGroup * kLanes <= job.channels; c += kGroup * kLanes)
        resample_channels<kGroup>(job, down, across, job.from + c, to + c, kLanes);
      for (; c < job.channels; c += kLanes)
        resample_channels<1>(job, down, across, job.from + c, to + c, job.channels - c);
    }
  }
}

template <int kVectors>
HWY_INLINE void resample_planes(const Resample& job, const Real* from, Real* to) {
  for (Dim row = 0; row < job.rows; ++row, to += job.to_row) {
    const Range down = job.row_terms[row];
    for (Dim col = 0, vector = 0; col < job.cols; col += kLanes, ++vector) {
      const Range across = down.empty() ? down : job.col_terms[vector];
      Vector sums[kVectors], blended[kVectors];
      FOR_EACH_VECTOR sums[v] = splat(job.zero);
      for (Dim i = across.begin; i < across.end;) {
        const Dim offset = job.col_terms.terms[i].offset, left = job.line_length - offset;
        left >= kLanes
            ? blend(job.row_terms.terms, down, from + offset, job.from_channel, kLanes, blended)
            : blend(job.row_terms.terms, down, from + offset, job.from_channel, left, blended);
        do {
          const auto lanes = hn::SetTableIndices(d, job.lanes + i * kLanes);
          const Vector weights = hn::LoadU(d, job.lane_weights + i * kLanes);
          FOR_EACH_VECTOR {
            const Vector sum =
                hn::MulAdd(hn::TableLookupLanes(blended[v], lanes), weights, sums[v]);
            sums[v] = hn::IfThenElse(weights != hn::Zero(d), sum, sums[v]);
          }
        } while (++i < across.end && job.col_terms.terms[i].offset == offset);
      }
      FOR_EACH_VECTOR store(sums[v], to + v * job.to_channel + col, job.cols - col);
    }
  }
}

void resample_lines(const Resample& given) {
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
