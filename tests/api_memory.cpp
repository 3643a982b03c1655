// Descriptors, blobs, engines and memory objects. tests/stock compares descriptors with oneDNN's.
#include <cstring>
#include <thread>

#include "api_errors.hpp"
#include "harness/blobs.hpp"
#include "harness/harness.hpp"

namespace harness {
namespace {

using dnnl::memory;

TEST(Descriptor, EqualityIgnoresOnlyTheStrideOfAnAxisOfSizeOne) {
  EXPECT_EQ(Desc({2, 1, 3}, kF32, Tag::abc), Desc({2, 1, 3}, kF32, Dims{3, 99, 1}));
  EXPECT_EQ(Desc({2, 1, 3, 4}, kF32, Tag::nchw), Desc({2, 1, 3, 4}, kF32, Tag::nhwc));
  EXPECT_NE(Desc({2, 2, 3, 4}, kF32, Tag::nchw), Desc({2, 2, 3, 4}, kF32, Tag::nhwc));
  EXPECT_NE(Desc({2, 1, 3}, kF32, Tag::abc), Desc({2, 1, 3}, kF32, Tag::aBc16b));
  EXPECT_NE(dense({2, 3}), dense({2, 3}, "", DataType::s32));
  EXPECT_NE(dense({2, 3}), any({2, 3}));
  EXPECT_NE(dense({4}).submemory_desc({2}, {0}), dense({4}).submemory_desc({2}, {1}));
}

TEST(Descriptor, AReshapeLeavesEveryElementInPlace) {
  int reshaped = 0;
  for_each_case(400, [&](Random& random) {
    const Dims dims = random_dims(random, random.between(1, 5), 2000);
    const Desc desc = random_layout(random, dims);
    Dims sizes;
    for (int64_t rest = product(dims); rest > 1 && sizes.size() < 11; rest /= sizes.back()) {
      sizes.push_back(random.chance(0.3) ? 1 : random.size(rest));
      while (rest % sizes.back()) ++sizes.back();
    }
    sizes.push_back(product(dims) / product(sizes));
    const Desc result = desc.reshape(sizes, true);
    if (!result) return;
    ++reshaped;
    EXPECT_EQ(offsets(result, sizes), offsets(desc, dims)) << describe(desc) << join(sizes, ' ');
  });
  EXPECT_GT(reshaped, 0);
}

TEST(Descriptor, MistakesAreNamed) {
  EXPECT_INVALID("negative", Desc({2, -3}, kF32, Tag::ab));
  EXPECT_INVALID("abc has 3 axes", Desc({2, 3}, kF32, Tag::abc));
  EXPECT_INVALID("data type", Desc({2, 3}, DataType::undef, Tag::ab));
  EXPECT_INVALID("overlap", Desc({2, 3}, kF32, Dims{2, 1}));
  EXPECT_INVALID("leaves its 2x3 parent", dense({2, 3}).submemory_desc({2, 2}, {0, 2}));
  EXPECT_INVALID("leaves", dense({2, 3}).submemory_desc({2, INT64_MAX}, {0, INT64_MAX}));
  EXPECT_INVALID("number of elements", dense({2, 3}).reshape({7}));
  EXPECT_INVALID("next to each other", dense({2, 3}, "ba").reshape({6}));
  EXPECT_INVALID("each axis once", dense({2, 3}).permute_axes({1, 1}));
  EXPECT_INVALID("overflow", Desc({INT64_MAX, 2}, kF32, Dims{0, 1}));
  dnnl_memory_desc_t md = nullptr;
  const dnnl_dims_t dims{1};
  EXPECT_INVALID_STATUS("13", dnnl_memory_desc_create_with_tag(&md, 13, dims, dnnl_f32, dnnl_a));
  EXPECT_INVALID_STATUS("`dims`",
                        dnnl_memory_desc_create_with_tag(&md, 1, nullptr, dnnl_f32, dnnl_a));
  EXPECT_EQ(md, nullptr);
}

Desc winograd_weights() {
  const Desc data = any({1, 64, 28, 28});
  return dnnl::convolution_forward::primitive_desc(
             cpu(), Propagation::forward_inference, Algorithm::convolution_winograd, data,
             any({64, 64, 3, 3}), data, {1, 1}, {1, 1}, {1, 1})
      .weights_desc();
}

TEST(Descriptor, OpaqueWeightsHaveRoomForTheirTransformAndNoViews) {
  Desc weights = winograd_weights();
  ASSERT_EQ(weights.get_format_kind(), memory::format_kind::opaque);
  EXPECT_GE(weights.get_size(), sizeof(float) * 64 * 64 * (9 + 16));
  EXPECT_EQ(Desc(weights.get_blob()), weights);
  EXPECT_INVALID("opaque", weights.submemory_desc({64, 64, 3, 3}, {0, 0, 0, 0}));
  EXPECT_INVALID("opaque", weights.reshape({1, 64, 64, 3, 3}));
  EXPECT_INVALID("opaque", weights.permute_axes({1, 0, 2, 3}));
}

TEST(Blob, RoundTrips) {
  for_each_case(300, [](Random& random) {
    Desc desc = random_layout(random, random_dims(random, random.between(1, 6), 5000));
    const Desc read(desc.get_blob());
    EXPECT_EQ(read, desc) << describe(desc);
    EXPECT_EQ(read.get_strides(), desc.get_strides());
  });
  for (const Desc& desc :
       {Desc(), any({2, 3}), dense({0, 3}), Desc({DNNL_RUNTIME_DIM_VAL, 3}, kF32, Tag::ba),
        Desc::csr({4, 5}, kF32, 7, DataType::s32, DataType::s32),
        Desc::coo({4, 5}, kF32, 7, DataType::s32), Desc::host_scalar(DataType::s64)})
    EXPECT_EQ(Desc(desc.get_blob()), desc);
}

// As version 1 wrote a 2x20x3 view, from channel 16, of a 2x36x3 tensor with the tag aBc16b.
// clang-format off
constexpr uint64_t kVersion1[]{
    0x004e4e44656c6974, 1, 3, 3, 2, 48, 1, 0,
    2, 20, 3,    0, 0, 0, 0, 0, 0, 0, 0, 0,
    2, 32, 3,    0, 0, 0, 0, 0, 0, 0, 0, 0,
    144, 48, 16, 0, 0, 0, 0, 0, 0, 0, 0, 0,
    16, 0, 0,    0, 0, 0, 0, 0, 0, 0, 0, 0,
    1, 0, 0,     0, 0, 0, 0, 0, 0, 0, 0, 0,
    0x6e3ab6eaef6cce5a};
// clang-format on

std::vector<uint8_t> stored_blob() {
  std::vector<uint8_t> blob;
  for (const uint64_t word : kVersion1)
    for (int shift = 0; shift < 64; shift += 8) blob.push_back(word >> shift);
  return blob;
}

/// A blob with one field changed, and its checksum made right again.
std::vector<uint8_t> forged_blob(int field, int64_t value,
                                 std::vector<uint8_t> blob = stored_blob()) {
  std::memcpy(&blob[8 * field], &value, 8);
  return resealed(blob);
}

TEST(Blob, OfVersion1IsStillRead) {
  Desc view = Desc({2, 36, 3}, kF32, Tag::aBc16b).submemory_desc({2, 20, 3}, {0, 16, 0});
  EXPECT_EQ(Desc(stored_blob()), view);
  EXPECT_EQ(view.get_blob(), stored_blob());
}

TEST(Blob, WithAnyByteChangedIsRefused) {
  for (size_t i = 0; i < stored_blob().size(); ++i) {
    std::vector<uint8_t> blob = stored_blob();
    blob[i] ^= 1 << i % 8;
    EXPECT_INVALID(i < 8 ? "not written by tileDNN" : i < 16 ? "version" : "checksum", Desc(blob));
  }
}

TEST(Blob, WhoseFieldsAreUnsoundIsRefused) {
  EXPECT_EQ(forged_blob(2, 3), stored_blob());
  const std::pair<int, int64_t> changes[]{
      {2, 13}, {2, -1},  {3, 99}, {4, 3},   {4, 5},          {5, -1}, {5, INT64_MAX}, {6, 13},
      {7, 4},  {9, -20}, {21, 8}, {21, 99}, {32, INT64_MAX}, {34, 1}, {44, 0},        {56, 3}};
  for (const auto& change : changes)
    EXPECT_INVALID("", Desc(forged_blob(change.first, change.second))) << change.first;
}

TEST(Blob, CannotGiveWeightsTheAppendixOfOtherKernels) {
  const auto with_appendix = [](const Dims& dims) {
    std::vector<uint8_t> blob = Desc(dims, kF32, Tag::Acdb16a).get_blob();
    const Desc opaque(forged_blob(7, 4, forged_blob(4, dnnl_format_kind_opaque, blob)));
    return dnnl::reorder::primitive_desc(cpu(), dense(dims), cpu(), opaque).dst_desc();
  };
  EXPECT_EQ(with_appendix({16, 2, 3, 3}).get_size(), sizeof(float) * 16 * 2 * (9 + 36));
  EXPECT_UNIMPLEMENTED("this transform", with_appendix({16, 2, 1, 9}));
  EXPECT_UNIMPLEMENTED("this transform", with_appendix({16, 2, 1, 1}));
}

TEST(Blob, CannotLeaveAnAppendixWithoutRoom) {
  constexpr int kType = 3, kTile = 7, kBlockSize = 44;
  const std::vector<uint8_t> blob = winograd_weights().get_blob();
  EXPECT_INVALID("appendix", Desc(forged_blob(kType, dnnl_s8, blob)));
  EXPECT_INVALID("appendix", Desc(forged_blob(kBlockSize, 9, blob)));
  const Desc other_tile(forged_blob(kTile, 6, blob));
  EXPECT_UNIMPLEMENTED("F(6, 3)", dnnl::reorder::primitive_desc(cpu(), dense(other_tile.get_dims()),
                                                                cpu(), other_tile));
}

TEST(Engine, IsTheOneCpu) {
  EXPECT_EQ(dnnl::engine::get_count(dnnl::engine::kind::cpu), 1u);
  EXPECT_EQ(dnnl::stream(cpu()).get_engine().get_kind(), dnnl::engine::kind::cpu);
  EXPECT_INVALID("no cpu engine 1", dnnl::engine(dnnl::engine::kind::cpu, 1));
}

TEST(Memory, OwnsAnAlignedBufferWhosePaddingIsZero) {
  const Desc desc({2, 3, 5}, kF32, Tag::aBc16b);
  for (int round = 0; round < 4; ++round) {
    const memory owner(desc, cpu());
    auto* data = owner.map_data<float>();
    EXPECT_EQ(data, owner.get_data_handle());
    EXPECT_EQ(reinterpret_cast<uintptr_t>(data) % 64, 0u);
    for (int i = 0; i < 2 * 16 * 5; ++i) EXPECT_TRUE(i % 16 < 3 || data[i] == 0);
    std::fill_n(data, 2 * 16 * 5, 1);  // The next round is likely to get these bytes.
    owner.unmap_data(data);
  }
}

TEST(Memory, ThatOwnsAViewHoldsItsOffsetToo) {
  const Desc view = dense({100, 8}).submemory_desc({2, 8}, {98, 0});
  memory from(dense({2, 8}), cpu()), to(view, cpu());
  std::fill_n(from.map_data<float>(), 16, 7);
  execute(dnnl::reorder(from, to), {{DNNL_ARG_SRC, from}, {DNNL_ARG_DST, to}});
  EXPECT_EQ(to.map_data<float>()[799], 7);
}

TEST(Memory, BorrowsWithoutWriting) {
  std::vector<float> first(16, 1), second(16, 2);
  const memory borrower(Desc({1, 3, 1}, kF32, Tag::aBc16b), cpu(), first.data());
  EXPECT_EQ(borrower.get_data_handle(), first.data());
  borrower.set_data_handle(second.data());
  EXPECT_EQ(borrower.get_data_handle(), second.data());
  EXPECT_EQ(first, std::vector<float>(16, 1));
  EXPECT_EQ(second, std::vector<float>(16, 2));
}

TEST(Memory, NeedsALayoutThatIsKnownAndFits) {
  EXPECT_INVALID("any", memory(any({2, 3}), cpu()));
  EXPECT_INVALID("run-time", memory(Desc({DNNL_RUNTIME_DIM_VAL, 3}, kF32, Tag::ab), cpu()));
  EXPECT_TRUE(fails_with(dnnl_out_of_memory, "out of memory",
                         [] { const memory exabytes(dense({int64_t{1} << 60}), cpu()); }));
}

TEST(LastError, BelongsToItsThread) {
  EXPECT_INVALID_STATUS("`stream` is null", dnnl_stream_wait(nullptr));
  std::thread([] {
    EXPECT_STREQ(dnnl_tilednn_last_error(), "");
    EXPECT_INVALID_STATUS("`attr` is null", dnnl_primitive_attr_create(nullptr));
  }).join();
  EXPECT_STREQ(dnnl_tilednn_last_error(), "`stream` is null");
}

}  // namespace
}  // namespace harness
