// Each operation as a problem, with seeded values in row-major layouts and no attributes.
#pragma once

#include "harness/reference.hpp"

namespace harness {

using Propagation = dnnl::prop_kind;

struct Convolution {
  int64_t batch = 1;
  int64_t inputs = 1, outputs = 1;  // Channels in each group.
  Axes axes;
  Algorithm algorithm = Algorithm::convolution_direct;  // Or deconvolution_direct.
  int64_t groups = 0;                                   // 0: the weights have no group axis.
  Propagation propagation = Propagation::forward_inference;
};

struct Pooling {
  int64_t batch = 1, channels = 1;
  Axes axes;
  Algorithm algorithm = Algorithm::pooling_max;
  Propagation propagation = Propagation::forward_inference;
};

Problem convolution_problem(Random& random, const Convolution& shape);
Problem pooling_problem(Random& random, const Pooling& shape);
Problem inner_product_problem(Random& random, const Dims& src, int64_t outputs);
Problem matmul_problem(Random& random, const Dims& src, const Dims& weights);
Problem reorder_problem(Random& random, const Dims& dims);
Problem eltwise_problem(Random& random, const Dims& dims, const PostOp& function);
Problem binary_problem(Random& random, Algorithm algorithm, const Dims& first, const Dims& second);

// One value for each output channel.
void add_bias(Random& random, Problem& problem);

}  // namespace harness
