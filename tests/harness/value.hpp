// The reference's arithmetic: f64 values that carry how far a correct f32 result may lie from them.
#pragma once

#include <cstdint>
#include <limits>
#include <oneapi/dnnl/dnnl.hpp>
#include <span>
#include <string>
#include <vector>

namespace harness {

using Algorithm = dnnl::algorithm;

constexpr double kRoundoff = 0x1p-24;
constexpr float kDenormalStep = std::numeric_limits<float>::denorm_min();
constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

struct Value {
  double exact = 0;
  double error = 0;

  bool admits(float result) const;
};

// Where rounding decides between a number, an infinity and NaN.
constexpr Value kUndetermined{0, kInfinity};

// A sum of `terms` terms, whose magnitudes add up to `magnitude`, taken in any order.
Value sum_of_terms(double sum, double magnitude, int64_t terms);
Value dot(std::span<const double> a, std::span<const double> b);

Value eltwise(Algorithm algorithm, Value x, double alpha, double beta);
// Every binary algorithm but select.
Value binary(Algorithm algorithm, Value a, Value b);
// A product that may be folded into other factors, or taken as a division.
Value scaled(Value x, double factor);

struct NamedAlgorithm {
  Algorithm algorithm;
  std::string name;
};
const std::vector<NamedAlgorithm>& eltwise_algorithms();
const std::vector<NamedAlgorithm>& binary_algorithms();
std::string name_of(Algorithm algorithm);

}  // namespace harness
