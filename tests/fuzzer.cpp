#include "fuzzer.hpp"

#include <unistd.h>

#include <limits>

#include "harness/heap.hpp"

namespace harness {
namespace {

// Whether it has few bytes and few elements, even along strides of 0. Tells the bytes that hold it.
std::optional<size_t> room_for(const Desc& desc) {
  const auto is_small = [](double count) { return count >= 0 && count <= Fuzzer::kSmallBytes; };
  double elements = 1;
  for (const int64_t size : desc.get_padded_dims()) {
    if (size < 0) return std::nullopt;
    elements *= double(size);
  }
  if (!is_small(elements) || !is_small(double(desc.get_size())) ||
      !is_small(double(desc.get_submemory_offset())))
    return std::nullopt;
  return desc.get_size() +
         desc.get_submemory_offset() * dnnl::memory::data_type_size(desc.get_data_type());
}

}  // namespace

int64_t Fuzzer::extreme() {
  if (random.chance(0.3)) return random.between(-2, 1);
  if (random.chance(0.15)) return random.pick({INT64_MAX, INT64_MAX - 1, INT64_MIN, -INT64_MAX});
  const int64_t power = random.pick({8, 16, 31, 31, 32, int(random.between(5, 62))});
  return (int64_t{1} << power) + random.between(-1, 1);
}

int64_t Fuzzer::size(int64_t most, int64_t least) {
  return random.chance(size_rate_) ? std::max<int64_t>(extreme(), 0) : random.between(least, most);
}

Dims Fuzzer::sizes(size_t count, int64_t most, int64_t least) {
  Dims list(count);
  for (int64_t& each : list) each = size(most, least);
  return list;
}

int64_t Fuzzer::spoil(int64_t number) {
  if (!strikes()) return number;
  return random.chance(0.5) ? extreme() : int64_t(uint64_t(number) + random.between(-3, 3));
}

float Fuzzer::spoil(float number) {
  using Limits = std::numeric_limits<float>;
  if (!strikes()) return number;
  return random.pick({1.f, -1.f}) * random.pick({0.f, 1.f, 0x1p31f, Limits::denorm_min(),
                                                 Limits::max(), Limits::infinity(), NAN});
}

Dims Fuzzer::spoil(Dims list) {
  if (strikes()) list.resize(random.pick({random.between(0, 13), std::ssize(list) + 1}), 1);
  if (strikes() && !list.empty()) {
    int64_t& each = list[random.between(0, std::ssize(list) - 1)];
    each = random.chance(0.5) ? extreme() : random.between(0, 9);
  }
  return list;
}

Dims Fuzzer::strides(const Dims& dims) {
  Dims result = dims, order;
  const bool shuffles = random.chance(0.4);
  for (int64_t axis = 0; axis < std::ssize(dims); ++axis)
    order.insert(order.begin() + (shuffles ? random.between(0, axis) : 0), axis);
  uint64_t stride = 1;
  for (const int64_t axis : order) {
    result[axis] = dims[axis] == 1 && strikes() ? extreme() : spoil(int64_t(stride));
    stride = std::max<uint64_t>(stride, result[axis] * std::max<uint64_t>(dims[axis], 1));
  }
  return result;
}

Desc Fuzzer::tensor(const Dims& sound_dims, DataType type) {
  const Dims dims = spoil(sound_dims);
  const size_t rank = dims.size();
  note(text(join(dims, 'x'), ":type", int(type)));
  if (random.chance(0.1)) return {dims, type, Tag::any};
  if (rank < 3 || rank > 5 || random.chance(0.5)) {
    const Dims steps = strides(dims);
    note("strides" + join(steps, 'x'));
    return {dims, type, steps};
  }
  using enum dnnl::memory::format_tag;
  const auto tag = random.pick({std::array{acb, acdb, acdeb},
                                {acb, acdb, acdeb},
                                {aBc16b, aBcd16b, aBcde16b},
                                {Abc16a, Abcd16a, Abcde16a}});
  const int64_t code = spoil(int64_t(tag[rank - 3]));
  note(text("tag", int(code)));
  return {dims, type, Tag(code)};
}

void Fuzzer::note(const std::string& words) {
  story += words + ' ';
  announce({.operation = story});
}

void* Fuzzer::buffer(size_t bytes) {
  std::byte* data = buffers_.emplace_back(bytes).data();
  for (std::byte& byte : std::span(data, std::min<size_t>(bytes, 512)))
    byte = std::byte(random.between(0, 255));
  return data;
}

void Fuzzer::execute(const dnnl::primitive_desc_base& descriptor) {
  note(text('[', descriptor.impl_info_str(), ']'));
  std::vector ids{DNNL_ARG_ATTR_DROPOUT_MASK};
  for (int id = 1; id <= DNNL_ARG_DIFF_SHIFT; ++id) ids.push_back(id);
  for (int i = 0; i < 8; ++i)
    ids.insert(ids.end(), {kFirstOfMany + i, of_post_op(i, kSrc1), of_post_op(i, kCondition)});
  for (const int id : {kWeights, kBias}) ids.push_back(DNNL_ARG_ATTR_POST_OP_DW | id);

  std::unordered_map<int, dnnl::memory> arguments;
  for (const int id : ids) {
    const auto* found = dnnl_primitive_desc_query_md(descriptor.get(), dnnl_query_exec_arg_md, id);
    if (!found || dnnl_memory_desc_get_size(found) == 0) continue;
    const Desc desc = descriptor.query_md(dnnl::query::exec_arg_md, id);
    const std::optional<size_t> bytes = room_for(desc);
    if (!bytes) return;
    arguments[id] = {desc, cpu(), buffer(*bytes)};
  }
  // What the API gives no descriptor. The library refuses it if it is too short.
  const dnnl::memory spare(dense({1024}), cpu(), buffer(1024 * sizeof(float)));
  for (const int id : {kSrc, kSrc1, kWeights, kFirstOfMany, kDst})
    arguments[scales_of(id)] = arguments[zero_points_of(id)] = spare;
  for (const int id : {DNNL_ARG_ATTR_DROPOUT_PROBABILITY, DNNL_ARG_ATTR_DROPOUT_SEED,
                       of_post_op(0, kWeights), of_post_op(1, kWeights)})
    arguments[id] = spare;
  note("executed");
  harness::execute(dnnl::primitive(descriptor.get()), arguments);
}

void fuzz(int cases, const std::function<void(Fuzzer&)>& body) {
  int accepted = 0, refused = 0;
  for_each_case(cases, [&](Random& random) {
    Fuzzer fuzzer(random);
    alarm(300);  // Turns a hang into a failure.
    try {
      const Shortage bounded({.above_bytes = size_t{64} << 20});
      body(fuzzer);
      ++accepted;
    } catch (const dnnl::error& error) {
      ++refused;
      EXPECT_NE(error.status, dnnl_runtime_error)
          << fuzzer.story << error.what() << " TILEDNN_TEST_SEED=" << current_seed();
    }
    alarm(0);
  });
  if (accepted + refused < 100) return;
  EXPECT_GT(accepted, 0);
  EXPECT_GT(refused, 0);
}

}  // namespace harness
