#include "harness/value.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>

namespace harness {
namespace {

using enum dnnl::algorithm;

// Error budgets, in units of roundoff.
constexpr double kSumBudget = 16;       // Of the sum of the terms' magnitudes.
constexpr double kFunctionBudget = 16;  // Of a transcendental function's result.
constexpr double kArgumentBudget = 4;   // Of an argument that a function must first compute.

// Adds `roundings` roundings to f32, overflow included.
Value rounded(Value x, double roundings) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  if (!std::isfinite(x.error)) return kUndetermined;
  if (!std::isfinite(x.exact)) return {x.exact, 0};
  const double size = std::abs(x.exact);
  if (roundings > 0 && size + x.error > 0)
    x.error += roundings * kRoundoff * (size + x.error) + kDenormalStep;
  if (size - x.error > kLargest) return {x.exact * kInfinity, 0};
  return size + x.error > kLargest ? kUndetermined : x;
}

// One IEEE 754 operation is exact if its operands are and its result fits.
Value rounded_once(Value x) {
  return x.error == 0 && double(float(x.exact)) == x.exact ? x : rounded(x, 1);
}

// f over all that x may be. Its extremes lie at the ends, or at the one `kink`.
template <class Function>
Value through(Value x, double kink, Function f) {
  if (!std::isfinite(x.error)) return kUndetermined;
  Value y{f(x.exact)};
  if (x.error == 0) return y;
  const double low = x.exact - x.error, high = x.exact + x.error;
  for (const double sample : {low, high, std::isnan(kink) ? low : std::clamp(kink, low, high)}) {
    const double other = f(sample);
    if (other == y.exact || (std::isnan(other) && std::isnan(y.exact))) continue;
    if (!std::isfinite(other - y.exact)) return kUndetermined;
    y.error = std::max(y.error, std::abs(other - y.exact));
  }
  return y;
}

double maximum(double a, double b) { return a > b || std::isnan(a) ? a : b; }
double minimum(double a, double b) { return a < b || std::isnan(a) ? a : b; }
double logistic(double x) { return 1 / (1 + std::exp(-x)); }
double softplus(double x) { return maximum(x, 0) + std::log1p(std::exp(-std::abs(x))); }

double apply(Algorithm algorithm, double a, double b) {
  switch (algorithm) {
    case binary_add:
      return a + b;
    case binary_sub:
      return a - b;
    case binary_mul:
      return a * b;
    case binary_div:
      return a / b;
    case binary_max:
      return maximum(a, b);
    case binary_min:
      return minimum(a, b);
    case binary_ge:
      return a >= b;
    case binary_gt:
      return a > b;
    case binary_le:
      return a <= b;
    case binary_lt:
      return a < b;
    case binary_eq:
      return a == b;
    case binary_ne:
      return a != b;
    default:
      throw std::logic_error("not a binary algorithm");
  }
}

template <class Function>
Value transcendental(Value x, Function f) {
  Value y = through(x, 0, f);
  const bool exact_limit = x.error == 0 && y.exact == 0 && (x.exact == 0 || std::isinf(x.exact));
  if (!exact_limit && std::isfinite(y.exact)) y.error += kDenormalStep;
  return rounded(y, kFunctionBudget);
}

// A function of the form g(x) * h(x), where h must round its argument and may be denormal.
template <class Function>
Value composed(Value x, Function f) {
  if (!std::isfinite(x.exact)) return through(x, 0, f);
  const double size = std::abs(x.exact);
  Value y = transcendental({x.exact, x.error + kArgumentBudget * kRoundoff * size}, f);
  if (std::isfinite(y.exact)) y.error += kDenormalStep * std::min(size, 1000.0);
  return y;
}

// x * gate(x). Where an infinity meets a shut gate, the limit is 0 but the formula gives NaN.
template <class Function>
Value gated(Value x, Function gate) {
  if (std::isinf(x.exact) && gate(x.exact) == 0) return kUndetermined;
  return composed(x, [&](double v) { return v * gate(v); });
}

Value clip(Value x, double low, double high) {
  return through(x, 0, [&](double v) { return minimum(maximum(v, low), high); });
}

}  // namespace

bool Value::admits(float result) const {
  if (std::isinf(error)) return true;
  if (std::isnan(exact)) return std::isnan(result);
  return result == exact || std::abs(result - exact) <= error;
}

Value sum_of_terms(double sum, double magnitude, int64_t terms) {
  if (!std::isfinite(sum) || magnitude == 0) return {sum, 0};
  return {sum, kSumBudget * kRoundoff * magnitude + double(terms) * kDenormalStep};
}

Value dot(std::span<const double> a, std::span<const double> b) {
  double sum = 0, magnitude = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    sum += a[i] * b[i];
    magnitude += std::abs(a[i] * b[i]);
  }
  return sum_of_terms(sum, magnitude, std::ssize(a));
}

Value binary(Algorithm algorithm, Value a, Value b) {
  const bool divides = algorithm == binary_div;
  Value y = through(a, b.exact, [&](double v) { return apply(algorithm, v, b.exact); });
  if (b.error != 0) {
    y.error += through(b, divides ? 0 : a.exact, [&](double v) {
                 return apply(algorithm, a.exact, v);
               }).error;
  }
  const bool rounds =
      divides || algorithm == binary_add || algorithm == binary_sub || algorithm == binary_mul;
  return rounds ? rounded_once(y) : rounded(y, 0);
}

Value scaled(Value x, double factor) {
  if (factor == 1) return x;
  return rounded(through(x, 0, [&](double v) { return v * factor; }), 3);
}

Value eltwise(Algorithm algorithm, Value x, double alpha, double beta) {
  const auto linear = [&] { return binary(binary_add, binary(binary_mul, x, {alpha}), {beta}); };
  switch (algorithm) {
    case eltwise_relu:
    case eltwise_relu_use_dst_for_bwd:
      if (alpha == 0) return clip(x, 0, kInfinity);
      return rounded_once(through(x, 0, [&](double v) { return v > 0 ? v : alpha * v; }));
    case eltwise_clip:
    case eltwise_clip_v2:
    case eltwise_clip_v2_use_dst_for_bwd:
      return clip(x, alpha, beta);
    case eltwise_abs:
      return through(x, 0, [](double v) { return std::abs(v); });
    case eltwise_round:
      return through(x, 0, [](double v) { return std::nearbyint(v); });
    case eltwise_square:
      return rounded_once(through(x, 0, [](double v) { return v * v; }));
    case eltwise_sqrt:
    case eltwise_sqrt_use_dst_for_bwd:
      return rounded_once(through(x, 0, [](double v) { return std::sqrt(v); }));
    case eltwise_linear:
      return linear();
    case eltwise_hardsigmoid:
      return clip(linear(), 0, 1);
    case eltwise_hardswish:
      return gated(x, [&](double v) { return clip({alpha * v + beta}, 0, 1).exact; });
    case eltwise_tanh:
    case eltwise_tanh_use_dst_for_bwd:
      return transcendental(x, [](double v) { return std::tanh(v); });
    case eltwise_elu:
    case eltwise_elu_use_dst_for_bwd:
      return transcendental(x, [&](double v) { return v > 0 ? v : alpha * std::expm1(v); });
    case eltwise_logistic:
    case eltwise_logistic_use_dst_for_bwd:
      return transcendental(x, logistic);
    case eltwise_exp:
    case eltwise_exp_use_dst_for_bwd:
      return transcendental(x, [](double v) { return std::exp(v); });
    case eltwise_log:
      return transcendental(x, [](double v) { return std::log(v); });
    case eltwise_pow:
      return binary(binary_mul, transcendental(x, [&](double v) { return std::pow(v, beta); }),
                    {alpha});
    case eltwise_soft_relu:
      return composed(x, [&](double v) { return softplus(alpha * v) / alpha; });
    case eltwise_swish:
      return gated(x, [&](double v) { return logistic(alpha * v); });
    case eltwise_mish:
      return gated(x, [](double v) { return std::tanh(softplus(v)); });
    case eltwise_gelu_erf:
      return gated(x, [](double v) { return std::erfc(-v / std::numbers::sqrt2) / 2; });
    case eltwise_gelu_tanh:
      return gated(x, [](double v) {
        return logistic(std::sqrt(8 / std::numbers::pi) * (v + 0.044715 * v * v * v));
      });
    default:
      throw std::logic_error("not an eltwise algorithm");
  }
}

// clang-format off
#define NAMED(kind, name) NamedAlgorithm{kind##_##name, #name}
// clang-format on

const std::vector<NamedAlgorithm>& eltwise_algorithms() {
  static const std::vector<NamedAlgorithm> all{NAMED(eltwise, relu),
                                               NAMED(eltwise, tanh),
                                               NAMED(eltwise, elu),
                                               NAMED(eltwise, square),
                                               NAMED(eltwise, abs),
                                               NAMED(eltwise, sqrt),
                                               NAMED(eltwise, linear),
                                               NAMED(eltwise, soft_relu),
                                               NAMED(eltwise, hardsigmoid),
                                               NAMED(eltwise, logistic),
                                               NAMED(eltwise, exp),
                                               NAMED(eltwise, gelu_tanh),
                                               NAMED(eltwise, swish),
                                               NAMED(eltwise, log),
                                               NAMED(eltwise, clip),
                                               NAMED(eltwise, clip_v2),
                                               NAMED(eltwise, pow),
                                               NAMED(eltwise, gelu_erf),
                                               NAMED(eltwise, round),
                                               NAMED(eltwise, mish),
                                               NAMED(eltwise, hardswish),
                                               NAMED(eltwise, relu_use_dst_for_bwd),
                                               NAMED(eltwise, tanh_use_dst_for_bwd),
                                               NAMED(eltwise, elu_use_dst_for_bwd),
                                               NAMED(eltwise, sqrt_use_dst_for_bwd),
                                               NAMED(eltwise, logistic_use_dst_for_bwd),
                                               NAMED(eltwise, exp_use_dst_for_bwd),
                                               NAMED(eltwise, clip_v2_use_dst_for_bwd)};
  return all;
}

const std::vector<NamedAlgorithm>& binary_algorithms() {
  static const std::vector<NamedAlgorithm> all{
      NAMED(binary, add),   NAMED(binary, sub), NAMED(binary, mul), NAMED(binary, div),
      NAMED(binary, max),   NAMED(binary, min), NAMED(binary, ge),  NAMED(binary, gt),
      NAMED(binary, le),    NAMED(binary, lt),  NAMED(binary, eq),  NAMED(binary, ne),
      NAMED(binary, select)};
  return all;
}

std::string name_of(Algorithm algorithm) {
  static const std::vector<NamedAlgorithm> others{NAMED(convolution, direct),
                                                  NAMED(convolution, auto),
                                                  NAMED(convolution, winograd),
                                                  NAMED(deconvolution, direct),
                                                  NAMED(pooling, max),
                                                  NAMED(pooling, avg_include_padding),
                                                  NAMED(pooling, avg_exclude_padding)};
  for (const auto* list : {&eltwise_algorithms(), &binary_algorithms(), &others})
    for (const NamedAlgorithm& named : *list)
      if (named.algorithm == algorithm) return named.name;
  throw std::logic_error("an algorithm has no name");
}

}  // namespace harness
