// The GPU's engine, memory, streams and cache blobs.
#include <future>

#include "gpu_objects.hpp"
#include "harness/blobs.hpp"

namespace harness {
namespace {

using dnnl::eltwise_forward;
using dnnl::memory;

TEST(GpuEngine, IsCountedAndNamesItsPrimitives) {
  EXPECT_EQ(gpu().get_kind(), dnnl::engine::kind::gpu);
  const size_t count = dnnl::engine::get_count(dnnl::engine::kind::gpu);
  EXPECT_INVALID("no gpu engine", dnnl::engine(dnnl::engine::kind::gpu, count));
  EXPECT_EQ(line_on(gpu(), 2).get_engine(), gpu());
  EXPECT_STREQ(line_on(gpu(), 2).impl_info_str(), "map:opencl");
}

TEST(GpuEngine, RefusesWhatBelongsToAnother) {
  const dnnl::engine other = new_engine();
  const eltwise_forward on_cpu(line_on(cpu(), 2)), on_gpu(line_on(gpu(), 2));
  const memory here = row_on(gpu(), {1, 2}), host = row_on(cpu(), {1, 2});
  dnnl::stream stream(gpu());
  EXPECT_INVALID("is on the CPU", on_gpu.execute(stream, in_place(host)));
  EXPECT_INVALID("another GPU engine", on_gpu.execute(stream, in_place(row_on(other, {1, 2}))));
  EXPECT_INVALID("is on a GPU", on_cpu.execute(dnnl::stream(cpu()), in_place(here)));
  EXPECT_INVALID("stream", on_cpu.execute(stream, in_place(host)));
  EXPECT_INVALID("stream", on_gpu.execute(dnnl::stream(cpu()), in_place(here)));
  EXPECT_INVALID("stream", on_gpu.execute(dnnl::stream(other), in_place(here)));
  EXPECT_INVALID("is on the CPU",
                 on_gpu.execute(stream, {{DNNL_ARG_SRC, here},
                                         {DNNL_ARG_DST, memory(Desc::host_scalar(kF64), 1.0)}}));
  stream.wait();
  EXPECT_EQ(fetched(here), (Floats{1, 2}));
  EXPECT_EQ(fetched(host), (Floats{1, 2}));
}

TEST(GpuMemory, StartsWithPaddingOfZero) {
  for (int round = 0; round < 4; ++round) {
    const memory padded(Desc({2, 3, 5}, kF32, Tag::aBc16b), gpu());
    const std::span values(padded.map_data<float>(), size_t{2} * 16 * 5);
    for (size_t i = 0; i < values.size(); ++i) EXPECT_TRUE(i % 16 < 3 || values[i] == 0);
    std::ranges::fill(values, 1.f);
    padded.unmap_data(values.data());
  }
}

TEST(GpuMemory, MayBeEmptyOrHaveNoBuffer) {
  for (const memory& none : {memory(dense({0, 3}), gpu()), memory(dense({3}), gpu(), nullptr)}) {
    EXPECT_EQ(none.get_data_handle(), nullptr);
    EXPECT_EQ(none.map_data(), nullptr);
    none.unmap_data(nullptr);
  }
}

TEST(GpuMemory, TakesOnlyBuffersOfItsEngineThatAreLargeEnough) {
  const memory first = row_on(gpu(), {1, 2}), second = row_on(gpu(), {3, 4});
  Floats host(2);
  EXPECT_INVALID("must be a cl_mem", memory(dense({2}), gpu(), host.data()));
  EXPECT_INVALID("engine's context", memory(dense({2}), new_engine(), first.get_data_handle()));
  EXPECT_INVALID("holds 8 bytes", memory(dense({3}), gpu(), first.get_data_handle()));
  EXPECT_INVALID("not a mapping", first.unmap_data(host.data()));

  void* own = first.get_data_handle();
  first.set_data_handle(second.get_data_handle());
  EXPECT_EQ(fetched(first), (Floats{3, 4}));
  first.set_data_handle(own);
  EXPECT_EQ(fetched(first), (Floats{1, 2}));
}

TEST(GpuMemory, RunsOutWithAStatus) {
  EXPECT_TRUE(fails_with(dnnl_out_of_memory, "out of device memory",
                         [] { memory(dense({int64_t{1} << 44}), gpu()); }));
  EXPECT_EQ(fetched(row_on(gpu(), {5})), Floats{5});
}

// Only the source's few elements are touched. Each family of kernels then counts in 64 bits.
TEST(GpuMemory, IsAddressedPastTwoToThe31Elements) {
  using enum dnnl::algorithm;
  constexpr auto kScoring = dnnl::prop_kind::forward_inference;
  const Desc apart({3, 1, 2}, DataType::u8, Dims{(1 << 30) + 64, 2, 1}), one = dense({3, 1, 1});
  const memory source(apart, gpu());
  const memory given = holding(dense({3, 1, 2}), {1, 2, 4, 3, 5, 7});
  const memory weights = copied_to(gpu(), holding(dense({1, 2, 1}, "", DataType::s8), {1, -1}));
  dnnl::stream stream(gpu());
  queue_reorder(stream, given, source);

  const auto result = [&](const dnnl::primitive_desc_base& pd) {
    const memory dst(pd.dst_desc(0), gpu());
    dnnl::primitive(pd.get()).execute(
        stream, {{DNNL_ARG_SRC, source}, {DNNL_ARG_WEIGHTS, weights}, {DNNL_ARG_DST, dst}});
    stream.wait();
    return fetched(dst);
  };
  EXPECT_EQ(result(dnnl::reorder::primitive_desc(gpu(), apart, gpu(), given.get_desc())),
            values_of(given));
  EXPECT_EQ(result(dnnl::matmul::primitive_desc(gpu(), apart, weights.get_desc(), one)),
            (Floats{-1, 1, -2}));
  EXPECT_EQ(result(dnnl::reduction::primitive_desc(gpu(), reduction_sum, apart, one, 0, 0)),
            (Floats{3, 7, 12}));
  EXPECT_EQ(result(dnnl::pooling_forward::primitive_desc(gpu(), kScoring, pooling_max, apart, one,
                                                         {1}, {2}, {0}, {0}, {0})),
            (Floats{2, 4, 7}));
}

TEST(GpuStream, RunsInOrderAfterTheCallsReturn) {
  Floats values{1, 2};
  const memory host(dense({2}), cpu(), values.data()), device(dense({2}), gpu());
  const eltwise_forward line(line_on(gpu(), 2));
  dnnl::stream stream(gpu());
  Gate gate(stream);
  queue_reorder(stream, host, device);
  for (int round = 0; round < 3; ++round) line.execute(stream, in_place(device));
  queue_reorder(stream, device, host);
  EXPECT_EQ(values, (Floats{1, 2}));
  gate.open();
  stream.wait();
  EXPECT_EQ(values, (Floats{15, 23}));
}

TEST(GpuStream, TakesAHostScalarAsItIsAtTheCall) {
  const Desc scalar = Desc::host_scalar(kF32);
  const memory row = row_on(gpu(), {1, 2});
  const dnnl::binary add({gpu(), dnnl::algorithm::binary_add, dense({2}), scalar, dense({2})});
  memory addend(scalar, 10.f);
  dnnl::stream stream(gpu());
  Gate gate(stream);
  add.execute(stream, {{DNNL_ARG_SRC, row}, {DNNL_ARG_SRC_1, addend}, {DNNL_ARG_DST, row}});
  addend.set_host_scalar_value(0.f);
  gate.open();
  stream.wait();
  EXPECT_EQ(fetched(row), (Floats{11, 12}));
}

TEST(GpuStream, WorkOutlivesObjectsThatAreDestroyedInAnyOrder) {
  constexpr int64_t kSize = 100'000;  // Large enough that freeing it unmaps it.
  Random random(0);
  for (int round = 0; round < 8; ++round) {
    dnnl::engine engine = new_engine();
    dnnl::stream stream(engine);
    Floats result(kSize);
    memory host = row_on(cpu(), Floats(kSize, 3)), device(dense({kSize}), engine);
    auto pd = line_on(engine, kSize);
    eltwise_forward line(pd);
    Gate gate(stream);
    queue_reorder(stream, host, device);
    line.execute(stream, in_place(device));
    queue_reorder(stream, device, {dense({kSize}), cpu(), result.data()});

    std::vector<std::function<void()>> ends{
        [&] { engine = {}; }, [&] { host = {}; }, [&] { device = {}; },
        [&] { pd = {}; },     [&] { line = {}; }, [&] { gate.open(), stream = {}; }};
    for (; !ends.empty(); ends.pop_back()) {
      std::swap(ends.back(), ends[random.between(0, std::ssize(ends) - 1)]);
      ends.back()();
    }
    EXPECT_TRUE(result == Floats(kSize, 7));
  }
}

// Each round trip goes through the stream's one scratchpad, and all share their kernels.
TEST(GpuStream, AndItsPrimitivesAreSharedByThreads) {
  const Desc rows = dense({30, 50}), columns = dense({30, 50}, "ba");
  const dnnl::reorder send({cpu(), rows, gpu(), columns}), fetch({gpu(), columns, cpu(), rows});
  const dnnl::stream shared(gpu());
  const auto race = [&](int seed, dnnl::stream stream) {
    Random random(seed);
    for (int round = 0; round < 40; ++round) {
      const memory given = random_memory(random, rows), device(columns, gpu()), result(rows, cpu());
      send.execute(stream, {{DNNL_ARG_FROM, given}, {DNNL_ARG_TO, device}});
      fetch.execute(stream, {{DNNL_ARG_FROM, device}, {DNNL_ARG_TO, result}});
      stream.wait();
      ASSERT_TRUE(values_of(result) == values_of(given));
    }
  };
  std::array<std::future<void>, 4> rivals;
  for (int i = 0; i < 4; ++i)
    rivals[i] = std::async(std::launch::async, race, i, i < 3 ? shared : dnnl::stream(gpu()));
  for (auto& rival : rivals) rival.get();
}

TEST(GpuStream, ProfilesEachExecution) {
  constexpr auto kTime = dnnl::profiling_data_kind::time;
  dnnl::stream stream(gpu(), dnnl::stream::flags::in_order | dnnl::stream::flags::profiling);
  for (const int64_t size : {1 << 16, 0, 1 << 16})
    eltwise_forward(line_on(gpu(), size)).execute(stream, in_place({dense({size}), gpu()}));
  const std::vector times = dnnl::get_profiling_data(stream, kTime);
  ASSERT_EQ(times.size(), 3u);
  EXPECT_TRUE(times[0] > 0 && times[1] == 0 && times[2] > 0);

  int room = 1;
  uint64_t time = 0;
  EXPECT_INVALID_STATUS(
      "there are 3",
      dnnl_query_profiling_data(stream.get(), dnnl_profiling_data_kind_time, &room, &time));
  dnnl::reset_profiling(stream);
  EXPECT_TRUE(dnnl::get_profiling_data(stream, kTime).empty());
  // A copy, and then a kernel.
  queue_reorder(stream, holding(dense({2}, "", DataType::u8), {1, 2}), {dense({2}), gpu()});
  EXPECT_GT(dnnl::get_profiling_data(stream, kTime).at(0), 0u);
  dnnl::stream plain(gpu()), host(cpu());
  EXPECT_INVALID("without profiling", dnnl::reset_profiling(plain));
  EXPECT_INVALID("not a GPU's", dnnl::reset_profiling(host));
}

TEST(GpuCacheBlob, BuildsAPrimitiveOnAnotherContext) {
  const auto pd = line_on(gpu(), 2);
  const dnnl::engine other = new_engine();
  const auto others = line_on(other, 2);
  EXPECT_FALSE(pd.get_cache_blob_id().empty());
  EXPECT_EQ(others.get_cache_blob_id(), pd.get_cache_blob_id());

  const memory row = row_on(other, {1, 2});
  dnnl::stream stream(other);
  eltwise_forward(others, eltwise_forward(pd).get_cache_blob()).execute(stream, in_place(row));
  stream.wait();
  EXPECT_EQ(fetched(row), (Floats{3, 5}));
}

TEST(GpuCacheBlob, IsNamedInTheLog) {
  const auto pd = line_on(gpu(), 2);
  const std::vector<uint8_t> blob = eltwise_forward(pd).get_cache_blob();
  testing::internal::CaptureStdout();
  dnnl::set_verbose(2);
  const eltwise_forward restored(pd, blob);
  dnnl::set_verbose(0);
  EXPECT_TRUE(testing::internal::GetCapturedStdout().find(
                  "create:persistent_cache_hit,gpu,eltwise") != std::string::npos);
}

// Else a long sum would build a program for each pattern of ones among its factors.
TEST(GpuCacheBlob, ServesASumWithOtherFactors) {
  const auto id_of = [](const Floats& factors) {
    return dnnl::sum::primitive_desc(gpu(), factors, std::vector(3, dense({5})))
        .get_cache_blob_id();
  };
  EXPECT_EQ(id_of({2, 1, 3}), id_of({2, 0, 1}));
}

// Changes the byte at `place`, and makes the checksum agree.
std::vector<uint8_t> forged(std::vector<uint8_t> blob, size_t place) {
  ++blob[place];
  return resealed(blob);
}

TEST(GpuCacheBlob, ThatIsDamagedOrForeignIsRefused) {
  const auto pd = line_on(gpu(), 2);
  const std::vector blob = eltwise_forward(pd).get_cache_blob();
  constexpr size_t kMagicBytes = 14, kVersion = kMagicBytes + 8, kDevice = kVersion + 1 + 8;
  Random random(0);
  for (int round = 0; round < 30; ++round) {
    std::vector changed = blob;
    const int64_t place = kMagicBytes + random.size(std::ssize(blob) - kMagicBytes) - 1;
    ++changed[place];
    EXPECT_INVALID("damaged", eltwise_forward(pd, changed));
    changed.resize(place);
    EXPECT_INVALID("damaged", eltwise_forward(pd, changed));
  }
  EXPECT_INVALID("not one of tileDNN's", eltwise_forward(pd, {1, 2, 3}));
  EXPECT_INVALID("version 2", eltwise_forward(pd, forged(blob, kVersion)));
  EXPECT_INVALID("another device", eltwise_forward(pd, forged(blob, kDevice)));
  EXPECT_INVALID("ends early", eltwise_forward(pd, forged(blob, kDevice - 1)));

  const eltwise_forward::primitive_desc tanh(gpu(), dnnl::prop_kind::forward_inference,
                                             dnnl::algorithm::eltwise_tanh, dense({2}), dense({2}));
  EXPECT_NE(tanh.get_cache_blob_id(), pd.get_cache_blob_id());
  EXPECT_INVALID("another primitive", eltwise_forward(tanh, blob));
}

// The binaries' own bytes are left alone: only their driver can judge them.
TEST(GpuCacheBlob, WhoseFieldsAreForgedIsRefused) {
  const auto pd = line_on(gpu(), 2);
  const std::vector blob = eltwise_forward(pd).get_cache_blob();
  constexpr size_t kMagicBytes = 14, kNumberBytes = 8;
  std::vector<size_t> fields;  // Where each one's size is.
  for (size_t place = kMagicBytes, size = 0; place + kNumberBytes < blob.size();
       place += kNumberBytes + size)
    std::memcpy(&size, &blob[fields.emplace_back(place)], kNumberBytes);
  Random random(0);
  for (int round = 0; round < 300; ++round) {
    std::vector changed = blob;
    const size_t field = random.pick(fields);
    if (random.chance(0.3)) {
      changed.resize(field + random.between(0, 2 * kNumberBytes));
    } else if (field != fields.back() && random.chance(0.3)) {
      ++changed[field + kNumberBytes];
    } else {
      changed[field + random.between(0, kNumberBytes - 1)] ^= random.between(1, 255);
    }
    EXPECT_INVALID("cache blob", eltwise_forward(pd, resealed(changed))) << round;
  }
}

}  // namespace
}  // namespace harness
