// Reorders whose sizes or strides are known only at execution.
#include "api_values.hpp"
#include "harness/harness.hpp"

namespace harness {
namespace {

constexpr int64_t kLate = DNNL_RUNTIME_DIM_VAL;

TEST(Reorder, OnePrimitiveServesEveryRunTimeSize) {
  Random random(1);
  for (const Tag tag : {Tag::abc, Tag::cab, Tag::aBc16b}) {
    dnnl::primitive_attr attr;
    attr.set_scales_mask(DNNL_ARG_SRC, 1 << 2);
    const Dims open{kLate, 20, kLate};
    const dnnl::reorder reorder(dnnl::reorder::primitive_desc(
        tested(), {open, kF32, Tag::abc}, tested(), {open, DataType::s8, tag}, attr));
    for (const Dims& dims : {Dims{3, 20, 5}, Dims{1, 20, 70}, Dims{0, 20, 2}}) {
      Floats expected = whole_numbers(random, product(dims));
      const Floats scales = whole_numbers(random, dims[2]);
      const dnnl::memory dst({dims, DataType::s8, tag}, cpu());
      execute(reorder, {{DNNL_ARG_SRC, holding(dense(dims), expected)},
                        {DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC, holding(dense({dims[2]}), scales)},
                        {DNNL_ARG_DST, dst}});
      for (size_t i = 0; i < expected.size(); ++i) expected[i] *= scales[i % scales.size()];
      EXPECT_EQ(values_of(dst), expected) << describe(dst.get_desc());
    }
  }
}

TEST(Reorder, TakesRunTimeStridesAndChecksWhatWasFixed) {
  const Desc open({3, 2}, kF32, Dims{kLate, kLate});
  const dnnl::reorder reorder(dnnl::reorder::primitive_desc(tested(), open, tested(), open));
  const Floats values{1, 2, 3, 4, 5, 6};
  const dnnl::memory src = holding({{3, 2}, kF32, Dims{7, 1}}, values);
  const dnnl::memory dst = holding({{3, 2}, kF32, Dims{1, 4}}, Floats(6));
  execute(reorder, {{DNNL_ARG_SRC, src}, {DNNL_ARG_DST, dst}});
  EXPECT_EQ(values_of(dst), values);

  const dnnl::memory wider = holding(dense({2, 3}), values);
  EXPECT_INVALID("made for f32 3x2",
                 execute(reorder, {{DNNL_ARG_SRC, src}, {DNNL_ARG_DST, wider}}));
}

}  // namespace
}  // namespace harness
