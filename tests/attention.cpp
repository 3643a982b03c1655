// Fused attention, against its formula in doubles.
#include <omp.h>

#include <oneapi/dnnl/dnnl_debug.h>
#include <list>

#include "api_errors.hpp"
#include "harness/harness.hpp"

namespace harness {
namespace {

using Values = std::vector<double>;
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr unsigned kCausal = dnnl_tilednn_attention_causal;
constexpr unsigned kInfAsZero = dnnl_tilednn_attention_inf_as_zero;

struct Given {
  Desc desc;
  Values values;  // in row-major order

  explicit operator bool() const { return !desc.is_zero(); }
};

// A binary with `y` and perhaps a condition `z`, or an eltwise.
struct ScoreStep {
  Algorithm algorithm;
  Given y{}, z{};
  float alpha = 0, beta = 0;
};

struct Attention {
  Given query, key, value, diagonal, fill;
  Desc dst, log_sums;
  float scale = 1;
  unsigned flags = 0;
  std::vector<ScoreStep> steps;

  Dims scores() const {
    Dims dims = dst.get_dims();
    dims.back() = key.desc.get_dims().back();
    return dims;
  }
};

std::ostream& operator<<(std::ostream& out, const Attention& a) {
  out << describe(a.query.desc) << ' ' << describe(a.key.desc) << ' ' << describe(a.value.desc)
      << ' ' << describe(a.dst) << " scale " << a.scale << " flags " << a.flags;
  for (const Given* scalar : {&a.diagonal, &a.fill})
    if (*scalar) out << ' ' << scalar->values[0];
  for (const ScoreStep& step : a.steps)
    out << " then " << dnnl_alg_kind2str(dnnl::convert_to_c(step.algorithm)) << ' '
        << (step.y ? describe(step.y.desc) : "");
  return out;
}

dnnl::primitive primitive_for(const Attention& a, bool lends_scratchpad = false) {
  dnnl::post_ops then;
  for (const ScoreStep& step : a.steps) {
    if (step.z)
      then.append_binary(step.algorithm, step.y.desc, step.z.desc);
    else if (step.y)
      then.append_binary(step.algorithm, step.y.desc);
    else
      then.append_eltwise(step.algorithm, step.alpha, step.beta);
  }
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(then);
  if (lends_scratchpad) attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  dnnl_primitive_desc_t made;
  dnnl::error::wrap_c_api(dnnl_tilednn_attention_primitive_desc_create(
                              &made, tested().get(), a.query.desc.get(), a.key.desc.get(),
                              a.value.desc.get(), a.dst.get(), a.log_sums.get(), a.scale, a.flags,
                              a.diagonal.desc.get(), a.fill.desc.get(), attributes.get()),
                          "could not describe attention");
  const dnnl::handle<dnnl_primitive_desc_t> owner(made);
  return {made};
}

// The destination, and then the log-sums.
Values run(const Attention& a) {
  std::list<Tensor> inputs, log_sums;
  Tensor result(a.dst);
  std::unordered_map<int, dnnl::memory> arguments{{DNNL_ARG_DST, result.memory()}};
  const auto pass = [&](int id, const Given& given) {
    if (!given) return;
    inputs.emplace_back(given.desc).write(given.values);
    arguments[id] = inputs.back().memory();
  };
  pass(DNNL_ARG_SRC_0, a.query);
  pass(DNNL_ARG_SRC_1, a.key);
  pass(DNNL_ARG_SRC_2, a.value);
  pass(DNNL_ARG_SHIFT, a.diagonal);
  pass(DNNL_ARG_BIAS, a.fill);
  for (int i = 0; i < std::ssize(a.steps); ++i) {
    pass(DNNL_ARG_ATTR_MULTIPLE_POST_OP(i) | DNNL_ARG_SRC_1, a.steps[i].y);
    pass(DNNL_ARG_ATTR_MULTIPLE_POST_OP(i) | DNNL_ARG_SRC_2, a.steps[i].z);
  }
  if (!a.log_sums.is_zero()) arguments[DNNL_ARG_DST_1] = log_sums.emplace_back(a.log_sums).memory();
  const dnnl::primitive primitive = primitive_for(a, current_seed() % 3 != 2);
  const auto bytes = int64_t(dnnl_memory_desc_get_size(
      dnnl_primitive_desc_query_md(primitive.get_primitive_desc(), dnnl_query_scratchpad_md, 0)));
  const GuardedBuffer scratchpad(bytes);
  if (bytes > 0)
    arguments[DNNL_ARG_SCRATCHPAD] = {dense({bytes}, "", kU8), cpu(), scratchpad.data()};
  execute(primitive, arguments);
  result.check_surroundings();
  Values values = result.read();
  for (const Tensor& more : log_sums) {
    more.check_surroundings();
    std::ranges::copy(more.read(), std::back_inserter(values));
  }
  return values;
}

Values broadcast(const Given& given, const Dims& to) {
  Values values;
  if (given)
    for (const int64_t index : broadcast_indices(given.desc.get_dims(), to))
      values.push_back(given.values[index]);
  return values;
}

// Each matrix of `given`, once for every matrix of the destination.
Values batched(const Given& given, Dims dst) {
  const Dims own = given.desc.get_dims();
  std::copy(own.end() - 2, own.end(), dst.end() - 2);
  return broadcast(given, dst);
}

Values scores_of(const Attention& a) {
  const Dims dims = a.scores();
  const int64_t keys = dims.back(), queries = dims.end()[-2];
  const int64_t depth = a.query.desc.get_dims().back();
  const Values query = batched(a.query, dims), key = batched(a.key, dims);
  Values scores(product(dims));
  for (int64_t row = 0; row * keys < std::ssize(scores); ++row)
    for (int64_t k = 0; k < depth; ++k)
      for (int64_t j = 0; j < keys; ++j)
        scores[row * keys + j] +=
            a.scale * query[row * depth + k] * key[(row / queries * depth + k) * keys + j];
  for (const ScoreStep& step : a.steps) {
    const Values y = broadcast(step.y, dims), z = broadcast(step.z, dims);
    for (int64_t i = 0; double& x : scores) {
      if (step.algorithm == Algorithm::binary_add) x += y[i];
      if (step.algorithm == Algorithm::binary_mul) x *= y[i];
      if (step.algorithm == Algorithm::binary_div) x /= y[i];
      if (step.algorithm == Algorithm::binary_select && z[i] == 0) x = y[i];
      if (step.algorithm == Algorithm::eltwise_tanh) x = std::tanh(x);
      if (step.algorithm == Algorithm::eltwise_linear) x = step.alpha * x + step.beta;
      ++i;
    }
  }
  const double diagonal = a.diagonal ? a.diagonal.values[0] : 0;
  for (int64_t i = 0; a.flags & kCausal && i < std::ssize(scores); ++i)
    if (i % keys > i / keys % queries + diagonal)
      scores[i] = a.fill ? a.fill.values[0] : -kInfinity;
  return scores;
}

bool is_near(double x, double right, double room) {
  return std::isnan(right) ? std::isnan(x)
                           : x == right || (std::isfinite(right) && std::abs(x - right) <= room);
}

testing::AssertionResult is_right(const Attention& a) {
  const Dims dims = a.dst.get_dims();
  const int64_t keys = a.scores().back(), queries = dims.end()[-2], width = dims.back();
  const Values got = run(a), scores = scores_of(a), value = batched(a.value, dims);
  const DataType type = a.dst.get_data_type();
  // Weights may be rounded to a narrow type, and the result is.
  const double precision = type == kF64 ? 1e-12 : type == kF32 ? 2e-5 : type == kF16 ? 1e-3 : 8e-3;
  for (int64_t row = 0; row * width < product(dims); ++row) {
    const std::span line(scores.data() + row * keys, keys);
    double peak = -kInfinity, total = 0;
    for (const double x : line) peak = std::max(peak, x);
    const bool is_empty = std::ranges::count(line, -kInfinity) == keys;
    const bool gives_zeros = keys == 0 || (is_empty && a.flags & kInfAsZero);
    Values sums(width), sizes(width);
    for (int64_t j = 0; j < keys; ++j) {
      const double weight = gives_zeros ? 0 : std::exp(line[j] - peak);
      total += weight;
      for (int64_t c = 0; c < width; ++c) {
        const double term = weight * value[(row / queries * keys + j) * width + c];
        sums[c] += term, sizes[c] += std::abs(term);
      }
    }
    if (gives_zeros) total = 1, peak = 0;
    if (!a.log_sums.is_zero()) {
      const double right = peak + std::log(total), x = got[product(dims) + row];
      // Weights that are to be rounded to bf16 are computed to 13 bits.
      if (!is_near(x, right, (type == kBf16 ? 0x1p-13 : 2e-5) * (1 + std::abs(right))))
        return testing::AssertionFailure()
               << a << ": log-sum " << row << " is " << x << ", not " << right;
    }
    for (int64_t c = 0; c < width; ++c) {
      const double right = sums[c] / total, x = got[row * width + c];
      if (is_near(x, right, precision * (sizes[c] / total + 1e-4))) continue;
      return testing::AssertionFailure()
             << a << ": row " << row << ", column " << c << " is " << x << ", not " << right;
    }
  }
  return testing::AssertionSuccess();
}

Given filled(const Desc& desc, const std::function<double()>& draw) {
  Given given{desc, Values(product(desc.get_dims()))};
  for (double& x : given.values) x = nearest(desc.get_data_type(), draw());
  return given;
}

Given scalar(size_t rank, DataType type, double value) {
  return filled(dense(Dims(rank, 1), "", type), [&] { return value; });
}

struct Sizes {
  Dims batch;
  int64_t queries, keys, depth, width;
};

// Mostly as frameworks lay heads out, and sometimes in any way at all.
Attention draw(Random& random, const Sizes& sizes, DataType type) {
  const bool is_odd = random.chance(0.25);
  const auto matrices = [&](Dims dims, int64_t rows, int64_t cols, bool is_transposed = false) {
    dims.insert(dims.end(), {rows, cols});
    if (is_odd && random.chance(0.5)) return random_layout(random, dims, type);
    const char row = char('a' + dims.size() - 2), col = char(row + 1);
    const char outer = is_transposed ? col : row, inner = is_transposed ? row : col;
    const bool interleaves = dims.size() > 3 && random.chance(0.5);
    return dense(dims, interleaves ? text('a', outer, '*', inner) : text('*', outer, inner), type);
  };
  const auto value = [&] { return 2 * random.value(); };
  const Dims shared = random.chance(0.5) ? random_broadcast(random, sizes.batch) : sizes.batch;
  const auto own = [&](const Dims& dims) { return is_odd ? random_broadcast(random, dims) : dims; };
  Attention a;
  const Dims of_query = own(sizes.batch), of_key = own(shared);
  a.query = filled(matrices(of_query, sizes.queries, sizes.depth), value);
  a.key = filled(matrices(of_key, sizes.depth, sizes.keys, random.chance(0.8)), value);
  a.value = filled(matrices(shared, sizes.keys, sizes.width), value);
  a.dst = matrices(broadcast_together(of_query, shared), sizes.queries, sizes.width);
  Dims column = a.dst.get_dims();
  column.back() = 1;
  if (random.chance(0.3)) a.log_sums = random_layout(random, column);
  a.scale = float(random.pick({1., 1., 2., -1.}) / std::sqrt(sizes.depth + 1));
  if (random.chance(0.5)) a.flags |= kInfAsZero;
  return a;
}

void add_causal_mask(Random& random, Attention& a) {
  const Dims scores = a.scores();
  const int64_t keys = scores.back(), queries = scores.end()[-2];
  a.flags |= kCausal;
  if (random.chance(0.6))
    a.diagonal = scalar(1, kS32, random.pick({keys - queries, random.between(-queries, keys)}));
  if (random.chance(0.4)) a.fill = scalar(1, kF32, random.pick({-kInfinity, -3e38, -1e4, -3., 1.}));
}

void add_step(Random& random, Attention& a) {
  const Dims scores = a.scores();
  const DataType type = random.pick({kF32, a.dst.get_data_type()});
  const auto mask = [&](DataType of) {
    Dims dims = random_broadcast(random, scores);
    if (random.chance(0.7)) dims.back() = scores.back();
    return random.chance(0.2) ? random_layout(random, dims, of) : dense(dims, "", of);
  };
  const double hidden = random.pick({0., 0.3, 0.9});
  switch (random.between(0, 5)) {
    case 0:
      return a.steps.push_back({random.pick({Algorithm::binary_mul, Algorithm::binary_div}),
                                scalar(scores.size(), type, random.pick({1.25, -0.75}))});
    case 1:
      return a.steps.push_back({Algorithm::binary_select, scalar(scores.size(), type, -kInfinity),
                                filled(mask(kS8), [&] { return !random.chance(hidden); })});
    case 2:
      a.steps.push_back({Algorithm::eltwise_tanh});
      return a.steps.push_back({Algorithm::eltwise_linear, {}, {}, 5, random.pick({0.f, 1.f})});
    default:
      a.steps.push_back({Algorithm::binary_add, filled(mask(type), [&] {
                           return random.chance(hidden) ? -kInfinity : 3 * random.value();
                         })});
  }
}

Attention draw_with_masks(Random& random, const Sizes& sizes) {
  Attention a = draw(random, sizes, random.pick({kF32, kF32, kF32, kBf16, kBf16, kF16, kF64}));
  for (int64_t i = random.between(0, 2); i > 0; --i) add_step(random, a);
  if (random.chance(0.4)) add_causal_mask(random, a);
  return a;
}

Sizes small(Random& random) {
  Dims batch(random.between(0, 3));
  for (int64_t& size : batch) size = random.between(1, 3);
  return {batch, random.size(40), random.size(70), random.size(40), random.size(40)};
}

Sizes large(Random& random) {
  const int64_t depth = random.pick({16, 40, 64, 65, 128});
  const int64_t width = random.chance(0.8) ? depth : random.size(150);
  if (random.chance(0.5))
    return {{random.size(2), random.size(8)}, random.size(3), random.size(3000), depth, width};
  return {{random.size(2), random.size(3)},
          random.between(9, 200),
          random.between(1, 700),
          depth,
          width};
}

TEST(Attention, SmallProblems) {
  for_each_case(
      600, [](Random& random) { EXPECT_TRUE(is_right(draw_with_masks(random, small(random)))); });
}

TEST(Attention, LargeProblems) {
  for_each_case(
      80, [](Random& random) { EXPECT_TRUE(is_right(draw_with_masks(random, large(random)))); });
}

// Every size ends inside a second or third block, and a simulated GPU can still run it.
TEST(Attention, FusedBlocksHaveEdges) {
  for (const double fill : {-kInfinity, -1e4, -2.}) {
    Random random(2);
    const auto values = [&](const Desc& desc) {
      return filled(desc, [&] { return random.value(); });
    };
    Attention a{values(dense({70, 21})), values(dense({21, 201}, "ba")),
                values(dense({201, 9})), scalar(1, kS32, -3),
                scalar(1, kF32, fill),   dense({70, 9}),
                dense({70, 1}),          0.5,
                kCausal | kInfAsZero,    {{Algorithm::binary_add, values(dense({70, 201}))}}};
    const dnnl::primitive primitive = primitive_for(a);
    const char* name = "";
    dnnl_primitive_desc_query(primitive.get_primitive_desc(), dnnl_query_impl_info_str, 0,
                              static_cast<void*>(&name));
    EXPECT_TRUE(std::string_view(name).starts_with("fused")) << name;
    EXPECT_TRUE(is_right(a));
  }
}

// So many scores take several rounds where attention is not fused, and the last round is shorter.
TEST(Attention, LongSequences) {
  Random random(1);
  for (const DataType type : {kF32, kF64}) {
    Attention a = draw(random, {{2}, 1101, 1200, 3, 2}, type);
    a.steps.push_back(
        {Algorithm::binary_add, filled(dense({1, 1101, 1200}), [&] { return random.value(); })});
    a.flags |= kCausal;
    EXPECT_TRUE(is_right(a));
  }
}

TEST(Attention, SpecialValuesSpoilOnlyWhatTheyReach) {
  for_each_case(150, [](Random& random) {
    Attention a = draw_with_masks(random, random.chance(0.1) ? large(random) : small(random));
    // What a causal mask hides of the values may go unread.
    Given& spoilt = *random.pick({&a.query, &a.key, a.flags & kCausal ? &a.key : &a.value});
    spoilt.values[random.between(0, std::ssize(spoilt.values) - 1)] =
        random.pick<double>({NAN, kInfinity, -kInfinity});
    EXPECT_TRUE(is_right(a));
  });
}

// Frameworks mask with the lowest number, which absorbs a score, so a row of them is an average.
TEST(Attention, TheLowestNumberIsStillAScore) {
  for_each_case(20, [](Random& random) {
    Attention a = draw(random, small(random), kF32);
    a.steps.push_back({Algorithm::binary_add, filled(dense(a.scores()), [&] {
                         return random.chance(0.9) ? std::numeric_limits<float>::lowest() : 0;
                       })});
    EXPECT_TRUE(is_right(a));
  });
}

TEST(Attention, EmptySums) {
  for (const auto& [keys, depth] : {std::pair{0, 4}, {5, 0}}) {
    const auto ones = [](const Dims& dims) { return filled(dense(dims), [] { return 1; }); };
    Attention a{ones({3, depth}), ones({depth, keys}), ones({keys, 2})};
    a.dst = dense({3, 2});
    EXPECT_TRUE(is_right(a));
  }
}

TEST(Attention, ThreadsChangeNoBit) {
  const int before = omp_get_max_threads();
  for_each_case(12, [](Random& random) {
    const Attention a = draw_with_masks(random, large(random));
    omp_set_num_threads(1);
    const Values alone = run(a);
    for (const int threads : {2, 7, 64}) {
      omp_set_num_threads(threads);
      EXPECT_TRUE(same_bits(run(a), alone)) << a << " on " << threads;
    }
  });
  omp_set_num_threads(before);
}

TEST(Attention, NamesACallersMistake) {
  Attention right{{dense({2, 3, 4})}, {dense({1, 4, 5})}, {dense({1, 5, 6})}};
  right.dst = dense({2, 3, 6});
  const auto with = [&](const auto& change) {
    Attention a = right;
    change(a);
    return primitive_for(a);
  };
  EXPECT_EQ(primitive_for(right).get_kind(), dnnl::primitive::kind(dnnl_tilednn_attention));
  EXPECT_INVALID("the key (1x3x5)", with([](auto& a) { a.key.desc = dense({1, 3, 5}); }));
  EXPECT_INVALID("does not give", with([](auto& a) { a.value.desc = dense({3, 5, 6}); }));
  EXPECT_INVALID("`flags` is 4", with([](auto& a) { a.flags = 4; }));
  EXPECT_INVALID("only causal", with([](auto& a) { a.fill.desc = dense({1}); }));
  EXPECT_INVALID("does not broadcast", with([](auto& a) {
                   a.steps.push_back({Algorithm::binary_add, {dense({2, 3, 6})}});
                 }));
  EXPECT_INVALID("must be 2x3x1", with([](auto& a) { a.log_sums = dense({2, 3}); }));
  right.flags = kCausal;
  EXPECT_INVALID("must be s32", with([](auto& a) { a.diagonal.desc = dense({1}); }));
  EXPECT_INVALID("one element", with([](auto& a) { a.fill.desc = dense({2}); }));
}

}  // namespace
}  // namespace harness
