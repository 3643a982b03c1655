// Functions of one input.
#include "cpu/kernels/math.hpp"
#include "cpu/kernels/sweep.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {
namespace {

/// Past these powers of two, a gate is open to the last bit, or shut to any float.
constexpr float kOpen = 30, kShut = -250;

HWY_INLINE Vector clip(Vector x, const Constants& c) { return clamp(x, c.low, c.high); }
HWY_INLINE Vector linear(Vector x, const Constants& c) { return hn::MulAdd(c.alpha, x, c.beta); }
HWY_INLINE Vector abs(Vector x, const Constants&) { return hn::Abs(x); }
HWY_INLINE Vector sqrt(Vector x, const Constants&) { return hn::Sqrt(x); }
HWY_INLINE Vector round(Vector x, const Constants&) { return hn::Round(x); }
HWY_INLINE Vector logarithm(Vector x, const Constants&) { return log(x); }

HWY_INLINE Vector leaky_relu(Vector x, const Constants& c) {
  return hn::IfThenElse(x > hn::Zero(d), x, x * c.alpha);
}

HWY_INLINE Vector hardsigmoid(Vector x, const Constants& c) {
  return clamp(linear(x, c), hn::Zero(d), splat(1));
}

HWY_INLINE Vector hardswish(Vector x, const Constants& c) {
  const Vector gate = linear(x, c);
  return hn::IfThenZeroElse(gate <= hn::Zero(d), x * at_most(gate, 1));
}

HWY_INLINE Vector exponential(Vector x, const Constants&) {
  return exp(clamp(x, splat(-170), splat(170))).value();
}

HWY_INLINE Vector elu(Vector x, const Constants& c) {
  return hn::IfThenElse(x > hn::Zero(d), x, c.alpha * expm1(at_least(x, -20)));
}

HWY_INLINE Vector tanh(Vector x, const Constants&) {
  const Vector size = at_most(hn::Abs(x), 10), grown = expm1(size + size);
  return hn::CopySignToAbs(grown / (grown + splat(2)), x);
}

HWY_INLINE Vector logistic(Vector x, const Constants&) {
  const Vector odds = exp(clamp(x, splat(-170), splat(20))).value();
  return odds / (odds + splat(1));
}

/// `x` times the probability whose odds are `2^log_odds`.
HWY_INLINE Vector gated(Vector x, Vector log_odds) {
  const Exponential odds = exp2(at_most(log_odds, kOpen));
  const Vector gate = odds.mantissa / (odds.value() + splat(1));
  return hn::IfThenZeroElse(log_odds < splat(kShut), odds.power.times(x * gate));
}

HWY_INLINE Vector swish(Vector x, const Constants& c) {
  return gated(x, x * (c.alpha * splat(kLog2e)));
}

HWY_INLINE Vector gelu_tanh(Vector x, const Constants&) {
  using std::numbers::inv_sqrtpi, std::numbers::log2e, std::numbers::sqrt2;
  constexpr double kSlope = 2 * sqrt2 * inv_sqrtpi * log2e;
  return gated(x, x * polynomial(x * x, float(kSlope), float(0.044715 * kSlope)));
}

/// The normal distribution's tail beyond `a` is `exp(-a^2 / 2)` times a ratio of polynomials.
HWY_INLINE Vector gelu_erf(Vector x, const Constants&) {
  const Vector a = at_most(hn::Abs(x), 15), slope = a * splat(-kLog2e / 2);
  const PowerOfTwo power(slope, a);
  const Vector bell = exp2_of_fraction(hn::MulSub(slope, a, power.exponent()));
  const Vector ratio = a * polynomial(a, 0.5f, 0.34494522f, 0.109779045f, 0.014746862f) /
                       polynomial(a, 1.0f, 1.4877714f, 0.9066695f, 0.27482072f, 0.036975194f);
  return at_least(x, 0) - power.times(bell * ratio);
}

/// With `e = exp(x)`, `tanh(log(1 + e))` is `e (e + 2) / (e (e + 2) + 2)`.
HWY_INLINE Vector mish(Vector x, const Constants&) {
  const Vector power = x * splat(kLog2e);
  const Exponential e = exp2(at_most(power, kOpen));
  const Vector more = e.value() + splat(2);
  const Vector gate = e.mantissa * more / hn::MulAdd(e.value(), more, splat(2));
  return hn::IfThenZeroElse(power < splat(kShut), e.power.times(x * gate));
}

/// `beta` is the reciprocal of `alpha`.
HWY_INLINE Vector soft_relu(Vector x, const Constants& c) {
  const Vector power = x * (c.alpha * splat(kLog2e));
  const Exponential e = exp2(at_least(hn::Neg(hn::Abs(power)), kShut));
  const Vector excess = e.power.times(e.mantissa * c.beta * log1p_ratio(e.value()));
  return hn::IfThenElseZero(power > hn::Zero(d), x) + excess;
}

template <int kPower>
HWY_INLINE Vector whole_power(Vector x, const Constants& c) {
  if constexpr (kPower < 0) return c.alpha / x;
  Vector product = splat(1);
  TILEDNN_UNROLL
  for (int i = 0; i < kPower; ++i) product *= x;
  return c.alpha * product;
}

/// Unlike a square root, the power 1/2 is positive at -0 and at minus infinity.
template <bool kReciprocal>
HWY_INLINE Vector half_power(Vector x, const Constants& c) {
  const Vector root = hn::Sqrt(hn::IfThenElse(hn::IsInf(x), hn::Abs(x), x + hn::Zero(d)));
  return kReciprocal ? c.alpha / root : c.alpha * root;
}

HWY_INLINE Vector any_power(Vector x, const Constants& c) {
  const Vector half = c.beta * splat(0.5f), size = pow(hn::Abs(x), c.beta);
  const auto is_whole = hn::Round(c.beta) == c.beta;
  const auto is_odd = hn::AndNot(hn::Round(half) == half, is_whole);
  const auto is_complex = hn::AndNot(is_whole, hn::And(x < hn::Zero(d), hn::IsFinite(x)));
  return c.alpha * hn::IfThenElse(is_complex, hn::NaN(d),
                                  hn::IfThenElse(is_odd, hn::CopySign(size, x), size));
}

using Function = Vector(Vector, const Constants&);

template <Function f>
struct Applied {
  Contiguous x;
  Constants c;

  HWY_INLINE Vector operator()(Dim row, Dim col, Dim count) const {
    return f(x(row, col, count), c);
  }
};

template <Function f, int kUnroll = 1>
void pass(const Pass& p) {
  sweep<kUnroll>(p, Applied<f>{{p.x}, Constants(*p.parameters)});
}

/// For a function so cheap that the loop's own instructions would show.
template <Function f>
constexpr PassKernel kUnrolled = pass<f, 4>;

PassKernel power_kernel(float power) {
  if (power == -1) return pass<whole_power<-1>>;
  if (power == -0.5f) return pass<half_power<true>>;
  if (power == 0) return pass<whole_power<0>>;
  if (power == 0.5f) return pass<half_power<false>>;
  if (power == 1) return kUnrolled<whole_power<1>>;
  if (power == 2) return kUnrolled<whole_power<2>>;
  if (power == 3) return kUnrolled<whole_power<3>>;
  return pass<any_power>;
}

}  // namespace

PassKernel eltwise_kernel(dnnl_alg_kind_t algorithm, Pass::Parameters& parameters) {
  switch (algorithm) {
    case dnnl_eltwise_clip:
      return kUnrolled<clip>;
    case dnnl_eltwise_relu:
    case dnnl_eltwise_relu_use_dst_for_bwd:
      return kUnrolled<leaky_relu>;
    case dnnl_eltwise_linear:
      return kUnrolled<linear>;
    case dnnl_eltwise_abs:
      return kUnrolled<abs>;
    case dnnl_eltwise_round:
      return kUnrolled<round>;
    case dnnl_eltwise_hardsigmoid:
      return kUnrolled<hardsigmoid>;
    case dnnl_eltwise_hardswish:
      return kUnrolled<hardswish>;
    case dnnl_eltwise_square:
      parameters.alpha = 1;
      return power_kernel(2);
    case dnnl_eltwise_pow:
      return power_kernel(parameters.beta);
    case dnnl_eltwise_sqrt:
    case dnnl_eltwise_sqrt_use_dst_for_bwd:
      return pass<sqrt>;
    case dnnl_eltwise_exp:
    case dnnl_eltwise_exp_use_dst_for_bwd:
      return pass<exponential>;
    case dnnl_eltwise_log:
      return pass<logarithm>;
    case dnnl_eltwise_elu:
    case dnnl_eltwise_elu_use_dst_for_bwd:
      return pass<elu>;
    case dnnl_eltwise_tanh:
    case dnnl_eltwise_tanh_use_dst_for_bwd:
      return pass<tanh>;
    case dnnl_eltwise_logistic:
    case dnnl_eltwise_logistic_use_dst_for_bwd:
      return pass<logistic>;
    case dnnl_eltwise_swish:
      return pass<swish>;
    case dnnl_eltwise_gelu_tanh:
      return pass<gelu_tanh>;
    case dnnl_eltwise_gelu_erf:
      return pass<gelu_erf>;
    case dnnl_eltwise_mish:
      return pass<mish>;
    case dnnl_eltwise_soft_relu:
      parameters.beta = 1 / parameters.alpha;
      return pass<soft_relu>;
    default:
      return nullptr;
  }
}

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
