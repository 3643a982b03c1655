// The reduce family: kernels that fold a block along one axis, and that map it by what was folded.
#pragma once

#include "cpu/kernels/grid.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace reduce {

/// One axis of a block is kept, and the other is reduced.
enum class Form {
  kAlong,   ///< rows are kept, and each is reduced along the lanes
  kAcross,  ///< columns are kept on the lanes, and reduced across the rows
};

/// A kernel reads only the fields that its formula names. Columns are contiguous.
struct Block {
  Grid<const Real> x, y;
  Grid<Real> out;  ///< may be `x` or `y`
  Grid<uint8_t> mask;
  Dim rows, cols;
  Dim x_ahead;  ///< from `x` to the next block, which may be prefetched
  const Real *center, *factor, *offset, *slope;  ///< a value for each kept index
  const Real *scale, *shift;                     ///< a value for each reduced index
  Real parameter, low, high;
  bool streams;  ///< as in `Pass`, for a map
};

/// Writes a total for each kept index, in whole vectors. The total of nothing is neutral.
using FoldKernel = void (*)(const Block&, Real* totals);
/// Writes `out`.
using BlockKernel = void (*)(const Block&);

/// Sums of the terms shown, unless named otherwise.
struct FoldKernels {
  FoldKernel sum;              ///< x
  FoldKernel product;          ///< the product of x
  FoldKernel maximum;          ///< the largest x, or a NaN if there is one
  FoldKernel negated_minimum;  ///< the same for -x
  FoldKernel magnitudes;       ///< |x|
  FoldKernel squares;          ///< x^2
  FoldKernel powers;           ///< |x|^parameter

  FoldKernel exponentials;         ///< exp(x - center), for x <= center
  FoldKernel stored_exponentials;  ///< the same, each also written to `out`
  FoldKernel dot;                  ///< x * y
  FoldKernel prelu_gradients;      ///< x > 0 ? 0 : x * y, writing x > 0 ? y : y * slope to `out`
  // Two lines of totals, the second starting at the next whole vector.
  FoldKernel moments;              ///< x, and its square
  FoldKernel deviations;           ///< x - center * parameter, and its square
  FoldKernel centered_dot;         ///< x * (y - center), and x
  FoldKernel gated_centered_dot;   ///< the same, where the mask is set
  FoldKernel scaled_centered_dot;  ///< x * scale * (y - center), and x * scale
  FoldKernel normalized_dot;       ///< x * scale * (y - shift), and x
};

/// Those that normalize clamp to `low` and `high`. The second of a pair also sets the mask to `out
/// > 0`.
struct BlockKernels {
  BlockKernel multiply;              ///< x * factor
  BlockKernel rescale;               ///< the same, for an `x` of stored exponentials
  BlockKernel multiply_and_scale;    ///< x * factor * scale
  BlockKernel translate;             ///< x - center + offset
  BlockKernel normalize[2];          ///< (x - center) * factor + offset
  BlockKernel normalize_and_add[2];  ///< (x - center) * factor + offset + y
  BlockKernel normalize_and_scale;   ///< (x - center) * factor * scale + shift
  BlockKernel gate;                  ///< mask ? x : 0
  BlockKernel gradient;              ///< x * factor + offset + (y - center) * slope
  BlockKernel gated_gradient;        ///< the same, with x behind the gate
  BlockKernel scaled_gradient;       ///< x * scale * factor + offset + (y - center) * slope
  BlockKernel softmax_gradient;      ///< (x - center) * y
  BlockKernel log_softmax_gradient;  ///< x - exp(y) * center
};

/// Takes `count` totals, in whole vectors, of `right_terms` terms each into those on the `left`.
using MergeKernel = void (*)(Real* left, const Real* right, Dim count, Real left_terms,
                             Real right_terms);

/// Arithmetic on `count` totals. Results are written in whole vectors.
struct TotalKernels {
  MergeKernel add, multiply, maximum;
  /// The first half are means, and the second are sums of squared deviations from the mean.
  MergeKernel add_moments;
  /// Whether, in the fold of `moments`, every mean is so small beside its deviation that the
  /// variance can be taken from the mean square, at a loss of two bits at most.
  bool (*are_central)(const Real* moments, Dim half, Real terms);
  /// Turns that fold into what `add_moments` takes. Where a mean is not so small, it uses the fold
  /// of `deviations` about `sums / terms`, which also corrects the mean's rounding, so that equal
  /// values deviate by exactly 0.
  void (*settle_moments)(Real* moments, const Real* deviations, Dim half, Real terms);

  void (*divide)(Real* totals, Dim count, Real divisor);
  void (*invert)(Real* totals, Dim count);
  void (*negated_log)(Real* totals, Dim count);
  /// The `degree`th root of `max(total, least) + addend`.
  void (*root)(Real* totals, Dim count, Real least, Real addend, Real degree);
  /// `out = a * b * factor`
  void (*product)(const Real* a, const Real* b, Real factor, Real* out, Dim count);
  /// `out = scale / sqrt(variance + epsilon)`
  void (*inverse_deviation)(const Real* variance, Real epsilon, const Real* scale, Real* out,
                            Dim count);
};

}  // namespace reduce

struct ReduceKernels {
  const reduce::FoldKernels* folds;  ///< by `Form`
  const reduce::BlockKernels* maps;  ///< by `Form`
  /// The same where `x`, `y` and `out` hold bf16, but for stored exponentials. Null unless
  /// they are built.
  const reduce::FoldKernels* bf16_folds;
  const reduce::BlockKernels* bf16_maps;
  const reduce::TotalKernels& totals;
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
