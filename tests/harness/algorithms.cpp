#include "harness/algorithms.hpp"

#include <stdexcept>

namespace harness {

using enum dnnl::algorithm;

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

const std::vector<NamedAlgorithm>& reduction_algorithms() {
  static const std::vector<NamedAlgorithm> all{NAMED(reduction, max),
                                               NAMED(reduction, min),
                                               NAMED(reduction, sum),
                                               NAMED(reduction, mul),
                                               NAMED(reduction, mean),
                                               NAMED(reduction, norm_lp_max),
                                               NAMED(reduction, norm_lp_sum),
                                               NAMED(reduction, norm_lp_power_p_max),
                                               NAMED(reduction, norm_lp_power_p_sum)};
  return all;
}

std::string name_of(Algorithm algorithm) {
  static const std::vector<NamedAlgorithm> others{NAMED(convolution, direct),
                                                  NAMED(convolution, auto),
                                                  NAMED(convolution, winograd),
                                                  NAMED(deconvolution, direct),
                                                  NAMED(pooling, max),
                                                  NAMED(pooling, avg_include_padding),
                                                  NAMED(pooling, avg_exclude_padding),
                                                  NAMED(softmax, accurate),
                                                  NAMED(softmax, log),
                                                  NAMED(lrn, across_channels),
                                                  NAMED(lrn, within_channel),
                                                  NAMED(resampling, nearest),
                                                  NAMED(resampling, linear)};
  for (const auto* list :
       {&eltwise_algorithms(), &binary_algorithms(), &reduction_algorithms(), &others})
    for (const NamedAlgorithm& named : *list)
      if (named.algorithm == algorithm) return named.name;
  throw std::logic_error("an algorithm has no name");
}

}  // namespace harness
