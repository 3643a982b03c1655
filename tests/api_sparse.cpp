// Sparse memory, and its products against the dense ones.
#include <list>

#include "api_values.hpp"

namespace harness {
namespace {

using dnnl::memory;
using Product = dnnl::matmul::primitive_desc;

/// Owns the three buffers of a sparse matrix, and knows it as a dense one.
struct Sparse {
  Sparse(Random& random, const Dims& dims, double density, bool is_csr) : whole(product(dims)) {
    if (is_csr) second.push_back(0);
    for (int row = 0; row < dims[0]; ++row) {
      for (int col = 0; col < dims[1]; ++col) {
        if (!random.chance(density)) continue;
        values.push_back(whole[row * dims[1] + col] = float(random.between(-4, 4)));
        first.push_back(is_csr ? col : row);
        if (!is_csr) second.push_back(col);
      }
      if (is_csr) second.push_back(int32_t(values.size()));
    }
    const int64_t count = std::ssize(values);
    for (int64_t i = 0; i < count && !is_csr; ++i) {
      const int64_t j = random.between(0, i);
      std::swap(values[i], values[j]);
      std::swap(first[i], first[j]);
      std::swap(second[i], second[j]);
    }
    desc = is_csr ? Desc::csr(dims, kF32, count, kS32, kS32) : Desc::coo(dims, kF32, count, kS32);
  }

  memory borrowed() { return {desc, cpu(), {values.data(), first.data(), second.data()}}; }
  memory guarded() {
    const auto copy = [&](const auto& list) -> void* {
      const auto bytes = std::as_bytes(std::span(list));
      std::ranges::copy(bytes, copies.emplace_back(bytes.size()).data());
      return copies.back().data();
    };
    return {desc, cpu(), {copy(values), copy(first), copy(second)}};
  }

  Desc desc;
  Floats whole, values;
  std::vector<int32_t> first, second;
  std::list<GuardedBuffer> copies;
};

TEST(Sparse, ProductsAreTheDenseOnes) {
  for_each_case(300, [](Random& random) {
    const auto size = [&](int64_t most) { return random.chance(0.03) ? 0 : random.size(most); };
    const int64_t m = size(150), n = size(150), k = size(random.chance(0.1) ? 3000 : 100);
    const bool of_source = random.chance(0.5);
    const int id = of_source ? DNNL_ARG_SRC : DNNL_ARG_WEIGHTS;
    const Dims sparse_dims = of_source ? Dims{m, k} : Dims{k, n};
    Sparse sparse(random, sparse_dims, random.pick({0., 0.05, 0.5, 1.}), random.chance(0.5));
    const auto layout = [&](const Dims& dims) {
      return product(dims) ? random_layout(random, dims) : dense(dims);
    };
    const Desc dst = layout({m, n}), bias = dense({1, n});
    MemoryMap arguments{{DNNL_ARG_SRC, random_memory(random, layout({m, k}))},
                        {DNNL_ARG_WEIGHTS, random_memory(random, layout({k, n}))},
                        {DNNL_ARG_BIAS, random_memory(random, bias)}};
    dnnl::post_ops chain;
    if (random.chance(0.5)) chain.append_sum(2);
    if (random.chance(0.5)) chain.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
    dnnl::primitive_attr attr;
    attr.set_post_ops(chain);

    const auto product_with = [&](const memory& factor) {
      arguments[id] = factor;
      const Product pd(tested(), arguments[DNNL_ARG_SRC].get_desc(),
                       arguments[DNNL_ARG_WEIGHTS].get_desc(), bias, dst, attr);
      return values_of(result_of(pd, arguments));
    };
    EXPECT_TRUE(product_with(sparse.guarded()) ==
                product_with(holding(dense(sparse_dims), sparse.whole)))
        << m << 'x' << k << 'x' << n;
  });
}

TEST(Sparse, FactorsMayBeBf16OrF16) {
  Random random(0);
  for (const DataType type : {kBf16, kF16}) {
    Sparse sparse(random, {9, 30}, 0.3, true);
    const int64_t count = std::ssize(sparse.values);
    const memory values = holding(dense({count}, "", type), sparse.values);
    const memory src(Desc::csr({9, 30}, type, count, kS32, kS32), cpu(),
                     {values.get_data_handle(), sparse.first.data(), sparse.second.data()});
    const memory weights = random_memory(random, dense({30, 17}, "", type));
    const auto product_with = [&](const memory& factor) {
      const Product pd(tested(), factor.get_desc(), weights.get_desc(), dense({9, 17}, "", type));
      return values_of(result_of(pd, {{DNNL_ARG_SRC, factor}, {DNNL_ARG_WEIGHTS, weights}}));
    };
    EXPECT_EQ(product_with(src), product_with(holding(dense({9, 30}, "", type), sparse.whole)));
  }
}

TEST(Sparse, IndicesOutOfRangeAreRefusedAndNothingIsWritten) {
  for_each_case(100, [](Random& random) {
    const Desc square = dense({5, 5});
    Sparse sparse(random, {5, 5}, 1, random.chance(0.5));
    std::vector<int32_t>& indices = random.chance(0.5) ? sparse.first : sparse.second;
    indices[random.between(0, std::ssize(indices) - 1)] = random.pick({-1, 26, INT32_MAX});
    const bool of_source = random.chance(0.5);
    const memory other = random_memory(random, square), dst = holding(square, Floats(25, 7));
    const memory src = of_source ? sparse.borrowed() : other,
                 weights = of_source ? other : sparse.borrowed();
    const dnnl::matmul product(Product(tested(), src.get_desc(), weights.get_desc(), square));
    EXPECT_INVALID(
        of_source ? "DNNL_ARG_SRC" : "DNNL_ARG_WEIGHTS",
        execute(product, {{DNNL_ARG_SRC, src}, {DNNL_ARG_WEIGHTS, weights}, {DNNL_ARG_DST, dst}}));
    EXPECT_EQ(values_of(dst), Floats(25, 7));
  });
}

TEST(Sparse, MemoryHasThreeBuffers) {
  const Desc csr = Desc::csr({4, 9}, kF32, 6, kS32, kS32), coo = Desc::coo({4, 9}, kF32, 6, kS32);
  EXPECT_NE(csr, coo);
  EXPECT_EQ(csr.get_nnz(), 6);
  EXPECT_EQ(csr.get_num_handles(), 3);
  EXPECT_EQ(csr.get_data_type(2), kS32);
  EXPECT_EQ(coo.get_sparse_encoding(), memory::sparse_encoding::coo);
  EXPECT_EQ((std::vector{csr.get_size(0), csr.get_size(1), csr.get_size(2), coo.get_size(2)}),
            (std::vector<size_t>{24, 24, 20, 24}));

  const memory owner(csr, cpu());
  EXPECT_NE(owner.map_data<int32_t>(2), nullptr);
  owner.set_data_handle(nullptr, 1);
  EXPECT_INVALID("no buffer 3", owner.get_data_handle(3));
  const Product pd(tested(), csr, dense({9, 2}), dense({4, 2}));
  EXPECT_INVALID(
      "buffer 1 of DNNL_ARG_SRC has a null buffer",
      result_of(pd, {{DNNL_ARG_SRC, owner}, {DNNL_ARG_WEIGHTS, memory(dense({9, 2}), cpu())}}));
  EXPECT_UNIMPLEMENTED("sparse", dnnl::reorder::primitive_desc(cpu(), csr, cpu(), dense({4, 9})));
}

TEST(Sparse, PackedWeightsAreFilledByAReorder) {
  Random random(1);
  const Dims dims{70, 45};
  const Sparse weights(random, dims, 0.1, true);
  const memory src = random_memory(random, dense({5, 70}, "", kS8));
  const auto times = [&](const Desc& desc) {
    const Product pd(tested(), src.get_desc(), desc, dense({5, 45}));
    return values_of(result_of(
        pd, {{DNNL_ARG_SRC, src}, {DNNL_ARG_WEIGHTS, holding(pd.weights_desc(), weights.whole)}}));
  };
  EXPECT_EQ(times(Desc::packed(dims, kS8, std::ssize(weights.values))),
            times(dense(dims, "", kS8)));
  EXPECT_INVALID("`nnz`", Desc::packed(dims, kS8, -1));
}

}  // namespace
}  // namespace harness
