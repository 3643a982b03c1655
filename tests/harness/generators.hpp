// Random problems of every family.
#pragma once

#include "harness/operations.hpp"
#include "harness/options.hpp"

namespace harness {

// Small problems find the edges and tails; large ones split over threads and cache blocks. Tiny
// ones are for running by the million.
enum class Size { kSmall, kLarge, kTiny };

Convolution dense_shape(Random& random, Size size);
// Often 3x3 with stride 1, and wide enough for Winograd to pay.
Convolution winograd_shape(Random& random, Size size);
// Draws a convolution's layouts, bias and attributes.
Problem dressed(Random& random, const Convolution& shape);

Problem random_dense_convolution(Random& random, Size size);
Problem random_pointwise_convolution(Random& random, Size size);
Problem random_winograd_convolution(Random& random, Size size);
Problem random_grouped_convolution(Random& random, Size size);
Problem random_depthwise_convolution(Random& random, Size size);
Problem random_deconvolution(Random& random, Size size);
Problem random_pooling(Random& random, Size size);
Problem random_inner_product(Random& random, Size size);
Problem random_matmul(Random& random, Size size);
Problem random_reorder(Random& random, Size size);
Problem random_eltwise(Random& random, Size size);
Problem random_binary(Random& random, Size size);

struct MatrixSizes {
  int64_t rows, columns, depth;
};
MatrixSizes random_matrix_sizes(Random& random, Size size, int64_t batch = 1);

// A promise that holds for every operation is a suite with one test for each of these.
struct Family {
  const char* name;
  Problem (*draw)(Random&, Size);
};
const std::vector<Family>& families();
const std::vector<Family>& backward_families();

}  // namespace harness
