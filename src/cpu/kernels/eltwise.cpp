// Functions of one input, each with its derivative.
#include "cpu/kernels/applied.hpp"
#include "cpu/kernels/powers.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {
namespace {

// A `slope` is a derivative in terms of the source; a `slope_from_result`, of the destination.

HWY_INLINE Vector clip_slope(Vector x, const Constants& c) {
  return one_if(hn::And(x > c.alpha, x <= c.beta));
}
HWY_INLINE Vector open_clip_slope(Vector x, const Constants& c) {
  return one_if(hn::And(x > c.alpha, x < c.beta));
}

HWY_INLINE Vector linear(Vector x, const Constants& c) { return hn::MulAdd(c.alpha, x, c.beta); }
HWY_INLINE Vector round(Vector x, const Constants&) { return hn::Round(x); }

HWY_INLINE Vector abs(Vector x, const Constants&) { return hn::Abs(x); }
HWY_INLINE Vector abs_slope(Vector x, const Constants&) {
  return one_if(x > hn::Zero(d)) - one_if(x < hn::Zero(d));
}

HWY_INLINE Vector sqrt(Vector x, const Constants&) { return hn::Sqrt(x); }
HWY_INLINE Vector sqrt_slope(Vector x, const Constants&) { return splat(0.5) / hn::Sqrt(x); }
HWY_INLINE Vector sqrt_slope_from_result(Vector y, const Constants&) { return splat(0.5) / y; }

HWY_INLINE Vector relu_slope(Vector x, const Constants& c) {
  return hn::IfThenElse(x > hn::Zero(d), splat(1), c.alpha);
}

HWY_INLINE Vector hardsigmoid(Vector x, const Constants& c) {
  return clamp(linear(x, c), hn::Zero(d), splat(1));
}
HWY_INLINE Vector hardsigmoid_slope(Vector x, const Constants& c) {
  const Vector gate = linear(x, c);
  return hn::IfThenZeroElse(hn::Or(gate <= hn::Zero(d), gate >= splat(1)), c.alpha);
}

HWY_INLINE Vector hardswish(Vector x, const Constants& c) {
  const Vector gate = linear(x, c);
  return hn::IfThenZeroElse(gate <= hn::Zero(d), x * at_most(gate, 1));
}
HWY_INLINE Vector hardswish_slope(Vector x, const Constants& c) {
  const Vector gate = linear(x, c), between = linear(x + x, c);
  return hn::IfThenZeroElse(gate <= hn::Zero(d),
                            hn::IfThenElse(gate >= splat(1), splat(1), between));
}

HWY_INLINE Vector exponential(Vector x, const Constants&) { return exp_of_any(x); }
HWY_INLINE Vector logarithm(Vector x, const Constants&) { return log(x); }

HWY_INLINE Vector elu(Vector x, const Constants& c) {
  return hn::IfThenElse(x > hn::Zero(d), x, c.alpha * expm1(at_least(x, -kDwarfingPower * kLn2)));
}
HWY_INLINE Vector elu_slope(Vector x, const Constants& c) {
  const Exponential e = exp(at_least(x, -kFarPower * kLn2));
  return hn::IfThenElse(x > hn::Zero(d), splat(1), e.power.times(c.alpha * e.mantissa));
}
HWY_INLINE Vector elu_slope_from_result(Vector y, const Constants& c) {
  return hn::IfThenElse(y > hn::Zero(d), splat(1), y + c.alpha);
}

/// `factor` times the slope of the logistic function.
HWY_INLINE Vector hump(Vector x, Real factor) {
  const Exponential e = exp(at_least(hn::Neg(hn::Abs(x)), -kFarPower * kLn2));
  const Vector more = e.value() + splat(1);
  return e.power.times(e.mantissa * splat(factor) / (more * more));
}

HWY_INLINE Vector hyperbolic_tangent(Vector x, const Constants&) { return tanh(x); }
HWY_INLINE Vector tanh_slope(Vector x, const Constants&) { return hump(x + x, 4); }
HWY_INLINE Vector tanh_slope_from_result(Vector y, const Constants&) {
  return (splat(1) - y) * (splat(1) + y);
}

HWY_INLINE Vector sigmoid(Vector x, const Constants&) { return logistic(x); }
HWY_INLINE Vector sigmoid_slope(Vector x, const Constants&) { return hump(x, 1); }
HWY_INLINE Vector sigmoid_slope_from_result(Vector y, const Constants&) {
  return y * (splat(1) - y);
}

/// A gate whose odds of being open are `2^power`.
struct Gate {
  HWY_INLINE explicit Gate(Vector power)
      : power(power), odds(exp2(at_most(power, kDwarfingPower))) {}

  /// `x` times the odds' power of two; 0 if the gate is shut, whatever `x` is.
  HWY_INLINE Vector scaled(Vector x) const {
    return hn::IfThenZeroElse(power < splat(-kFarPower), odds.power.times(x));
  }
  /// 0 if the gate is wide open, whatever `x` is.
  HWY_INLINE Vector unless_open(Vector x) const {
    return hn::IfThenZeroElse(power > splat(kDwarfingPower), x);
  }
  HWY_INLINE Vector pass(Vector x) const {
    return scaled(x * (odds.mantissa / (odds.value() + splat(1))));
  }
  /// Of `pass(x)`, where `growth` is `x` times the derivative of the odds' natural logarithm.
  HWY_INLINE Vector slope(Vector growth) const {
    const Vector shut = splat(1) / (odds.value() + splat(1));
    return scaled(odds.mantissa * shut * hn::MulAdd(unless_open(growth), shut, splat(1)));
  }

  Vector power;
  Exponential odds;
};

/// The chance that a gate is open, given odds against of `2^power`, for `power <= kVanishingPower`.
/// Where it is denormal it lacks fewer bits than the rounding of a modest `x` costs `x` times it.
HWY_INLINE Vector chance(Vector power) {
  constexpr double kUnit = two_to(-int(kDwarfingPower));  // keeps such odds from overflowing
  return splat(kUnit) / (quick_exp2<-64>(power, kUnit) + splat(kUnit));
}

/// Swish, for an `alpha` of 1 or more. `beta` is an `x` at which the gate is shut.
HWY_INLINE Vector steep_swish(Vector x, const Constants& c) {
  x = at_least(x, c.beta);
  return x * chance(x * (c.alpha * splat(-kLog2e)));
}
HWY_INLINE Vector swish(Vector x, const Constants& c) {
  return Gate(x * (c.alpha * splat(kLog2e))).pass(x);
}
HWY_INLINE Vector swish_slope(Vector x, const Constants& c) {
  return Gate(x * (c.alpha * splat(kLog2e))).slope(x * c.alpha);
}

constexpr double kDensity = std::numbers::inv_sqrtpi / std::numbers::sqrt2;  ///< the normal's, at 0
constexpr double kLinear = 4 * kDensity, kCubic = 0.044715 * kLinear;

/// The logarithm of the odds that the gate is open, times `factor`.
HWY_INLINE Vector gelu_odds(Vector x, double factor) {
  return x * polynomial(x * x, kLinear * factor, kCubic * factor);
}
HWY_INLINE Vector gelu_tanh(Vector x, const Constants&) {
  x = at_least(x, kIsDouble ? -21.6 : -11.2);
  return x * chance(gelu_odds(x, -std::numbers::log2e));
}
HWY_INLINE Vector gelu_tanh_slope(Vector x, const Constants&) {
  return Gate(gelu_odds(x, std::numbers::log2e)).slope(x * polynomial(x * x, kLinear, 3 * kCubic));
}

HWY_INLINE Vector gelu_erf(Vector x, const Constants&) {
  const Bell bell(x);
  const Vector a = bell.distance, height = quick_exp2<-kVanishingPower>(a * splat(-kLog2e / 2) * a);
  return hn::NegMulAdd(height, bell.tail(a), at_least(x, 0));
}
HWY_INLINE Vector gelu_erf_slope(Vector x, const Constants&) {
  const Bell bell(x);
  const Vector ratio = hn::NegMulAdd(bell.distance, splat(kDensity), bell.tail(splat(1)));
  const Vector on_left = bell.height.power.times(bell.height.mantissa * ratio);
  return hn::IfThenElse(x > hn::Zero(d), splat(1) - on_left, on_left);
}

// With `e = exp(x)`, `tanh(log(1 + e))` is `e (e + 2) / (e (e + 2) + 2)`.
HWY_INLINE Vector mish(Vector x, const Constants&) {
  x = at_least(x, -kFarPower * kLn2);
  const Vector e = Gate(x * splat(kLog2e)).odds.value(), more = e + splat(2);
  return x * (e * more / hn::MulAdd(e, more, splat(2)));
}
HWY_INLINE Vector mish_slope(Vector x, const Constants&) {
  const Gate gate(x * splat(kLog2e));
  const Vector e = gate.odds.value(), more = e + splat(2);
  const Vector inverse = splat(1) / hn::MulAdd(e, more, splat(2));
  const Vector bend = gate.unless_open(x) * hn::MulAdd(e, splat(4), splat(4));
  return gate.scaled(gate.odds.mantissa * inverse * hn::MulAdd(bend, inverse, more));
}

/// `beta` is the reciprocal of `alpha`.
HWY_INLINE Vector soft_relu(Vector x, const Constants& c) {
  const Vector power = x * (c.alpha * splat(kLog2e));
  const Exponential e = exp2(at_least(hn::Neg(hn::Abs(power)), -kFarPower));
  const Vector excess = e.power.times(e.mantissa * c.beta * log1p_ratio(e.value()));
  return hn::IfThenElseZero(power > hn::Zero(d), x) + excess;
}
HWY_INLINE Vector soft_relu_slope(Vector x, const Constants& c) { return logistic(c.alpha * x); }

template <int kHalves>
HWY_INLINE Vector scaled_power(Vector x, const Constants& c) {
  return c.alpha * simple_power<kHalves>(x);
}
template <int kMore>
HWY_INLINE Vector any_power(Vector x, const Constants& c) {
  return c.alpha * pow<kMore>(x, c.beta);
}

/// For a function so cheap that the loop's own instructions would show.
template <Function f>
constexpr PassKernel kUnrolled = forward<f, 4>;

/// For the functions that networks spend most time in, if there are registers for two at once.
template <Function f>
constexpr PassKernel kPaired = forward<f, kRegisters / 16>;

template <Function slope>
constexpr PassKernel kBackward = forward<slope, 1, true>;

struct Both {
  PassKernel forward, backward;
};

/// The slope's kernel wants `alpha * beta` for `alpha`.
Both power_kernels(Real power) {
  if (power == -1) return {forward<scaled_power<-2>>, kBackward<any_power<-1>>};
  if (power == -0.5) return {forward<scaled_power<-1>>, kBackward<any_power<-1>>};
  if (power == 0) return {forward<scaled_power<0>>, kBackward<scaled_power<0>>};
  if (power == 0.5) return {forward<scaled_power<1>>, kBackward<scaled_power<-1>>};
  if (power == 1) return {kUnrolled<scaled_power<2>>, kBackward<scaled_power<0>>};
  if (power == 2) return {kUnrolled<scaled_power<4>>, kBackward<scaled_power<2>>};
  if (power == 3) return {kUnrolled<scaled_power<6>>, kBackward<scaled_power<4>>};
  return {forward<any_power<0>>, kBackward<any_power<-1>>};
}

Both find_kernels(dnnl_alg_kind_t algorithm, bool is_backward, Real& alpha, Real& beta) {
  switch (algorithm) {
    case dnnl_eltwise_clip:
      return {nullptr, kBackward<clip_slope>};
    case dnnl_eltwise_clip_v2:
    case dnnl_eltwise_clip_v2_use_dst_for_bwd:
      return {nullptr, kBackward<open_clip_slope>};
    case dnnl_eltwise_relu:
    case dnnl_eltwise_relu_use_dst_for_bwd:
      return {nullptr, forward<relu_slope, 4, true>};
    case dnnl_eltwise_linear:
      return {nullptr, kBackward<scaled_power<0>>};
    case dnnl_eltwise_abs:
      return {kUnrolled<abs>, kBackward<abs_slope>};
    case dnnl_eltwise_round:
      return {kUnrolled<round>, nullptr};
    case dnnl_eltwise_hardsigmoid:
      return {kUnrolled<hardsigmoid>, kBackward<hardsigmoid_slope>};
    case dnnl_eltwise_hardswish:
      return {kUnrolled<hardswish>, kBackward<hardswish_slope>};
    case dnnl_eltwise_square:
      alpha = 1;
      beta = 2;
      [[fallthrough]];
    case dnnl_eltwise_pow:
      if (is_backward) alpha *= beta;
      return power_kernels(beta);
    case dnnl_eltwise_sqrt:
      return {forward<sqrt>, kBackward<sqrt_slope>};
    case dnnl_eltwise_sqrt_use_dst_for_bwd:
      return {forward<sqrt>, kBackward<sqrt_slope_from_result>};
    case dnnl_eltwise_exp:
      return {forward<exponential>, kBackward<exponential>};
    case dnnl_eltwise_exp_use_dst_for_bwd:
      alpha = 1;
      return {forward<exponential>, kBackward<scaled_power<2>>};
    case dnnl_eltwise_log:
      alpha = 1;
      return {forward<logarithm>, kBackward<scaled_power<-2>>};
    case dnnl_eltwise_elu:
      return {forward<elu>, kBackward<elu_slope>};
    case dnnl_eltwise_elu_use_dst_for_bwd:
      return {forward<elu>, kBackward<elu_slope_from_result>};
    case dnnl_eltwise_tanh:
      return {kPaired<hyperbolic_tangent>, kBackward<tanh_slope>};
    case dnnl_eltwise_tanh_use_dst_for_bwd:
      return {kPaired<hyperbolic_tangent>, kBackward<tanh_slope_from_result>};
    case dnnl_eltwise_logistic:
      return {kPaired<sigmoid>, kBackward<sigmoid_slope>};
    case dnnl_eltwise_logistic_use_dst_for_bwd:
      return {kPaired<sigmoid>, kBackward<sigmoid_slope_from_result>};
    case dnnl_eltwise_swish:
      beta = -kVanishingPower * kLn2 / alpha;
      return {alpha >= 1 ? kPaired<steep_swish> : forward<swish>, kBackward<swish_slope>};
    case dnnl_eltwise_gelu_tanh:
      return {kPaired<gelu_tanh>, kBackward<gelu_tanh_slope>};
    case dnnl_eltwise_gelu_erf:
      return {kPaired<gelu_erf>, kBackward<gelu_erf_slope>};
    case dnnl_eltwise_mish:
      return {forward<mish>, kBackward<mish_slope>};
    case dnnl_eltwise_soft_relu:
      beta = 1 / alpha;
      return {forward<soft_relu>, kBackward<soft_relu_slope>};
    default:
      return {};
  }
}

}  // namespace

PassKernel eltwise_kernel(dnnl_alg_kind_t algorithm, bool is_backward, Real& alpha, Real& beta) {
  const Both kernels = find_kernels(algorithm, is_backward, alpha, beta);
  return is_backward ? kernels.backward : kernels.forward;
}

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
