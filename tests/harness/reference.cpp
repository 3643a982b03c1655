#include "harness/reference.hpp"

#include <algorithm>
#include <cmath>

namespace harness::reference {
namespace {

using enum dnnl::algorithm;

constexpr int64_t kNowhere = -1;

std::vector<double> broadcast(const Operand& operand, const Dims& to) {
  if (operand.dims == to) return {operand.values.begin(), operand.values.end()};
  std::vector<double> values;
  for (const int64_t index : broadcast_indices(operand.dims, to))
    values.push_back(operand.values[index]);
  return values;
}

// An operand times its scales.
std::vector<double> input(const Problem& problem, int arg) {
  std::vector<double> values = broadcast(problem.operands.at(arg), problem.dims(arg));
  if (problem.has(scales_of(arg))) {
    const auto scales = broadcast(problem.operands.at(scales_of(arg)), problem.dims(arg));
    for (size_t i = 0; i < values.size(); ++i) values[i] *= scales[i];
  }
  return values;
}

// Adds one more term to each sum.
Value plus(Value sum, Value term) {
  if (sum.error != 0 && std::isfinite(term.exact))
    term.error += sum_of_terms(term.exact, std::abs(term.exact), 0).error;
  return harness::binary(binary_add, sum, term);
}

// For each tap of the window at `pixel`, the source pixel under it, or kNowhere.
std::vector<int64_t> taps_at(const Dims& pixel, const Axes& axes, bool backwards) {
  std::vector<int64_t> taps{0};
  for (size_t i = 0; i < axes.size(); ++i) {
    const Axis& axis = axes[i];
    const int64_t size = backwards ? axis.output() : axis.input;
    std::vector<int64_t> longer;
    for (const int64_t outer : taps) {
      for (int64_t tap = 0; tap < axis.kernel; ++tap) {
        const int64_t shift = tap * (axis.gap + 1) - axis.before;
        int64_t at = pixel[i] * axis.stride + shift;
        if (backwards)
          at = (pixel[i] - shift) % axis.stride == 0 ? (pixel[i] - shift) / axis.stride : kNowhere;
        longer.push_back(outer != kNowhere && at >= 0 && at < size ? outer * size + at : kNowhere);
      }
    }
    taps = std::move(longer);
  }
  return taps;
}

Dims spatial(const Dims& dims) { return {dims.begin() + 2, dims.end()}; }

double largest_magnitude(std::span<const double> values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

double total_magnitude(std::span<const double> values) {
  double total = 0;
  for (const double value : values) total += std::abs(value);
  return total;
}

// A tap that falls on padding may add nothing even when its weight is not finite.
bool pads_a_non_finite_weight(std::span<const double> filter, const std::vector<int64_t>& taps) {
  for (size_t i = 0; i < filter.size(); ++i)
    if (!std::isfinite(filter[i]) && taps[i % taps.size()] == kNowhere) return true;
  return false;
}

Value select(Value condition, Value chosen, Value otherwise) {
  return condition.exact != 0 ? chosen : otherwise;
}

void apply_post_op(const Problem& problem, size_t index, std::vector<Value>& values) {
  const auto& [kind, algorithm, alpha, beta] = problem.post_ops[index];
  const auto operand_if_any = [&](int arg) {
    return problem.has(arg) ? operand(problem, arg) : std::vector<Value>();
  };
  const auto second = operand_if_any(of_post_op(index, kind == PostOp::kPrelu ? kWeights : kSrc1));
  const auto condition = operand_if_any(of_post_op(index, kCondition));
  const std::vector<float>& old = problem.operands.at(problem.in_place ? kSrc : kDst).values;
  for (size_t i = 0; i < values.size(); ++i) {
    Value& x = values[i];
    if (kind == PostOp::kEltwise)
      x = eltwise(algorithm, x, alpha, beta);
    else if (kind == PostOp::kSum)
      x = plus(x, harness::binary(binary_mul, {old[i]}, {alpha}));
    else if (kind == PostOp::kPrelu)
      x = eltwise(eltwise_relu, x, second[i].exact, 0);
    else if (algorithm == binary_select)
      x = select(condition[i], x, second[i]);
    else
      x = harness::binary(algorithm, x, second[i]);
  }
}

}  // namespace

// With no axes, and the source's other dimensions as channels, this is an inner product too.
std::vector<Value> convolution(const Problem& problem, const Axes& axes, Algorithm algorithm) {
  const Dims &src_dims = problem.dims(kSrc), &dst_dims = problem.dims(kDst);
  std::vector<Value> result(product(dst_dims));
  if (result.empty()) return result;
  const std::vector<double> src = input(problem, kSrc), weights = input(problem, kWeights);
  const bool grouped = problem.dims(kWeights).size() > src_dims.size();
  const int64_t groups = grouped ? problem.dims(kWeights)[0] : 1, filters = dst_dims[1] / groups;
  const int64_t length = std::ssize(weights) / dst_dims[1];
  const int64_t channels = length / product(each(axes, &Axis::kernel));
  const int64_t src_pixels = axes.empty() ? 1 : product(spatial(src_dims));
  const int64_t dst_pixels = product(spatial(dst_dims));
  const bool may_be_winograd = algorithm == convolution_auto || algorithm == convolution_winograd;

  const auto filter = [&](int64_t channel) {
    return std::span(weights).subspan(channel * length, length);
  };
  std::vector<double> filter_magnitudes(dst_dims[1]), window;
  for (int64_t channel = 0; channel < dst_dims[1]; ++channel)
    filter_magnitudes[channel] = total_magnitude(filter(channel));

  for (int64_t pixel = 0; pixel < dst_pixels; ++pixel) {
    const auto taps =
        taps_at(index_at(pixel, spatial(dst_dims)), axes, algorithm == deconvolution_direct);
    for (int64_t part = 0; part < dst_dims[0] * groups; ++part) {  // Each group of each image.
      window.clear();
      for (int64_t plane = part * channels; plane < (part + 1) * channels; ++plane)
        for (const int64_t tap : taps)
          window.push_back(tap == kNowhere ? 0 : src[plane * src_pixels + tap]);
      const double largest = may_be_winograd ? largest_magnitude(window) : 0;

      for (int64_t plane = part * filters; plane < (part + 1) * filters; ++plane) {
        const int64_t channel = plane % dst_dims[1];
        Value sum = dot(window, filter(channel));
        if (std::isfinite(sum.exact))
          sum.error = std::max(sum.error, kWinogradBound * filter_magnitudes[channel] * largest);
        else if (pads_a_non_finite_weight(filter(channel), taps))
          sum = kUndetermined;
        if (problem.has(kBias)) sum = plus(sum, {problem.operands.at(kBias).values[channel]});
        result[plane * dst_pixels + pixel] = sum;
      }
    }
  }
  return result;
}

std::vector<Value> pooling(const Problem& problem, const Axes& axes, Algorithm algorithm) {
  const Dims& dst_dims = problem.dims(kDst);
  const std::vector<double> src = input(problem, kSrc);
  const int64_t src_pixels = product(spatial(problem.dims(kSrc)));
  const int64_t dst_pixels = product(spatial(dst_dims));
  std::vector<Value> result(product(dst_dims));
  for (int64_t pixel = 0; pixel < dst_pixels; ++pixel) {
    std::vector<int64_t> taps = taps_at(index_at(pixel, spatial(dst_dims)), axes, false);
    const double padded = std::erase(taps, kNowhere);
    const double divisor = taps.size() + (algorithm == pooling_avg_include_padding ? padded : 0);
    for (int64_t plane = 0; plane < dst_dims[0] * dst_dims[1]; ++plane) {
      double largest = -kInfinity, sum = 0, magnitude = 0;
      for (const int64_t tap : taps) {
        const double x = src[plane * src_pixels + tap];
        if (x > largest || std::isnan(x)) largest = x;
        sum += x;
        magnitude += std::abs(x);
      }
      result[plane * dst_pixels + pixel] =
          algorithm == pooling_max ? Value{largest}
                                   : sum_of_terms(sum / divisor, magnitude / divisor, 1);
    }
  }
  return result;
}

std::vector<Value> matmul(const Problem& problem) {
  const auto batch = [&](int arg) {
    return Dims(problem.dims(arg).begin(), problem.dims(arg).end() - 2);
  };
  const auto left_matrix = broadcast_indices(batch(kSrc), batch(kDst));
  const auto right_matrix = broadcast_indices(batch(kWeights), batch(kDst));
  const std::vector<double> left = input(problem, kSrc), right = input(problem, kWeights);
  const int64_t rows = problem.dims(kDst).rbegin()[1], columns = problem.dims(kDst).back();
  const int64_t depth = problem.dims(kSrc).back();

  std::vector<Value> result(product(problem.dims(kDst)));
  std::vector<double> column(depth);
  for (size_t matrix = 0; matrix < left_matrix.size(); ++matrix) {
    for (int64_t n = 0; n < columns; ++n) {
      for (int64_t k = 0; k < depth; ++k)
        column[k] = right[(right_matrix[matrix] * depth + k) * columns + n];
      for (int64_t m = 0; m < rows; ++m) {
        const auto row = std::span(left).subspan((left_matrix[matrix] * rows + m) * depth, depth);
        result[(matrix * rows + m) * columns + n] = dot(row, column);
      }
    }
  }
  if (problem.has(kBias))
    std::ranges::transform(result, operand(problem, kBias), result.begin(), plus);
  return result;
}

std::vector<Value> binary(const Problem& problem, Algorithm algorithm) {
  std::vector<Value> result = operand(problem, kSrc);
  const std::vector<Value> second = operand(problem, kSrc1);
  const bool selects = algorithm == binary_select;
  const std::vector<Value> condition =
      selects ? operand(problem, kCondition) : std::vector<Value>();
  for (size_t i = 0; i < result.size(); ++i) {
    result[i] = selects ? select(condition[i], result[i], second[i])
                        : harness::binary(algorithm, result[i], second[i]);
  }
  return result;
}

std::vector<Value> operand(const Problem& problem, int arg) {
  const std::vector<double> plain = broadcast(problem.operands.at(arg), problem.dims(kDst));
  std::vector<Value> values(plain.size());
  for (size_t i = 0; i < values.size(); ++i) values[i] = {plain[i]};
  if (problem.has(scales_of(arg))) {
    const auto scales = broadcast(problem.operands.at(scales_of(arg)), problem.dims(kDst));
    std::ranges::transform(values, scales, values.begin(), scaled);
  }
  return values;
}

std::vector<Value> result(const Problem& problem) {
  std::vector<Value> values = problem.compute(problem);
  for (size_t index = 0; index < problem.post_ops.size(); ++index)
    apply_post_op(problem, index, values);
  if (problem.has(scales_of(kDst))) {
    const auto scales = broadcast(problem.operands.at(scales_of(kDst)), problem.dims(kDst));
    for (size_t i = 0; i < values.size(); ++i) values[i] = scaled(values[i], 1 / scales[i]);
  }
  return values;
}

}  // namespace harness::reference
