// The reference for operations that mix neighbours one axis at a time: LRN, resampling, shuffle.
#include <algorithm>
#include <cmath>
#include <utility>

#include "harness/reference.hpp"

namespace harness::reference {
namespace {

using enum dnnl::algorithm;

struct Link {
  int64_t to, from;
  Value weight{1};
};

// Maps `axis` of a row-major tensor to `size` positions, and updates `dims`.
Values along(const Values& values, Dims& dims, size_t axis, int64_t size,
             const std::vector<Link>& links) {
  const int64_t old_size = std::exchange(dims[axis], size);
  const int64_t rows = product({dims.begin(), dims.begin() + axis});
  const int64_t inner = product({dims.begin() + axis + 1, dims.end()});
  std::vector<Sum> sums(product(dims));
  for (int64_t row = 0; row < rows; ++row) {
    for (const auto& [to, from, weight] : links) {
      for (int64_t i = 0; i < inner; ++i) {
        const Value x = values[(row * old_size + from) * inner + i];
        sums[(row * size + to) * inner + i].add(weight.exact == 1 ? x : x * weight);
      }
    }
  }
  return totals(sums);
}

// A backward pass follows the forward one's links the other way.
std::vector<Link> directed(const Problem& problem, std::vector<Link> links) {
  if (problem.forward)
    for (Link& link : links) std::swap(link.to, link.from);
  return links;
}

Values window_sums(Values values, Dims dims, const Lrn& lrn) {
  const bool across = lrn.algorithm == lrn_across_channels;
  for (size_t axis = across ? 1 : 2; axis < (across ? 2 : dims.size()); ++axis) {
    std::vector<Link> links;
    const int64_t reach = (lrn.size - 1) / 2;
    for (int64_t to = 0; to < dims[axis]; ++to)
      for (int64_t from = std::max<int64_t>(to - reach, 0); from <= to + reach && from < dims[axis];
           ++from)
        links.push_back({to, from});
    values = along(values, dims, axis, dims[axis], links);
  }
  return values;
}

// Output `to` has its centre at (to + 1/2) * inputs / outputs - 1/2, worked here in integers.
std::vector<Link> resampling_links(Algorithm algorithm, int64_t inputs, int64_t outputs) {
  std::vector<Link> links;
  const int64_t unit = 2 * outputs;
  for (int64_t to = 0; to < outputs; ++to) {
    const int64_t centre =
        std::clamp((2 * to + 1) * inputs - outputs, int64_t{0}, (inputs - 1) * unit);
    const double beyond = double(centre % unit) / double(unit), error = 2 * precision.roundoff;
    if (algorithm == resampling_nearest || beyond == 0) {
      links.push_back({to, (centre + outputs) / unit});
    } else {
      links.push_back({to, centre / unit, {1 - beyond, error}});
      links.push_back({to, centre / unit + 1, {beyond, error}});
    }
  }
  return links;
}

}  // namespace

Results lrn(const Problem& problem, const Lrn& lrn) {
  const Dims& dims = problem.dims(kSrc);
  const Values src = operand(problem, kSrc);
  const double window_axes = lrn.algorithm == lrn_across_channels ? 1 : double(dims.size()) - 2;
  const Value share = Value{lrn.alpha} / Value{std::pow(double(lrn.size), window_axes)};
  Values bases(src.size()), result(src.size());
  for (size_t i = 0; i < src.size(); ++i) bases[i] = src[i] * src[i];
  bases = window_sums(bases, dims, lrn);
  const Values factors = problem.forward ? operand(problem, kDiffDst) : src;
  for (size_t i = 0; i < src.size(); ++i) {
    bases[i] = Value{lrn.k} + share * bases[i];
    result[i] = factors[i] * power(bases[i], -lrn.beta);
  }
  if (!problem.forward) return {{kDst, result}};

  Values pulls(src.size());
  for (size_t i = 0; i < src.size(); ++i) pulls[i] = result[i] * src[i] / bases[i];
  pulls = window_sums(pulls, dims, lrn);
  for (size_t i = 0; i < src.size(); ++i)
    result[i] = result[i] - Value{2.0 * lrn.beta} * share * src[i] * pulls[i];
  return {{kDiffSrc, result}};
}

Results resampling(const Problem& problem, Algorithm algorithm) {
  const Problem& forward = problem.forward ? *problem.forward : problem;
  Values values = operand(problem, problem.input);
  Dims dims = problem.dims(problem.input);
  for (size_t axis = 2; axis < dims.size(); ++axis) {
    const auto links =
        resampling_links(algorithm, forward.dims(kSrc)[axis], forward.dims(kDst)[axis]);
    values =
        along(values, dims, axis, problem.dims(problem.output)[axis], directed(problem, links));
  }
  return {{problem.output, values}};
}

Results shuffle(const Problem& problem, int axis, int64_t group_size) {
  Dims dims = problem.dims(problem.input);
  std::vector<Link> links(dims[axis]);
  for (int64_t from = 0; from < dims[axis]; ++from)
    links[from] = {from % group_size * (dims[axis] / group_size) + from / group_size, from};
  return {{problem.output, along(operand(problem, problem.input), dims, axis, dims[axis],
                                 directed(problem, links))}};
}

}  // namespace harness::reference
