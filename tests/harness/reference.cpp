#include "harness/reference.hpp"

#include <algorithm>
#include <cmath>

namespace harness::reference {
namespace {

using enum dnnl::algorithm;

std::vector<double> broadcast(const Operand& operand, const Dims& to) {
  std::vector<double> stored = operand.stored(), values;
  if (operand.dims == to) return stored;
  for (const int64_t index : broadcast_indices(operand.dims, to)) values.push_back(stored[index]);
  return values;
}

Value select(Value condition, Value chosen, Value otherwise) {
  return condition.exact != 0 ? chosen : otherwise;
}

void apply_post_op(const Problem& problem, size_t index, Values& values) {
  const auto& [kind, algorithm, alpha, beta] = problem.post_ops[index];
  const auto operand_if_any = [&](int arg) {
    return problem.has(arg) ? operand(problem, arg, problem.dims(kDst)) : Values();
  };
  const auto second = operand_if_any(of_post_op(index, kind == PostOp::kPrelu ? kWeights : kSrc1));
  const auto condition = operand_if_any(of_post_op(index, kCondition));
  const std::vector<double> old =
      problem.operands.at(problem.in_place ? problem.input : kDst).stored();
  for (size_t i = 0; i < values.size(); ++i) {
    Value& x = values[i];
    if (kind == PostOp::kEltwise)
      x = harness::eltwise(algorithm, x, alpha, beta);
    else if (kind == PostOp::kSum)
      x = plus(x, harness::binary(binary_mul, {old[i]}, {alpha}));
    else if (kind == PostOp::kPrelu)
      x = harness::eltwise(eltwise_relu, x, second[i].exact, 0);
    else if (algorithm == binary_select)
      x = select(condition[i], x, second[i]);
    else
      x = harness::binary(algorithm, x, second[i]);
  }
}

}  // namespace

Results results(const Problem& problem) {
  precision = problem.operands.at(problem.output).type() == kF64 ? kDouble : kSingle;
  Results all = problem.compute(problem);
  Values& values = all.at(problem.output);
  for (size_t index = 0; index < problem.post_ops.size(); ++index)
    apply_post_op(problem, index, values);
  if (problem.has(scales_of(kDst))) {
    const auto scales = broadcast(problem.operands.at(scales_of(kDst)), problem.dims(kDst));
    for (size_t i = 0; i < values.size(); ++i) values[i] = scaled(values[i], 1 / scales[i]);
  }
  return all;
}

Values operand(const Problem& problem, int arg, const Dims& dims) {
  const std::vector<double> plain = broadcast(problem.operands.at(arg), dims);
  Values values(plain.size());
  for (size_t i = 0; i < values.size(); ++i) values[i] = {plain[i]};
  if (problem.has(scales_of(arg))) {
    const auto scales = broadcast(problem.operands.at(scales_of(arg)), dims);
    std::ranges::transform(values, scales, values.begin(), scaled);
  }
  return values;
}

std::vector<double> input(const Problem& problem, int arg) {
  std::vector<double> values = broadcast(problem.operands.at(arg), problem.dims(arg));
  if (problem.has(scales_of(arg))) {
    const auto scales = broadcast(problem.operands.at(scales_of(arg)), problem.dims(arg));
    for (size_t i = 0; i < values.size(); ++i) values[i] *= scales[i];
  }
  return values;
}

Value plus(Value sum, Value term) {
  if (sum.error != 0 && std::isfinite(term.exact))
    term.error += sum_of_terms(term.exact, std::abs(term.exact), 0).error;
  return harness::binary(binary_add, sum, term);
}

Value chained(Value gradient, Value slope) {
  return slope.exact == 0 && !std::isfinite(gradient.exact) ? kUndetermined : gradient * slope;
}

Results matmul(const Problem& problem) {
  const auto batch = [&](int arg) {
    return Dims(problem.dims(arg).begin(), problem.dims(arg).end() - 2);
  };
  const auto left_matrix = broadcast_indices(batch(kSrc), batch(kDst));
  const auto right_matrix = broadcast_indices(batch(kWeights), batch(kDst));
  const std::vector<double> left = input(problem, kSrc), right = input(problem, kWeights);
  const int64_t rows = problem.dims(kDst).rbegin()[1], columns = problem.dims(kDst).back();
  const int64_t depth = problem.dims(kSrc).back();

  Values result(product(problem.dims(kDst)));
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
    std::ranges::transform(result, operand(problem, kBias, problem.dims(kDst)), result.begin(),
                           plus);
  return {{kDst, result}};
}

Results binary(const Problem& problem, Algorithm algorithm) {
  const Dims& dims = problem.dims(kDst);
  Values result = operand(problem, kSrc, dims);
  const Values second = operand(problem, kSrc1, dims);
  const bool selects = algorithm == binary_select;
  const Values condition = selects ? operand(problem, kCondition, dims) : Values();
  for (size_t i = 0; i < result.size(); ++i) {
    result[i] = selects ? select(condition[i], result[i], second[i])
                        : harness::binary(algorithm, result[i], second[i]);
  }
  return {{kDst, result}};
}

Results eltwise(const Problem& problem, const PostOp& function) {
  const auto& [kind, algorithm, alpha, beta] = function;
  Values values = operand(problem, problem.has(kSrc) ? kSrc : kDst);
  if (!problem.forward) {
    for (Value& x : values) x = harness::eltwise(algorithm, x, alpha, beta);
    return {{kDst, values}};
  }
  const Values gradient = operand(problem, kDiffDst);
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = chained(gradient[i], derivative(algorithm, values[i], alpha, beta));
  return {{kDiffSrc, values}};
}

Results prelu(const Problem& problem) {
  const Dims& dims = problem.dims(kSrc);
  const Values src = operand(problem, kSrc), slopes = operand(problem, kWeights, dims);
  Values result(src.size());
  if (!problem.forward) {
    for (size_t i = 0; i < src.size(); ++i)
      result[i] = harness::eltwise(eltwise_relu, src[i], slopes[i].exact);
    return {{kDst, result}};
  }
  const Values gradient = operand(problem, kDiffDst);
  const std::vector<int64_t> slope_of = broadcast_indices(problem.dims(kWeights), dims);
  std::vector<Sum> sums(product(problem.dims(kWeights)));
  for (size_t i = 0; i < src.size(); ++i) {
    result[i] = chained(gradient[i], derivative(eltwise_relu, src[i], slopes[i].exact, 0));
    sums[slope_of[i]].add(chained(gradient[i], harness::binary(binary_min, src[i], {0})));
  }
  return {{kDiffSrc, result}, {kDiffWeights, totals(sums)}};
}

Results sum(const Problem& problem, const std::vector<float>& factors) {
  std::vector<Sum> sums(product(problem.dims(kDst)));
  for (int source = 0; source < std::ssize(factors); ++source) {
    const Values terms = operand(problem, kFirstOfMany + source);
    for (size_t i = 0; i < sums.size(); ++i) sums[i].add(terms[i] * Value{factors[source]});
  }
  return {{kDst, totals(sums)}};
}

Results concat(const Problem& problem, int axis) {
  const Dims& dims = problem.dims(kDst);
  std::vector<Values> sources;
  for (int arg = kFirstOfMany; problem.has(arg); ++arg) sources.push_back(operand(problem, arg));
  Values result;
  const int64_t rows = product({dims.begin(), dims.begin() + axis});
  for (int64_t row = 0; row < rows; ++row) {
    for (const Values& source : sources) {
      const int64_t length = std::ssize(source) / rows;
      result.insert(result.end(), source.begin() + row * length,
                    source.begin() + (row + 1) * length);
    }
  }
  return {{kDst, result}};
}

}  // namespace harness::reference
