// Local response normalization.
#include "cpu/kernels/bf16.hpp"
#include "cpu/kernels/powers.hpp"
#include "cpu/kernels/stencil.hpp"

#define FOR_EACH_VECTOR TILEDNN_UNROLL for (int v = 0; v < kVectors; ++v)

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {
namespace {

constexpr bool kIsAvx512 = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3;
constexpr bool kEstimates = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2 && !kIsDouble;

struct Job : Response {
  HWY_INLINE explicit Job(const Response& given) : Response(given) {}

  bool rounds_natively = has_bf16_rounding();
};

template <class T>
HWY_INLINE auto* address(const auto& grid, Dim row, Dim col) {
  return row_of<T>(grid, row) + col * grid.col_stride;
}

HWY_NOINLINE Vector any_damping(Vector w, Real beta) {
  if (beta == 0 || beta == 1) return beta == 0 ? splat(1) : splat(1) / w;
  if (beta != 0.5 && beta != 0.75) return pow(w, splat(-beta));
  const Vector root = hn::Sqrt(w);
  return splat(1) / (beta == 0.5 ? root : root * hn::Sqrt(root));
}

/// Nearly every network has a `beta` of 3/4, and a `w` that cannot be 0.
bool is_usual(const Response& job) {
  return kEstimates && job.beta == 0.75 && job.k > 0 && job.scale >= 0;
}

/// The first step towards `w^-beta`, and the rest.
template <bool kIsUsual>
HWY_INLINE Vector base_of(const Response& job, Vector sum) {
  const Vector w = hn::MulAdd(sum, splat(job.scale), splat(job.k));
  return kIsUsual ? hn::Sqrt(w) : w;
}

template <bool kIsUsual>
HWY_INLINE Vector damping(Vector base, Real beta) {
  if constexpr (!kIsUsual) return any_damping(base, beta);
  // An estimate of w^(-1/4), to 14 or 11 bits, is cubed, and corrected by a series.
  const Vector quarter = hn::ApproximateReciprocalSqrt(base), square = quarter * quarter;
  const Vector cube = square * quarter, finite = hn::Min(base, splat(0x1p100));
  if constexpr (kIsAvx512) return cube * hn::NegMulAdd(finite * splat(1.5), square, splat(2.5));
  const Vector error = hn::NegMulAdd(finite, square, splat(1));
  return hn::MulAdd(cube * hn::MulAdd(error, splat(1.875), splat(1.5)), error, cube);
}

/// Rounds by the CPU's own instruction, if it has one and that would flush no denormal.
template <class T, class V>
HWY_INLINE void put(V values, T* to, Dim count, [[maybe_unused]] const Job& job) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  if constexpr (std::is_same_v<T, Bf16>) {
    if (job.rounds_natively && !_mm512_fpclass_ps_mask(values.raw, HWY_X86_FPCLASS_SUBNORMAL))
        [[likely]] {
      VectorOf<T> codes;
      asm volatile("vcvtneps2bf16 %1, %0" : "=v"(codes.raw) : "v"(values.raw));
      return count >= kLanes ? hn::StoreU(codes, Lanes<T>(), to)
                             : hn::StoreN(codes, Lanes<T>(), to, count);
    }
  }
#endif
  store(values, to, count);
}

/// Takes `kVectors` from `row` and `col`, either down a column or along a row.
template <int kVectors, bool kDown>
HWY_INLINE void sum_windows_at(const Response& job, Dim row, Dim col, Dim count,
                               const auto& finish) {
  const Dim at = row * job.row_stride + col, step = kDown ? job.row_stride : kLanes;
  Vector sums[kVectors];
  FOR_EACH_VECTOR sums[v] = hn::Zero(d);
  for (const Dim offset : job.window)
    FOR_EACH_VECTOR sums[v] += hn::LoadU(d, job.from + at + offset + v * step);
  FOR_EACH_VECTOR finish(sums[v], at + v * step, row + v * kDown, col + v * kLanes * !kDown, count);
}

/// Calls `finish(sum, at, row, col, count)` for each vector, which lies at `at` in a room.
/// A group of them shares each reading of the window.
template <int kGroup = 4>
HWY_INLINE void sum_windows(const Response& job, const auto& finish) {
  const Dim wide = kGroup > 1 ? job.cols & -(kGroup * kLanes) : 0;
  Range{0, job.rows}.in_pieces(kGroup, [&](Range rows) HWY_ATTR {
    for (Dim row = rows.begin; row < rows.end && wide > 0; ++row)
      for (Dim col = 0; col < wide; col += kGroup * kLanes)
        sum_windows_at<kGroup, false>(job, row, col, kLanes, finish);
    for (Dim col = wide; col < job.cols; col += kLanes) {
      if (kGroup > 1 && rows.size() == kGroup && col + kLanes <= job.cols)
        sum_windows_at<kGroup, true>(job, rows.begin, col, kLanes, finish);
      else
        for (Dim row = rows.begin; row < rows.end; ++row)
          sum_windows_at<1, true>(job, row, col, job.cols - col, finish);
    }
  });
}

template <class T>
HWY_FLATTEN void square(const Response& given) {
  const Response job = given;
  for (Dim row = 0; row < job.rows; ++row) {
    for (Dim col = 0; col < job.cols; col += kLanes) {
      const Vector x = load(address<T>(job.x, row, col), job.cols - col);
      store(x * x, job.to + row * job.row_stride + col, job.cols - col);
    }
  }
}

HWY_FLATTEN void add(const Response& given) {
  const Response job = given;
  sum_windows(job, [&](Vector sum, Dim at, Dim, Dim, Dim count)
                       HWY_ATTR { store(sum, job.to + at, count); });
}

/// Finishes one vector of a forward pass, or gives its terms of a gradient.
template <class T, bool kIsUsual, bool kBackward>
HWY_INLINE void damp(const Job& job, Vector base, Dim at, Dim row, Dim col, Dim count) {
  const T* const from = address<T>(job.x, row, col);
  const Vector x = load(from, count), factor = damping<kIsUsual>(base, job.beta);
  __builtin_prefetch(from + job.ahead, 0, 2);
  if constexpr (kBackward) {
    const Vector direct = load(address<T>(job.diff_dst, row, col), count) * factor;
    store(direct, job.direct + at, count);
    store(direct * x / (kIsUsual ? base * base : base), job.to + at, count);
  } else {
    put(x * factor, address<T>(job.out, row, col), count, job);
  }
}

template <class T>
HWY_INLINE void put_gradient(const Job& job, Vector sum, Dim at, Dim row, Dim col, Dim count) {
  const Vector slope = splat(-2 * job.beta * job.scale) * load(address<T>(job.x, row, col), count);
  put(hn::MulAdd(slope, sum, hn::LoadU(d, job.direct + at)), address<T>(job.out, row, col), count,
      job);
}

template <class T, bool kIsUsual, bool kBackward>
HWY_INLINE void damp_sums(const Job job) {
  sum_windows<kIsUsual ? 4 : 1>(job, [&](Vector sum, auto... where) HWY_ATTR {
    damp<T, kIsUsual, kBackward>(job, base_of<kIsUsual>(job, sum), where...);
  });
}

template <class T, bool kBackward>
HWY_FLATTEN void respond(const Response& job) {
  is_usual(job) ? damp_sums<T, kEstimates, kBackward>(Job(job))
                : damp_sums<T, false, kBackward>(Job(job));
}

template <class T>
HWY_FLATTEN void gradient(const Response& given) {
  const Job job(given);
  sum_windows(job,
              [&](Vector sum, auto... where) HWY_ATTR { put_gradient<T>(job, sum, where...); });
}

/// The vector that starts `skipped` lanes into `first`.
HWY_INLINE Vector straddle(Vector first, Vector second, int skipped) {
  const hn::RebindToSigned<Floats> integers;
  const auto lanes = hn::Iota(integers, skipped);
  if constexpr (kIsAvx512)
    return hn::TwoTablesLookupLanes(d, first, second, hn::IndicesFromVec(d, lanes));
  return hn::TableLookupLanes(hn::IfThenElse(hn::FirstN(d, skipped), second, first),
                              hn::IndicesFromVec(d, lanes & hn::Set(integers, kLanes - 1)));
}

HWY_INLINE Vector sum_around(Vector before, Vector own, Vector after, int half) {
  Vector sum = own;
  HWY_UNROLL(2)
  for (int i = 1; i <= half; ++i)
    sum += straddle(before, own, kLanes - i) + straddle(own, after, i);
  return sum;
}

/// Calls `visit(at, row, col, count)` for each vector. To go `kDown` columns, they must be whole.
template <bool kDown>
HWY_INLINE void for_each_vector(const Job& job, const auto& visit) {
  if constexpr (kDown) {
    for (Dim col = 0; col < job.cols; col += kLanes)
      for (Dim row = 0; row < job.rows; ++row) visit(row * job.row_stride + col, row, col, kLanes);
    return;
  }
  for (Dim row = 0; row < job.rows; ++row) {
    Dim at = row * job.row_stride, col = 0;
    for (; col + kLanes <= job.cols; col += kLanes, at += kLanes) visit(at, row, col, kLanes);
    if (col < job.cols) visit(at, row, col, job.cols - col);
  }
}

/// As `sum_windows`, for a window along the lines whose vectors are `read(at, row, col, count)`.
template <bool kDown>
HWY_INLINE void roll_windows(const Job& job, int half, const auto& read, const auto& finish) {
  if constexpr (kDown)
    return for_each_vector<true>(job, [&](Dim at, Dim row, Dim col, Dim count) HWY_ATTR {
      const auto near = [&](Dim step) HWY_ATTR {
        return Range{0, job.cols}.contains(col + step) ? read(at + step, row, col + step, count)
                                                       : hn::Zero(d);
      };
      finish(sum_around(near(-kLanes), read(at, row, col, count), near(kLanes), half), at, row, col,
             count);
    });
  for (Dim row = 0; row < job.rows; ++row) {
    Dim at = row * job.row_stride, col = 0;
    Vector before = hn::Zero(d), own = read(at, row, 0, job.cols);
    const auto take = [&](Vector after, Dim count) HWY_ATTR {
      finish(sum_around(before, own, after, half), at, row, col, count);
      before = own;
      own = after;
    };
    for (; col + kLanes < job.cols; col += kLanes, at += kLanes)
      take(read(at + kLanes, row, col + kLanes, job.cols - col - kLanes), kLanes);
    take(hn::Zero(d), job.cols - col);
  }
}

/// In a single pass, each vector's chain of steps would be too long for the CPU to overlap.
template <class T, bool kIsUsual, bool kBackward, bool kDown = false>
HWY_INLINE void damp_lines(const Job job, int half) {
  roll_windows<kDown>(
      job, half,
      [&](Dim, Dim row, Dim col, Dim count) HWY_ATTR {
        const Vector x = load(address<T>(job.x, row, col), count);
        return x * x;
      },
      [&](Vector sum, Dim at, Dim row, Dim col, Dim) HWY_ATTR {
        if (kBackward) __builtin_prefetch(address<T>(job.diff_dst, row, col));
        __builtin_prefetch(address<T>(job.out, row, col), 1, 2);
        hn::StoreU(base_of<kIsUsual>(job, sum), d, job.to + at);
      });
  for_each_vector<kDown>(job, [&](Dim at, auto... where) HWY_ATTR {
    damp<T, kIsUsual, kBackward>(job, hn::LoadU(d, job.to + at), at, where...);
  });
  if constexpr (kBackward)
    roll_windows<kDown>(
        job, half, [&](Dim at, Dim, Dim, Dim count) HWY_ATTR { return load(job.to + at, count); },
        [&](Vector sum, auto... where) HWY_ATTR { put_gradient<T>(job, sum, where...); });
}

template <class T, bool kBackward>
HWY_FLATTEN void lines(const Response& job) {
  const int half = static_cast<int>(job.window.size() / 2);
  if constexpr (kEstimates) {
    // Blocks of channels are then read in the order of memory, and short lines make long loops.
    const bool goes_down =
        job.cols % kLanes == 0 && (job.x.col_stride > 1 || job.cols <= 2 * kLanes);
    if (half == 2 && is_usual(job))
      return goes_down ? damp_lines<T, true, kBackward, true>(Job(job), 2)
                       : damp_lines<T, true, kBackward>(Job(job), 2);
  }
  damp_lines<T, false, kBackward>(Job(job), half);
}

template <class T>
constexpr ResponseKernels kKernels{square<T>,        add,         respond<T, false>,
                                   respond<T, true>, gradient<T>, lines<T, false>,
                                   lines<T, true>};

}  // namespace

extern const ResponseKernels lrn_kernels = kKernels<Real>, bf16_lrn_kernels = kKernels<Narrowest>;

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
