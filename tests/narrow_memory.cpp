// Memory-bound operations on dense narrow tensors, which their kernels take where they lie.
#include <bit>
#include <utility>

#include "harness/harness.hpp"
#include "harness/narrowing.hpp"

namespace harness {
namespace {

using enum Algorithm;

// Its rows end within a vector, a pair of them or a group.
Dims random_images(Random& random) {
  return {random.size(3), random.pick<int64_t>({16, 32, 64, 96, 128}) + random.pick({0, 0, 1, 23}),
          random.between(2, 9), random.between(2, 12)};
}

// Gives all of its data one type and one order.
Problem all_in(Random& random, Problem problem, DataType type = kBf16) {
  const Tag tag = random.pick({Tag::abcd, Tag::acdb, Tag::acdb});
  problem.lay_out_all([&](const Operand& operand) {
    return operand.dims.size() == 4 && operand.type() == kF32 ? Desc(operand.dims, type, tag)
                                                              : operand.desc;
  });
  return problem;
}

void sprinkle(Random& random, std::vector<double>& values, std::initializer_list<double> unusual) {
  for (int64_t left = random.size(30); left > 0; --left)
    values[random.between(0, std::ssize(values) - 1)] = random.pick(unusual);
}

void check_both_ways(Random& random, const Problem& forward) {
  EXPECT_TRUE(is_right(all_in(random, forward)));
  EXPECT_TRUE(is_right(all_in(random, gradient_problem(random, forward))));
}

TEST(NarrowMemory, ChainsOfMixedTypes) {
  for_each_case(150, [](Random& random) {
    const Dims dims = random_images(random);
    Dims second = dims;
    for (int64_t& size : second) size = random.chance(0.3) ? 1 : size;
    Problem problem =
        binary_problem(random, random.pick({binary_add, binary_mul, binary_max}), dims, second);
    if (random.chance(0.3)) problem.append(random, {PostOp::kEltwise, eltwise_swish, 1}, dims);
    if (random.chance(0.3)) problem.append(random, {PostOp::kSum, undef, 2}, dims);
    if (random.chance(0.3)) problem.append(random, {PostOp::kBinary, binary_sub}, dims);
    sprinkle(random, problem.values(kSrc), {kNan, kInfinity, 1e-39, -3e-40});
    const Tag tag = random.pick({Tag::abcd, Tag::acdb});
    problem.lay_out_all([&](const Operand& operand) {
      return Desc(operand.dims, random.pick({kBf16, kBf16, kF32}), tag);
    });
    EXPECT_TRUE(is_right(problem));
  });
}

TEST(NarrowMemory, DenormalResultsAndEveryNanAreKept) {
  const std::vector<uint32_t> unusual{0x7f800001, 0x7fffffff, 0xffff8000, 0x00010000, 0x00400000};
  for (size_t place = 0; place < 3 * unusual.size(); ++place) {
    std::vector<uint32_t> src(80, std::bit_cast<uint32_t>(1.f));
    std::vector<uint16_t> dst(src.size());
    const uint32_t bits = src[5 * place] = unusual[place % unusual.size()];
    const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
    const Desc from({80}, kF32, Tag::a), to({80}, kBf16, Tag::a);
    dnnl::eltwise_forward({engine, Propagation::forward_inference, eltwise_abs, from, to})
        .execute(dnnl::stream(engine),
                 {{kSrc, {from, engine, src.data()}}, {kDst, {to, engine, dst.data()}}});
    const uint16_t found = std::exchange(dst[5 * place], 0x3f80);
    EXPECT_TRUE(bits > 0x7f800000 ? found > 0x7f80 : found == bits >> 16) << std::hex << bits;
    EXPECT_EQ(dst, std::vector<uint16_t>(80, 0x3f80));
  }
}

TEST(NarrowMemory, Softmax) {
  for_each_case(30, [](Random& random) {
    Dims dims = random_images(random);
    if (random.chance(0.2)) dims = {1, 9000 + random.size(100), 1, random.pick({1, 20})};
    check_both_ways(random, softmax_problem(random, random.pick({softmax_accurate, softmax_log}),
                                            dims, random.pick({1, 1, 3})));
  });
}

TEST(NarrowMemory, NormalizationAndLrn) {
  for (const Family& family : families()) {
    const std::string name = family.name;
    if (!name.ends_with("Norm") && name != "Lrn") continue;
    for_each_case(40, [&](Random& random) {
      Problem problem = family.draw(random, random.chance(0.05) ? Size::kLarge : Size::kSmall);
      problem.strip();
      const Dims dims = problem.dims(kSrc);
      const auto in_bf16 = [&](Problem each) {
        for (auto& [arg, operand] : each.operands)
          if (operand.dims == dims) operand.desc = dense(dims, "", kBf16);
        return each;
      };
      EXPECT_TRUE(is_right(in_bf16(problem)));
      if (problem.propagation == Propagation::forward_training) {
        EXPECT_TRUE(is_right(in_bf16(gradient_problem(random, problem))));
      }
    });
  }
}

TEST(NarrowMemory, Resampling) {
  for_each_case(40, [](Random& random) {
    const Dims src = random_images(random), dst{src[0], src[1], random.size(20), random.size(20)};
    check_both_ways(
        random,
        resampling_problem(random, random.pick({resampling_linear, resampling_nearest}), src, dst));
  });
}

TEST(NarrowMemory, PreluWithWideSlopes) {
  for_each_case(30, [](Random& random) {
    const Dims dims = random_images(random);
    Problem problem = gradient_problem(random, prelu_problem(random, dims, {1, dims[1], 1, 1}));
    const Desc data(dims, random.pick({kBf16, kBf16, kF16}), random.pick({Tag::abcd, Tag::acdb}));
    for (const int arg : {kSrc, kDiffSrc, kDiffDst}) problem.lay_out(arg, data);
    EXPECT_TRUE(is_right(problem));
  });
}

TEST(NarrowMemory, SumAndConcat) {
  for_each_case(30, [](Random& random) {
    const Dims dims = random_images(random), sizes{random.size(40), random.size(40), 7};
    const DataType type = random.pick({kBf16, kF16, DataType::s8, DataType::s32});
    EXPECT_TRUE(is_right(
        all_in(random, concat_problem(random, dims, int(random.between(0, 3)), sizes), type)));
    EXPECT_TRUE(
        is_right(all_in(random, sum_problem(random, dims, {random.pick({1.f, 3.f}), 1, -2}))));
  });
}

TEST(NarrowMemory, TransposesOfHalves) {
  for_each_case(100, [](Random& random) {
    const Dims dims{random.size(2), random.size(150), random.size(20), random.size(20)};
    Problem problem = reorder_problem(random, dims);
    const DataType type = random.pick({kBf16, kF16});
    for (const int arg : {kSrc, kDst})
      problem.lay_out(arg,
                      {dims, type, random.pick({Tag::abcd, Tag::acdb, Tag::cdba, Tag::aBcd16b})});
    EXPECT_TRUE(is_right(problem));
  });
}

TEST(NarrowMemory, ConversionsOfSpacedHalves) {
  for_each_case(60, [](Random& random) {
    const Dims dims{random.size(3), random.size(150)};
    const int64_t stride = random.between(2, 34);
    Problem problem = reorder_problem(random, dims);
    problem.lay_out(kSrc, {dims, random.pick({kBf16, kF16}), Dims{dims[1] * stride + 1, stride}});
    EXPECT_TRUE(is_right(problem));
  });
}

TEST(NarrowMemory, GradientsOfChannelsFirstConvolutions) {
  for_each_case(10, [](Random& random) {
    const Convolution shape{random.size(2),
                            random.pick<int64_t>({3, 40, 70}),
                            random.between(16, 70),
                            {{9, 3}, {8, 3}}};
    for (const Gradient gradient : {Gradient::kData, Gradient::kWeights}) {
      Problem problem = gradient_problem(random, convolution_problem(random, shape), gradient);
      EXPECT_TRUE(is_right(problem));
      problem.lay_out_all([](const Operand& operand) { return dense(operand.dims, "", kBf16); });
      EXPECT_TRUE(is_right(problem));
    }
  });
}

TEST(NarrowMemory, BytesSaturateUnderAnyScales) {
  for_each_case(40, [](Random& random) {
    const Dims dims = random_images(random);
    Problem problem = binary_problem(random, random.pick({binary_add, binary_mul}), dims, dims);
    problem = all_in(random, problem, random.pick({DataType::s8, DataType::u8}));
    for (const int arg : {kSrc, kSrc1}) {
      for (double& value : problem.values(arg)) value = std::round(127 * std::abs(value));
      problem.add_scales(random, arg, 0);
      problem.values(scales_of(arg)) = {
          random.pick<double>({0.25, -1., 4., 0x1p40, kInfinity, kNan})};
    }
    if (random.chance(0.5)) problem.append(random, {PostOp::kEltwise, eltwise_clip, 3, 500}, dims);
    EXPECT_TRUE(is_right(problem));
  });
}

}  // namespace
}  // namespace harness
