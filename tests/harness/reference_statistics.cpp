// The reference for operations built on reductions: softmax, normalization and reduction itself.
#include <algorithm>
#include <cmath>

#include "harness/reference.hpp"

namespace harness::reference {
namespace {

using enum dnnl::algorithm;

using Flag = dnnl::normalization_flags;

// A partition of a tensor's elements, which are numbered in row-major order.
struct Parts {
  // Elements that broadcast from the same element of `reduced` go together.
  Parts(const Dims& reduced, const Dims& dims)
      : count(product(reduced)), of(broadcast_indices(reduced, dims)) {}

  template <class Term>
  std::vector<Sum> sums(Term term) const {
    std::vector<Sum> all(count);
    for (size_t i = 0; i < of.size(); ++i) all[of[i]].add(term(i));
    return all;
  }

  template <class Term>
  Values means(Term term) const {
    Values all(count);
    std::ranges::transform(sums(term), all.begin(), &Sum::mean);
    return all;
  }

  Values folds(const Values& values, Algorithm operation, double start) const {
    Values all(count, {start});
    for (size_t i = 0; i < of.size(); ++i)
      all[of[i]] = operation == binary_mul ? all[of[i]] * values[i]
                                           : harness::binary(operation, all[of[i]], values[i]);
    return all;
  }

  int64_t count;
  std::vector<int64_t> of;
};

Parts by_index_along(size_t axis, const Dims& dims) {
  Dims reduced(dims.size(), 1);
  reduced[axis] = dims[axis];
  return {reduced, dims};
}

Parts lines_along(size_t axis, const Dims& dims) {
  Dims reduced = dims;
  reduced[axis] = 1;
  return {reduced, dims};
}

Parts sharing_statistics(const Normalization& how, const Dims& dims) {
  if (how.kind == Normalization::kBatch) return by_index_along(1, dims);
  if (how.kind == Normalization::kLayer) return lines_along(dims.size() - 1, dims);
  return lines_along(2,
                     {dims[0], how.groups, product({dims.begin() + 1, dims.end()}) / how.groups});
}

// It multiplies the result of a softmax or a normalization, not the source.
double source_scale(const Problem& problem) {
  return problem.has(scales_of(kSrc)) ? problem.operands.at(scales_of(kSrc)).stored()[0] : 1;
}

// What the forward and the backward pass both need.
struct Normalized {
  Normalized(const Problem& problem, const Normalization& how)
      : parts(sharing_statistics(how, problem.dims(kSrc))),
        channels(
            by_index_along(how.kind == Normalization::kLayer ? problem.dims(kSrc).size() - 1 : 1,
                           problem.dims(kSrc))),
        scale(problem.has(kScale) ? operand(problem, kScale) : Values(channels.count, {1})),
        mean(parts.count),
        values(parts.of.size()) {
    const std::vector<double> src = problem.operands.at(kSrc).stored();
    const bool given = problem.forward || how.has(Flag::use_global_stats);
    if (!how.has(Flag::rms_norm))
      mean = given ? operand(problem, kMean) : parts.means([&](size_t i) { return Value{src[i]}; });
    // x * a + b is as good a form as (x - mean) * a: it rounds the mean's share apart.
    for (size_t i = 0; i < src.size(); ++i)
      values[i] = Value{src[i]} - mean[parts.of[i]] * Value{1};
    variance =
        given ? operand(problem, kVariance)
              : parts.means([&](size_t i) { return harness::eltwise(eltwise_square, values[i]); });
    for (const Value spread : variance)
      inverse_deviation.push_back(Value{1} /
                                  harness::eltwise(eltwise_sqrt, spread + Value{how.epsilon}));
    for (size_t i = 0; i < src.size(); ++i) values[i] = values[i] * inverse_deviation[parts.of[i]];
  }

  Parts parts, channels;
  Values scale, mean, variance, inverse_deviation, values;
};

bool fuses_relu(const Normalization& how) {
  return how.has(Flag::fuse_norm_relu) || how.has(Flag::fuse_norm_add_relu);
}

Results normalize(const Problem& problem, const Normalization& how) {
  const Normalized x(problem, how);
  const Values shift = problem.has(kShift) ? operand(problem, kShift) : Values(x.channels.count);
  const Values addend = problem.has(kSrc1) ? operand(problem, kSrc1) : Values();
  const double factor = source_scale(problem);
  Values dst(x.values.size());
  for (size_t i = 0; i < dst.size(); ++i) {
    dst[i] = scaled(x.values[i] * x.scale[x.channels.of[i]] + shift[x.channels.of[i]], factor);
    if (!addend.empty()) dst[i] = dst[i] + addend[i];
    if (fuses_relu(how)) dst[i] = harness::eltwise(eltwise_relu, dst[i]);
  }
  return {{kDst, dst}, {kMean, x.mean}, {kVariance, x.variance}};
}

// The gradient that passes a fused ReLU. Where rounding decides whether it was open, either will
// do.
Values gradient_through_relu(const Problem& problem, const Normalization& how) {
  Values gradient = operand(problem, kDiffDst);
  if (!fuses_relu(how)) return gradient;
  const Values dst = normalize(problem.forward_pass(), how).at(kDst);
  for (size_t i = 0; i < gradient.size(); ++i) {
    if (dst[i].exact > dst[i].error) continue;
    const bool shut = dst[i].exact == 0 && dst[i].error == 0;
    gradient[i] = chained(gradient[i], shut ? Value{0} : Value{0.5, 0.5});
    if (!std::isfinite(gradient[i].exact) || std::isnan(dst[i].exact)) gradient[i] = kUndetermined;
  }
  return gradient;
}

Results normalization_gradients(const Problem& problem, const Normalization& how) {
  const Normalized x(problem, how);
  const Values gradient = gradient_through_relu(problem, how);
  Values src(gradient.size());
  for (size_t i = 0; i < src.size(); ++i) src[i] = gradient[i] * x.scale[x.channels.of[i]];
  const double terms = double(src.size()) / double(x.parts.count);
  const Values through_mean = x.parts.means([&](size_t i) { return src[i]; });
  const Values through_variance = x.parts.means([&](size_t i) { return src[i] * x.values[i]; });
  for (size_t i = 0; i < src.size(); ++i) {
    const int64_t part = x.parts.of[i];
    if (!how.has(Flag::use_global_stats)) {
      src[i] = src[i] - x.values[i] * through_variance[part];
      if (!how.has(Flag::rms_norm)) src[i] = src[i] - through_mean[part];
    }
    src[i] = src[i] * x.inverse_deviation[part];
    // The factor of x - mean is a sum whose terms may underflow, before or after they are scaled.
    const double inverse = x.inverse_deviation[part].exact;
    const double steps =
        std::abs(x.values[i].exact / inverse) * (terms + inverse * inverse * inverse);
    if (std::isfinite(steps + src[i].exact)) src[i].error += steps * precision.denormal_step;
  }
  return {{kDiffSrc, src},
          {gradient_of(kSrc1), gradient},
          {gradient_of(kScale),
           totals(x.channels.sums([&](size_t i) { return gradient[i] * x.values[i]; }))},
          {gradient_of(kShift), totals(x.channels.sums([&](size_t i) { return gradient[i]; }))}};
}

Results softmax_gradient(const Problem& problem, bool logarithm, const Parts& lines) {
  const Values dst = operand(problem, kDst);
  Values values = operand(problem, kDiffDst);
  const Values sums =
      totals(lines.sums([&](size_t i) { return logarithm ? values[i] : values[i] * dst[i]; }));
  for (size_t i = 0; i < values.size(); ++i) {
    const Value sum = sums[lines.of[i]];
    values[i] = logarithm ? values[i] - harness::eltwise(eltwise_exp, dst[i]) * sum
                          : values[i] * dst[i] - sum * dst[i];
  }
  return {{kDiffSrc, values}};
}

}  // namespace

Results softmax(const Problem& problem, Algorithm algorithm, int axis) {
  const bool logarithm = algorithm == softmax_log;
  const Parts lines = lines_along(axis, problem.dims(kDst));
  if (problem.forward) return softmax_gradient(problem, logarithm, lines);

  const double factor = source_scale(problem);
  Values values;
  for (const double x : problem.operands.at(kSrc).stored()) values.push_back({x});
  const Values largest = lines.folds(values, binary_max, -kInfinity);
  Values powers(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = values[i] - largest[lines.of[i]];
    powers[i] = harness::eltwise(eltwise_exp, values[i]);
  }
  Values sums = totals(lines.sums([&](size_t i) { return powers[i]; }));
  if (logarithm)
    for (Value& sum : sums) sum = harness::eltwise(eltwise_log, sum);
  for (size_t i = 0; i < values.size(); ++i)
    values[i] =
        scaled(logarithm ? values[i] - sums[lines.of[i]] : powers[i] / sums[lines.of[i]], factor);
  return {{kDst, values}};
}

Results normalization(const Problem& problem, const Normalization& how) {
  return problem.forward ? normalization_gradients(problem, how) : normalize(problem, how);
}

Results reduction(const Problem& problem, Algorithm algorithm, double p, double epsilon) {
  const Parts parts(problem.dims(kDst), problem.dims(kSrc));
  const Values src = operand(problem, kSrc);
  const auto element = [&](size_t i) { return src[i]; };
  if (algorithm == reduction_max) return {{kDst, parts.folds(src, binary_max, -kInfinity)}};
  if (algorithm == reduction_min) return {{kDst, parts.folds(src, binary_min, kInfinity)}};
  if (algorithm == reduction_mul) return {{kDst, parts.folds(src, binary_mul, 1)}};
  if (algorithm == reduction_sum) return {{kDst, totals(parts.sums(element))}};
  if (algorithm == reduction_mean) return {{kDst, parts.means(element)}};

  const bool adds =
      algorithm == reduction_norm_lp_sum || algorithm == reduction_norm_lp_power_p_sum;
  const bool takes_root = algorithm == reduction_norm_lp_sum || algorithm == reduction_norm_lp_max;
  Values norms = totals(parts.sums([&](size_t i) { return power({std::abs(src[i].exact)}, p); }));
  for (Value& norm : norms) {
    norm = harness::binary(adds ? binary_add : binary_max, norm, {epsilon});
    if (takes_root) norm = power(norm, 1 / p);
  }
  return {{kDst, norms}};
}

}  // namespace harness::reference
