// Shapes and layouts that the random problems seldom or never reach.
#include "harness/harness.hpp"

namespace harness {
namespace {

TEST(WideTensors, AGroupHasAnyNumberOfChannels) {
  Random random(0);
  const Normalization how{.kind = Normalization::kGroup, .epsilon = 1e-5f, .groups = 1};
  // The last outgrows a thread's working memory.
  for (const auto& [dims, order] : std::vector<std::pair<Dims, const char*>>{
           {{2, 17'000, 3}, ""}, {{1, 17'000, 3}, "a*b"}, {{1, 300'000, 1}, ""}}) {
    Problem problem = normalization_problem(random, dims, how, Propagation::forward_training);
    for (const int arg : {kSrc, kDst}) problem.lay_out(arg, dense(dims, order));
    EXPECT_TRUE(is_right(problem));
    EXPECT_TRUE(is_right(gradient_problem(random, problem)));
  }
}

TEST(WideTensors, ChannelsOnTheLanes) {
  using Flag = dnnl::normalization_flags;
  for_each_case(60, [](Random& random) {
    const int64_t group = random.between(2, 8);
    const Dims dims{random.size(3), group * random.size(12), random.size(20), random.size(20)};
    const Desc layout(dims, kF32, random.pick({Tag::acdb, Tag::aBcd16b, Tag::aBcd8b, Tag::aBcd4b}));
    const Normalization how{
        .kind = Normalization::kBatch,
        .flags = Flag::use_scale | random.pick({Flag::use_shift, Flag::fuse_norm_relu}),
        .epsilon = 0.1f};
    for (Problem problem :
         {shuffle_problem(random, dims, 1, int(group)),
          prelu_problem(random, dims, {1, dims[1], 1, 1}),
          normalization_problem(random, dims, how, Propagation::forward_training)}) {
      for (const int arg : {kSrc, kDst}) problem.lay_out(arg, layout);
      EXPECT_TRUE(is_right(problem));
      EXPECT_TRUE(is_right(gradient_problem(random, problem)));
    }
  });
}

TEST(WideTensors, ConcatOfTensorsThatAreAlike) {
  for_each_case(100, [](Random& random) {
    const Dims dims{random.size(3), 8 * random.size(6), random.size(40), random.size(40)};
    const int axis = int(random.between(0, 3));
    const Tag tag = random.pick({Tag::abcd, Tag::acdb, Tag::aBcd8b});
    const Dims sizes{8 * random.size(3), random.pick({0, 3, 8, 16}), 8 * random.size(2)};
    Problem problem = concat_problem(random, dims, axis, sizes);
    Dims part = dims;
    for (int source = 0; source < 3; ++source) {
      part[axis] = sizes[source];
      problem.lay_out(kFirstOfMany + source, Desc(part, kF32, tag));
    }
    part[axis] = sizes[0] + sizes[1] + sizes[2];
    problem.lay_out(kDst, Desc(part, kF32, tag));
    EXPECT_TRUE(is_right(problem));
  });
}

TEST(WideTensors, ABlockOfOneChannelPoolsToALoneElement) {
  for_each_case(12, [](Random& random) {
    const Axis whole{.input = 5, .kernel = 5};
    const auto algorithm =
        random.pick({Algorithm::pooling_max, Algorithm::pooling_avg_exclude_padding});
    Problem problem = pooling_problem(random, {1, 1, {whole, whole}, algorithm});
    problem.lay_out(kSrc, {problem.dims(kSrc), kF32, Tag::aBcd16b});
    EXPECT_TRUE(is_right(problem));
    EXPECT_TRUE(is_right(gradient_problem(random, problem)));
  });
}

}  // namespace
}  // namespace harness
