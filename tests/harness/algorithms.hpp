// Lists of algorithms, and their names.
#pragma once

#include <oneapi/dnnl/dnnl.hpp>
#include <string>
#include <vector>

namespace harness {

using Algorithm = dnnl::algorithm;

struct NamedAlgorithm {
  Algorithm algorithm;
  std::string name;
};
const std::vector<NamedAlgorithm>& eltwise_algorithms();
const std::vector<NamedAlgorithm>& binary_algorithms();
const std::vector<NamedAlgorithm>& reduction_algorithms();
std::string name_of(Algorithm algorithm);

}  // namespace harness
