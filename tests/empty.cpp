// An empty tensor is no error. An empty sum is zero, and bias and post-ops still apply to it.
#include "harness/harness.hpp"

namespace harness {
namespace {

Dims with_a_zero(Random& random, Dims dims) {
  dims[random.between(0, std::ssize(dims) - 1)] = 0;
  return dims;
}

TEST(Empty, Convolution) {
  for_each_case(150, [](Random& random) {
    Convolution shape = random.pick({dense_shape, winograd_shape})(random, Size::kSmall);
    if (random.chance(0.3)) shape.algorithm = Algorithm::deconvolution_direct;
    *random.pick({&shape.batch, &shape.inputs, &shape.inputs, &shape.outputs}) = 0;
    EXPECT_TRUE(is_right(dressed(random, shape)));
  });
}

TEST(Empty, GradientsOfAConvolution) {
  for_each_case(80, [](Random& random) {
    Convolution shape = dense_shape(random, Size::kSmall);
    if (random.chance(0.3)) shape.algorithm = Algorithm::deconvolution_direct;
    *random.pick({&shape.batch, &shape.inputs, &shape.outputs}) = 0;
    const Gradient gradient = random.pick({Gradient::kData, Gradient::kWeights});
    EXPECT_TRUE(is_right(gradient_problem(random, dressed(random, shape), gradient)));
  });
}

TEST(Empty, NormalizationHasGradientsOfZero) {
  for_each_case(20, [](Random& random) {
    using enum dnnl::normalization_flags;
    const Normalization how{
        random.pick({Normalization::kBatch, Normalization::kLayer, Normalization::kGroup}),
        use_scale | use_shift | use_global_stats};
    const Problem forward =
        normalization_problem(random, {0, 6, 5}, how, Propagation::forward_training);
    EXPECT_TRUE(is_right(forward));
    EXPECT_TRUE(is_right(gradient_problem(random, forward)));
  });
}

TEST(Empty, SumsAndSourcesOfAConcat) {
  for_each_case(20, [](Random& random) {
    Problem sum = reduction_problem(random, Algorithm::reduction_sum, {3, 0, 20}, {3, 1, 20}, 0, 0);
    add_post_ops(random, sum, {PostOp::kEltwise, PostOp::kSum, PostOp::kBinary});
    EXPECT_TRUE(is_right(sum));
    Problem concat = concat_problem(random, {3, 4, 5}, int(random.between(0, 2)),
                                    with_a_zero(random, {2, 17, 3}));
    draw_layouts(random, concat, {kDst});
    EXPECT_TRUE(is_right(concat));
  });
}

TEST(Empty, WindowsThatHoldOnlyPadding) {
  for_each_case(60, [](Random& random) {
    const Axis all_padding{.input = 1, .kernel = 2, .before = 1, .after = 1, .gap = 1};
    const Convolution shape{.inputs = random.pick({1, 3, 40}),
                            .outputs = random.size(40),
                            .axes = {all_padding, {.input = random.size(30)}},
                            .groups = random.pick({0, 5})};
    EXPECT_TRUE(is_right(dressed(random, shape)));
  });
}

TEST(Empty, Matmul) {
  for_each_case(150, [](Random& random) {
    Dims sizes = with_a_zero(random, random_dims(random, 4, 20'000));
    if (random.chance(0.3)) sizes[3] = 0;
    const bool batched = sizes[0] == 0 || random.chance(0.5);
    Dims src{sizes[1], sizes[3]}, weights{sizes[3], sizes[2]};
    if (batched) {
      src.insert(src.begin(), sizes[0]);
      weights.insert(weights.begin(), random.pick({sizes[0], int64_t{1}}));
    }
    Problem problem = matmul_problem(random, src, weights);
    if (random.chance(0.5))
      problem.add(random, kBias, dense(random_broadcast(random, problem.dims(kDst))));
    draw_layouts(random, problem, {kWeights, kDst});
    draw_attributes(random, problem, batched ? 4 : 2);
    EXPECT_TRUE(is_right(problem));
  });
}

TEST(Empty, InnerProduct) {
  for_each_case(80, [](Random& random) {
    Dims src = with_a_zero(random, random_dims(random, random.between(3, 5), 20'000));
    const int64_t outputs = src.back();
    src.pop_back();
    Problem problem = inner_product_problem(random, src, outputs);
    if (random.chance(0.5)) add_bias(random, problem);
    draw_layouts(random, problem, {kWeights, kDst});
    draw_attributes(random, problem, 1);
    EXPECT_TRUE(is_right(problem));
  });
}

TEST(Empty, InnerProductOverNoPixels) {
  for_each_case(30, [](Random& random) {
    Problem problem = inner_product_problem(random, with_a_zero(random, {3, 5, 2, 1}), 35);
    add_bias(random, problem);
    draw_layouts(random, problem, {kSrc, kWeights, kDst});
    EXPECT_TRUE(is_right(problem));
    const Gradient gradient = random.pick({Gradient::kData, Gradient::kWeights});
    EXPECT_TRUE(is_right(gradient_problem(random, problem, gradient)));
  });
}

TEST(Empty, OperationsWithoutWeights) {
  for_each_case(30, [](Random& random) {
    const Dims dims = with_a_zero(random, random_dims(random, random.between(1, 5), 1000));
    const Dims planes = with_a_zero(random, {3, 20});
    for (Problem problem :
         {reorder_problem(random, dims),
          softmax_problem(random, Algorithm::softmax_accurate, dims, 0),
          sum_problem(random, dims, {1, 2}), prelu_problem(random, dims, Dims(dims.size(), 1)),
          eltwise_problem(random, dims, {PostOp::kEltwise, Algorithm::eltwise_exp}),
          binary_problem(random, Algorithm::binary_add, dims, random_broadcast(random, dims)),
          pooling_problem(random, {planes[0], planes[1], {{.input = 9, .kernel = 3}}})}) {
      draw_layouts(random, problem, {});
      EXPECT_TRUE(is_right(problem));
    }
  });
}

}  // namespace
}  // namespace harness
