// Each operation as a problem, with seeded values in row-major layouts and no attributes.
#pragma once

#include "harness/reference.hpp"

namespace harness {

inline Propagation random_propagation(Random& random) {
  return random.pick({Propagation::forward_inference, Propagation::forward_training});
}

// A `Problem::differentiate` that needs nothing but `backward_of`.
inline auto reading(const std::vector<int>& reads,
                    const std::vector<int>& differentiated = {kSrc}) {
  return [=](Random& random, const Problem& forward, Gradient) {
    return backward_of(random, forward, reads, differentiated);
  };
}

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

Problem prelu_problem(Random& random, const Dims& dims, const Dims& weights);
Problem sum_problem(Random& random, const Dims& dims, const std::vector<float>& factors);
// The sources are `dims`, but for their `sizes` along `axis`.
Problem concat_problem(Random& random, Dims dims, int axis, const Dims& sizes);
Problem shuffle_problem(Random& random, const Dims& dims, int axis, int group_size);
Problem lrn_problem(Random& random, const Dims& dims, const Lrn& lrn);
Problem resampling_problem(Random& random, Algorithm algorithm, const Dims& src, const Dims& dst);
Problem softmax_problem(Random& random, Algorithm algorithm, const Dims& dims, int axis);
Problem normalization_problem(Random& random, const Dims& dims, const Normalization& how,
                              Propagation propagation);
Problem reduction_problem(Random& random, Algorithm algorithm, const Dims& src, const Dims& dst,
                          float p, float epsilon);

// The backward pass of `forward`, less its attributes, in the same layouts.
Problem gradient_problem(Random& random, Problem forward, Gradient gradient = Gradient::kData);

// One value for each output channel.
void add_bias(Random& random, Problem& problem);

}  // namespace harness
