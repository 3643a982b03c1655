// Takes strips of a block through a list of cheap instructions, in registers and in any common
// type. The branches never change their way, and a strip is long enough to hide them.
#include <hwy/cache_control.h>

#include "cpu/kernels/math.hpp"
#include "cpu/kernels/strip.hpp"
#include "cpu/kernels/sweep.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {
namespace {

/// Vectors in the strips of long rows, and in all others.
constexpr int kLong = kIsDouble ? 8 : std::min(kStripVectors, kRegisters - 4),
              kShort = Ragged::kVectors;

HWY_INLINE Vector prelu(Vector x, Vector y) { return hn::IfThenElse(x > hn::Zero(d), x, x * y); }

/// Whether a long strip takes it.
bool is_light(const Instruction& step) {
  return step.opcode <= Opcode::kAdd || step.opcode == Opcode::kPrelu ||
         (step.opcode == Opcode::kMultiply && step.alpha == 1);
}

// The second is the answer if either is a NaN.
#if HWY_ARCH_X86
HWY_INLINE Vector larger_or_second(Vector x, Vector y) { return hn::Max(x, y); }
HWY_INLINE Vector smaller_or_second(Vector x, Vector y) { return hn::Min(x, y); }
#else
HWY_INLINE Vector larger_or_second(Vector x, Vector y) { return hn::IfThenElse(x > y, x, y); }
HWY_INLINE Vector smaller_or_second(Vector x, Vector y) { return hn::IfThenElse(x < y, x, y); }
#endif

/// `held` has room for a short strip.
template <class At>
HWY_INLINE void combine(Opcode opcode, Vector* x, const Vector* y, Vector alpha, Real* held) {
  const auto z = [&](int i) HWY_ATTR { return hn::Load(d, held + i * kLanes); };
  const Vector zero = hn::Zero(d);
  switch (opcode) {
    case Opcode::kAdd:
      TILEDNN_FOR_STRIP x[i] = hn::MulAdd(y[i], alpha, x[i]);
      return;
    case Opcode::kMultiply:
      TILEDNN_FOR_STRIP x[i] *= y[i];
      return;
    case Opcode::kDivide:
      TILEDNN_FOR_STRIP x[i] /= y[i];
      return;
    case Opcode::kMaximum:
      TILEDNN_FOR_STRIP x[i] = hn::IfThenElse(x[i] == x[i], larger_or_second(x[i], y[i]), x[i]);
      return;
    case Opcode::kMinimum:
      TILEDNN_FOR_STRIP x[i] = hn::IfThenElse(x[i] == x[i], smaller_or_second(x[i], y[i]), x[i]);
      return;
    case Opcode::kAtLeast:
      TILEDNN_FOR_STRIP x[i] = one_if(x[i] >= y[i]);
      return;
    case Opcode::kAbove:
      TILEDNN_FOR_STRIP x[i] = one_if(x[i] > y[i]);
      return;
    case Opcode::kAtMost:
      TILEDNN_FOR_STRIP x[i] = one_if(x[i] <= y[i]);
      return;
    case Opcode::kBelow:
      TILEDNN_FOR_STRIP x[i] = one_if(x[i] < y[i]);
      return;
    case Opcode::kEqual:
      TILEDNN_FOR_STRIP x[i] = one_if(x[i] == y[i]);
      return;
    case Opcode::kUnequal:
      TILEDNN_FOR_STRIP x[i] = hn::IfThenZeroElse(x[i] == y[i], hn::Set(d, 1));
      return;
    case Opcode::kPrelu:
      TILEDNN_FOR_STRIP x[i] = prelu(x[i], y[i]);
      return;
    case Opcode::kHold:
      TILEDNN_FOR_STRIP hn::Store(y[i], d, held + i * kLanes);
      return;
    case Opcode::kSelect:
      TILEDNN_FOR_STRIP x[i] = hn::IfThenElse(z(i) == zero, y[i], x[i]);
      return;
    default:
      TILEDNN_FOR_STRIP x[i] = hn::IfThenElse(z(i) > zero, x[i], x[i] * y[i]);
  }
}

template <class At>
HWY_INLINE void execute(const Instruction& step, const At& at, Vector* x, Real* held) {
  const Vector alpha = splat(step.alpha);
  if (step.opcode == Opcode::kClamp) {
    TILEDNN_FOR_STRIP x[i] = at_least(x[i], alpha);
    if (step.beta != Finish::kInfinity) TILEDNN_FOR_STRIP x[i] = at_most(x[i], step.beta);
    return;
  }
  if (step.opcode == Opcode::kLinear) {
    TILEDNN_FOR_STRIP x[i] = hn::MulAdd(x[i], alpha, splat(step.beta));
    return;
  }
  if (step.opcode == Opcode::kLeak) {
    TILEDNN_FOR_STRIP x[i] = prelu(x[i], alpha);
    return;
  }
  const auto read_y = [&](const auto& take) HWY_ATTR { read_strip(step.y, at, take); };
  // Where a second strip would not fit the registers, each vector of it is used as it is read.
  if constexpr (!At::kIsRagged && 2 * At::kVectors >= kRegisters) {
    if (step.opcode == Opcode::kAdd)
      return read_y([&](int i, Vector y) HWY_ATTR { x[i] = hn::MulAdd(y, alpha, x[i]); });
    if (step.opcode == Opcode::kPrelu)
      return read_y([&](int i, Vector y) HWY_ATTR { x[i] = prelu(x[i], y); });
    if (At::kVectors > kShort || is_light(step))
      return read_y([&](int i, Vector y) HWY_ATTR { x[i] *= y; });
  }
  if constexpr (At::kVectors == kShort) {
    Vector y[kShort];
    if constexpr (At::kIsRagged) TILEDNN_FOR_STRIP y[i] = splat(1);
    read_y([&](int i, Vector values) HWY_ATTR { y[i] = values; });
    if (step.opcode != Opcode::kAdd && HWY_UNLIKELY(step.alpha != 1))
      TILEDNN_FOR_STRIP y[i] *= alpha;
    combine<At>(step.opcode, x, y, alpha, held);
  }
}

template <class At>
HWY_INLINE void evaluate_strip(const Pass& pass, const At& at, Real* held, Storing how) {
  Vector x[At::kVectors];
  if constexpr (At::kIsRagged) TILEDNN_FOR_STRIP x[i] = hn::Zero(d);
  read_strip(pass.x, at, [&](int i, Vector values) HWY_ATTR { x[i] = values; });
  for (const Instruction& step : pass.instructions) execute(step, at, x, held);
  write_strip(x, pass.out, at, how);
}

HWY_NOINLINE HWY_FLATTEN void evaluate_ragged(const Pass& pass, const Ragged& given, Storing how) {
  const Ragged at = given;
  HWY_ASSUME(at.vectors > 0 && at.count > 0 && at.count <= kLanes);
  HWY_ALIGN Real held[kShort * kLanes];
  evaluate_strip(pass, at, held, how);
}

/// Whole vectors of a short strip's count of rows.
HWY_NOINLINE HWY_FLATTEN void evaluate_down(const Pass& pass, Dim row, Range cols, Storing how) {
  HWY_ALIGN Real held[kShort * kLanes];
  for (Dim col = cols.begin; col < cols.end; col += kLanes)
    evaluate_strip(pass, Whole<kShort, true>{row, col}, held, how);
}

/// If the columns are not whole strips, the last strip overlaps its neighbour.
template <int kVectors>
HWY_NOINLINE HWY_FLATTEN void evaluate_along(const Pass& pass, Range rows, Range cols,
                                             Storing how) {
  using At = Whole<kVectors, false>;
  constexpr Dim kStrip = kVectors * kLanes;
  HWY_ALIGN Real held[kShort * kLanes];
  for (Dim row = rows.begin; row < rows.end; ++row)
    for (Dim col = cols.begin; col < cols.end; col += kStrip)
      evaluate_strip(pass, At{row, std::min(col, cols.end - kStrip)}, held, how);
}

bool reads_results(const Pass& pass) {
  return pass.x.data == pass.out.data ||
         std::ranges::any_of(pass.instructions,
                             [&](const Instruction& step) { return step.y.data == pass.out.data; });
}

void evaluate(const Pass& pass) {
  constexpr Dim kShortStrip = kShort * kLanes;
  const Storing how = storing(pass.out.type == Held::kBf16, pass.streams);
  const Dim cols = pass.cols, whole = cols & -kLanes;
  const bool are_light = cols >= kShortStrip && std::ranges::all_of(pass.instructions, is_light);
  // Long bursts of loads and then of stores are slower where the last cache sets the pace.
  const bool waits = kLanes == kLineValues && pass.out.type == Held::kReal &&
                     (pass.out.ahead != 0 || pass.streams);
  const Dim in_long = are_light && !waits ? cols - cols % (kLong * kLanes) : 0;
  const Dim in_short = in_long + ((cols - in_long) & -kShortStrip);
  const auto in_strips = [&](bool are_long) HWY_ATTR {
    (are_long ? evaluate_along<kLong> : evaluate_along<kShort>)(pass, {0, pass.rows}, {0, cols},
                                                                how);
  };
  if (in_long == cols || (in_long < 2 * kShortStrip && cols % kShortStrip == 0))
    return in_strips(in_long > 0 && in_long == cols);
  // To do some values twice is cheaper than a ragged end, if they are few or cheap.
  const bool is_long = cols > 8 * kShortStrip;
  if ((is_long || (are_light && cols - in_short > kLanes)) && !pass.streams && !reads_results(pass))
    return in_strips(in_long > 0 && (is_long || in_long < in_short));
  for (Dim row = 0; row < pass.rows; row += kShort) {
    const int rows = std::min<Dim>(pass.rows - row, kShort), vectors = (whole - in_short) / kLanes;
    if (in_long > 0) evaluate_along<kLong>(pass, {row, row + rows}, {0, in_long}, how);
    if (in_short > in_long)
      evaluate_along<kShort>(pass, {row, row + rows}, {in_long, in_short}, how);
    if (vectors > 0 && rows == kShort) {
      evaluate_down(pass, row, {in_short, whole}, how);
    } else if (rows > vectors) {
      for (Dim col = in_short; col < whole; col += kLanes)
        evaluate_ragged(pass, {rows, kLanes, true, row, col}, how);
    } else {
      for (int i = 0; i < rows; ++i)
        evaluate_ragged(pass, {vectors, kLanes, false, row + i, in_short}, how);
    }
    if (whole < cols) evaluate_ragged(pass, {rows, cols - whole, true, row, whole}, how);
  }
}

}  // namespace

extern const MapKernels map_kernels{.copy = copy,
                                    .permute = permute,
                                    .converter = converter,
                                    .evaluate = evaluate,
                                    .eltwise = eltwise_kernel,
                                    .toss = toss,
                                    .round_at_random = round_at_random,
                                    .flush_streams = hwy::FlushStream,
                                    .takes_bf16 = kTakesBf16};

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
