// The one naive f64 reference. It works on row-major values and knows nothing of layouts.
#pragma once

#include <vector>

#include "harness/problem.hpp"

namespace harness {

// One spatial axis of a sliding window. A deconvolution runs it backwards, from `output()`
// positions to `input` ones.
struct Axis {
  int64_t input = 1, kernel = 1, stride = 1;
  int64_t before = 0, after = 0;  // Padding.
  int64_t gap = 0;                // Between taps: the API's dilation.

  int64_t reach() const { return (kernel - 1) * (gap + 1) + 1; }
  int64_t output() const { return (before + input + after - reach()) / stride + 1; }
};
using Axes = std::vector<Axis>;

// One field of every axis.
template <class Field>
Dims each(const Axes& axes, Field field) {
  Dims sizes;
  for (const Axis& axis : axes) sizes.push_back(std::invoke(field, axis));
  return sizes;
}

namespace reference {

// Winograd's error, as a share of sum |w| x the largest magnitude in the output's own window.
constexpr double kWinogradBound = 4e-6;

// Each of these gives an operation's result before post-ops.
std::vector<Value> convolution(const Problem& problem, const Axes& axes, Algorithm algorithm);
std::vector<Value> pooling(const Problem& problem, const Axes& axes, Algorithm algorithm);
std::vector<Value> matmul(const Problem& problem);
std::vector<Value> binary(const Problem& problem, Algorithm algorithm);
// An operand times its scales, broadcast to the destination.
std::vector<Value> operand(const Problem& problem, int arg);

// The operation, its post-ops and the destination's scales.
std::vector<Value> result(const Problem& problem);

}  // namespace reference
}  // namespace harness
