#include "cpu/kernels/stencil.hpp"

#include "cpu/kernels/powers.hpp"
#include "cpu/kernels/sweep.hpp"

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

/// LRN's `w`.
HWY_INLINE Vector energy(const Response& job, const Real* x) {
  Vector sum = hn::Zero(d);
  for (const Dim offset : job.window) {
    const Vector neighbour = hn::LoadU(d, x + offset);
    sum = hn::MulAdd(neighbour, neighbour, sum);
  }
  return hn::MulAdd(sum, splat(job.scale), splat(job.k));
}

/// `x / w^beta`
HWY_INLINE Vector damped(Vector x, Vector w, Real beta) {
  if (HWY_LIKELY(beta == 0.75f)) {
    const Vector root = hn::Sqrt(w);
    return x / (root * hn::Sqrt(root));
  }
  if (beta == 0.5f) return x / hn::Sqrt(w);
  if (beta == 1) return x / w;
  return beta == 0 ? x : x * pow(w, splat(-beta));
}

void respond(const Response& given) {
  const Response job = given;
  sweep<1>(job.out, job.rows, job.cols, [&](Dim row, Dim col, Dim) HWY_ATTR {
    const Real* x = job.x + row * job.row_stride + col;
    return damped(hn::LoadU(d, x), energy(job, x), job.beta);
  });
}

void response_terms(const Response& given) {
  const Response job = given;
  for (Dim row = 0; row < job.rows; ++row) {
    for (Dim col = 0; col < job.cols; col += kLanes) {
      const Dim at = row * job.row_stride + col, count = job.cols - col;
      const Vector w = energy(job, job.x + at);
      const Vector direct = damped(load(&job.diff_dst(row, col), count), w, job.beta);
      store(direct, job.direct + at, count);
      store(direct * hn::LoadU(d, job.x + at) / w, job.shared + at, count);
    }
  }
}

void response_gradient(const Response& given) {
  const Response job = given;
  const Vector slope = splat(-2 * job.beta * job.scale);
  sweep<1>(job.out, job.rows, job.cols, [&](Dim row, Dim col, Dim) HWY_ATTR {
    const Dim at = row * job.row_stride + col;
    Vector sum = hn::Zero(d);
    for (const Dim offset : job.window) sum += hn::LoadU(d, job.shared + at + offset);
    return hn::MulAdd(slope * hn::LoadU(d, job.x + at), sum, hn::LoadU(d, job.direct + at));
  });
}

}  // namespace

extern const StencilKernels stencil_kernels{resample_pixels, resample_lines, respond,
                                            response_terms, response_gradient};

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
