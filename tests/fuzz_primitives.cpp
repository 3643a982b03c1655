// Extreme and inconsistent arguments, for the C functions that describe primitives.
#include <deque>

#include "fuzzer.hpp"
#include "rnn_model.hpp"

namespace harness {
namespace {

Dims operator+(Dims first, const Dims& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// A call whose arguments are given sound, and spoilt according to the types of its parameters.
class Call {
 public:
  explicit Call(Fuzzer& fuzzer) : fuzzer_(fuzzer), random_(fuzzer.random) {}

  // `attributes` are the last argument.
  template <class... Parameters, class... Arguments>
  void operator()(dnnl_status_t (*create)(dnnl_primitive_desc_t*, Parameters...),
                  const Arguments&... arguments) {
    dnnl_primitive_desc_t made = nullptr;
    // Braces fix the order of the draws.
    const auto spoilt = [&](const auto&... all) {
      return std::tuple{&made, pass<Parameters>(all)...};
    };
    dnnl::error::wrap_c_api(std::apply(create, spoilt(arguments..., attributes.get())), "create");
    dnnl::primitive_desc descriptor;
    descriptor.reset(made);
    fuzzer_.execute(descriptor);
  }

  // Often none. They suit a destination of `dims`.
  void draw_attributes(const Dims& dims) {
    if (random_.chance(0.3)) attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    if (random_.chance(0.1)) attributes.set_fpmath_mode(pass<dnnl::fpmath_mode>(1), true);
    if (random_.chance(0.03)) attributes.set_dropout(fuzzer_.tensor(dims, kU8));
    while (random_.chance(0.15)) draw_quantization();
    dnnl::post_ops chain;
    while (random_.chance(0.25)) draw_post_op(chain, dims);
    attributes.set_post_ops(chain);
  }

  Attributes attributes;

 private:
  template <class Parameter, class Argument>
  Parameter pass(const Argument& argument) {
    if constexpr (std::is_same_v<Parameter, const_dnnl_memory_desc_t>) {
      if (argument.empty() || (fuzzer_.strikes() && random_.chance(0.2))) return nullptr;
      return descs_.emplace_back(fuzzer_.tensor(argument, fuzzer_.type())).get();
    } else if constexpr (std::is_same_v<Parameter, const int64_t*>) {
      Dims& list = lists_.emplace_back(fuzzer_.spoil(argument));
      fuzzer_.note(join(list, ','));
      list.resize(DNNL_MAX_NDIMS);
      return fuzzer_.strikes() && random_.chance(0.2) ? nullptr : list.data();
    } else if constexpr (std::is_pointer_v<Parameter>) {
      return argument;
    } else {
      using Number = std::conditional_t<std::is_same_v<Parameter, float>, float, int64_t>;
      const Number number = fuzzer_.spoil(Number(argument));
      fuzzer_.note(text(number));
      return Parameter(number);
    }
  }

  void draw_quantization() {
    const int id = pass<int>(random_.pick({kSrc, kSrc1, kWeights, kWeights, kDst}));
    const int mask = pass<int>(random_.pick({0, 0, 1, 2, 3, 7}));
    const Dims groups = fuzzer_.spoil(random_.chance(0.3) ? Dims{fuzzer_.size(2), 1} : Dims{});
    fuzzer_.note("groups" + join(groups, ','));
    if (random_.chance(0.6))
      attributes.set_scales(id, mask, groups, pass<DataType>(kF32));
    else
      attributes.set_zero_points(id, mask, groups, pass<DataType>(kS32));
  }

  void draw_post_op(dnnl::post_ops& chain, Dims dims) {
    const int64_t kind = random_.between(0, 4);
    fuzzer_.note(text("post-op", kind));
    const auto real = pass<float>(0.5);
    if (kind == 0) return chain.append_eltwise(pass<Algorithm>(dnnl_eltwise_clip), 0, real);
    if (kind == 1) return chain.append_prelu(pass<int>(2));
    if (kind == 2) {
      const int zero_point = pass<int>(0);
      return chain.append_sum(real, zero_point, pass<DataType>(0));
    }
    if (kind == 3 && random_.chance(0.3)) {
      const Dims window = fuzzer_.sizes(3, 3);
      const DataType type = fuzzer_.type();
      fuzzer_.note(join(window, ','));
      return chain.append_dw(type, kF32, type, window[0], window[1], window[2] - 1);
    }
    for (int64_t& size : dims)
      if (random_.chance(0.5)) size = 1;
    const Desc second = fuzzer_.tensor(dims, fuzzer_.type());
    chain.append_binary(pass<Algorithm>(dnnl_binary_mul), second);
  }

  Fuzzer& fuzzer_;
  Random& random_;
  std::deque<Desc> descs_;
  std::deque<Dims> lists_;
};

// A window, and two images that agree with it if their sizes fit in 64 bits.
struct Sliding {
  explicit Sliding(Fuzzer& fuzzer)
      : large(fuzzer.sizes(fuzzer.random.pick({1, 2, 2, 3}), 9, 3)),
        kernel(fuzzer.sizes(large.size(), 3)),
        strides(fuzzer.sizes(large.size(), 2)),
        gaps(fuzzer.sizes(large.size(), fuzzer.random.between(0, 1), 0)),
        before(fuzzer.sizes(large.size(), 1, 0)),
        after(fuzzer.sizes(large.size(), 1, 0)) {
    for (size_t i = 0; i < large.size(); ++i) {
      const __int128 span = (kernel[i] - 1) * (__int128{gaps[i]} + 1) + 1;
      if (span > large[i] && span < INT64_MAX)  // Padding makes room for it.
        (fuzzer.random.chance(0.5) ? before : after)[i] = int64_t(span - large[i]);
      const __int128 room = __int128{large[i]} + before[i] + after[i] - span;
      if (room > 1000 && fuzzer.random.chance(0.5)) strides[i] = int64_t(room / 2);
      small.push_back(int64_t(room / std::max<int64_t>(strides[i], 1) + 1));
    }
  }

  Dims large, kernel, strides, gaps, before, after, small;
};

#define CREATE(name, ...) call(dnnl_##name##_primitive_desc_create, cpu().get(), __VA_ARGS__)
constexpr dnnl_prop_kind_t kTraining = dnnl_forward_training;
constexpr const_dnnl_primitive_desc_t kNoHint = nullptr;

// `body` makes one of `choices` calls, on a main tensor of `least` to `most` axes.
void fuzz_calls(int choices, int least, int most,
                const std::function<void(Fuzzer&, Call&, int64_t choice, const Dims&)>& body) {
  fuzz(200 * choices, [&](Fuzzer& fuzzer) {
    Call call(fuzzer);
    const int64_t choice = fuzzer.random.between(0, choices - 1);
    const int64_t rank = fuzzer.random.between(least, most);
    fuzzer.note(text("call", choice));
    body(fuzzer, call, choice, fuzzer.sizes(rank, rank > 3 ? 4 : 20));
  });
}

TEST(Fuzz, Convolutions) {
  fuzz_calls(6, 3, 3, [](Fuzzer& fuzzer, Call& call, int64_t choice, const Dims& sizes) {
    const auto [large, kernel, strides, gaps, before, after, small] = Sliding(fuzzer);
    const bool is_transposed = choice >= 3, is_depthwise = fuzzer.random.chance(0.25);
    const uint64_t groups = is_depthwise ? sizes[1] : fuzzer.size(2);
    const int64_t inputs = is_depthwise ? 1 : sizes[1], outputs = is_depthwise ? 1 : sizes[2];
    const Dims src =
        Dims{fuzzer.size(2), int64_t(groups * inputs)} + (is_transposed ? small : large);
    const Dims dst = Dims{src[0], int64_t(groups * outputs)} + (is_transposed ? large : small);
    const Dims weights = Dims(groups != 1, int64_t(groups)) + Dims{outputs, inputs} + kernel;
    const Dims bias(fuzzer.random.chance(0.5), dst[1]);
    const int algorithm =
        is_transposed ? dnnl_deconvolution_direct : dnnl_convolution_direct + int(sizes[2] % 3);
    if (choice % 3 == 0) {
      call.draw_attributes(dst);
      call(is_transposed ? dnnl_deconvolution_forward_primitive_desc_create
                         : dnnl_convolution_forward_primitive_desc_create,
           cpu().get(), dnnl_forward_inference, algorithm, src, weights, bias, dst, strides, gaps,
           before, after);
    } else if (choice % 3 == 1) {
      call(is_transposed ? dnnl_deconvolution_backward_data_primitive_desc_create
                         : dnnl_convolution_backward_data_primitive_desc_create,
           cpu().get(), algorithm, src, weights, dst, strides, gaps, before, after, kNoHint);
    } else {
      call(is_transposed ? dnnl_deconvolution_backward_weights_primitive_desc_create
                         : dnnl_convolution_backward_weights_primitive_desc_create,
           cpu().get(), algorithm, src, weights, bias, dst, strides, gaps, before, after, kNoHint);
    }
  });
}

TEST(Fuzz, Windows) {
  fuzz_calls(4, 2, 2, [](Fuzzer& fuzzer, Call& call, int64_t choice, const Dims& planes) {
    const auto [large, kernel, strides, gaps, before, after, small] = Sliding(fuzzer);
    const Dims src = planes + large;
    const Dims dst = planes + (choice < 2 ? small : fuzzer.sizes(large.size(), 9));
    const int64_t pooling = dnnl_pooling_max + fuzzer.random.between(0, 2);
    const int64_t resampling = dnnl_resampling_nearest + fuzzer.random.between(0, 1);
    const std::vector factors(DNNL_MAX_NDIMS, fuzzer.spoil(1.5f));
    if (choice % 2 == 0) call.draw_attributes(dst);
    if (choice == 0) {
      CREATE(pooling_forward, fuzzer.random.pick({kTraining, dnnl_forward_inference}), pooling, src,
             dst, strides, kernel, gaps, before, after);
    }
    if (choice == 1)
      CREATE(pooling_backward, pooling, src, dst, strides, kernel, gaps, before, after, kNoHint);
    if (choice == 2) {
      CREATE(resampling_forward, kTraining, resampling, factors.data(), src,
             fuzzer.random.chance(0.3) ? Dims{} : dst);
    }
    if (choice == 3) CREATE(resampling_backward, resampling, factors.data(), src, dst, kNoHint);
  });
}

TEST(Fuzz, Products) {
  fuzz_calls(5, 4, 4, [](Fuzzer& fuzzer, Call& call, int64_t choice, const Dims&) {
    const Dims more = fuzzer.sizes(fuzzer.random.between(0, 2), 3), sizes = fuzzer.sizes(4, 40);
    const int64_t m = sizes[0], n = sizes[1], k = sizes[2];
    const Dims src = Dims{m, k} + more, weights = Dims{n, k} + more, bias{n}, dst{m, n};
    const Dims left = more + Dims{m, k}, right = more + Dims{k, n}, result = more + dst;
    if (choice < 3) call.draw_attributes(choice == 2 ? dst : result);
    if (choice == 0) CREATE(matmul, left, right, Dims{}, result);
    if (choice == 1) {
      CREATE(tilednn_attention, left, right, more + Dims{n, sizes[3]}, more + Dims{m, sizes[3]},
             m % 2 ? Dims{} : more + Dims{m, 1}, 0.5, n % 4, Dims{}, Dims{});
    }
    if (choice == 2) CREATE(inner_product_forward, kTraining, src, weights, bias, dst);
    if (choice == 3) CREATE(inner_product_backward_data, src, weights, dst, kNoHint);
    if (choice == 4) CREATE(inner_product_backward_weights, src, weights, bias, dst, kNoHint);
  });
}

TEST(Fuzz, Statistics) {
  fuzz_calls(11, 2, 5, [](Fuzzer& fuzzer, Call& call, int64_t choice, const Dims& x) {
    Random& random = fuzzer.random;
    const int64_t flags = random.between(0, 7), axis = random.between(0, std::ssize(x) - 1);
    const int64_t groups = random.pick({int64_t{1}, x[1]}), size = fuzzer.size(5);
    const int64_t lrn = dnnl_lrn_across_channels + flags % 2;
    const int64_t reduction = dnnl_reduction_max + random.between(0, 8);
    const Dims rows(x.begin(), x.end() - 1), reduced = random_broadcast(random, x);
    if (choice < 5) call.draw_attributes(choice == 0 ? reduced : x);
    if (choice == 0) CREATE(reduction, reduction, x, reduced, 2, 0);
    if (choice == 1) CREATE(softmax_forward, kTraining, dnnl_softmax_accurate, x, x, axis);
    if (choice == 2) CREATE(batch_normalization_forward, kTraining, x, x, 1, flags);
    if (choice == 3) CREATE(group_normalization_forward, kTraining, x, x, groups, 1, flags);
    if (choice == 4) CREATE(layer_normalization_forward, kTraining, x, x, rows, 1, flags);
    if (choice == 5) CREATE(lrn_forward, kTraining, lrn, x, x, size, 1, 0.75, 1);
    if (choice == 6) CREATE(lrn_backward, lrn, x, x, x, size, 1, 0.75, 1, kNoHint);
    if (choice == 7) CREATE(softmax_backward, dnnl_softmax_log, x, x, x, axis, kNoHint);
    if (choice == 8)
      CREATE(batch_normalization_backward, dnnl_backward, x, x, x, 1, flags, kNoHint);
    if (choice == 9)
      CREATE(group_normalization_backward, dnnl_backward, x, x, x, groups, 1, flags, kNoHint);
    if (choice == 10)
      CREATE(layer_normalization_backward, dnnl_backward, x, x, x, rows, 1, flags, kNoHint);
  });
}

TEST(Fuzz, Maps) {
  fuzz_calls(10, 1, 6, [](Fuzzer& fuzzer, Call& call, int64_t choice, const Dims& x) {
    Random& random = fuzzer.random;
    const int64_t axis = random.between(0, std::ssize(x) - 1), group = x[axis] % 2 ? x[axis] : 2;
    const int64_t function = dnnl_eltwise_relu + random.between(0, 21);
    const Dims part = random_broadcast(random, x);
    if (choice < 4) call.draw_attributes(x);
    if (choice == 0) call(dnnl_reorder_primitive_desc_create, x, cpu().get(), x, cpu().get());
    if (choice == 1) CREATE(binary, dnnl_binary_add + random.between(0, 11), x, part, x);
    if (choice == 2) CREATE(eltwise_forward, kTraining, function, x, x, 1, 2);
    if (choice == 3) CREATE(prelu_forward, kTraining, x, part, x);
    if (choice == 4) CREATE(eltwise_backward, function, x, x, x, 1, 2, kNoHint);
    if (choice == 5) CREATE(prelu_backward, x, part, x, part, x, kNoHint);
    if (choice == 6) CREATE(shuffle_forward, kTraining, x, x, axis, group);
    if (choice == 7) CREATE(shuffle_backward, x, x, axis, group, kNoHint);
    if (choice < 8) return;
    std::vector<Desc> sources(random.between(0, 4));
    for (Desc& source : sources) source = fuzzer.tensor(x, fuzzer.type());
    const std::vector factors(sources.size(), fuzzer.spoil(2.f));
    if (choice == 8) fuzzer.execute(dnnl::sum::primitive_desc(cpu(), factors, sources));
    if (choice == 9)
      fuzzer.execute(dnnl::concat::primitive_desc(cpu(), int(fuzzer.spoil(axis)), sources));
  });
}

TEST(Fuzz, RecurrentNetworks) {
  fuzz(600, [](Fuzzer& fuzzer) {
    rnn::Model model(fuzzer.random, 20, 9, 9);
    model.lay_out(fuzzer.random);
    // One size changes everywhere, so that the tensors may still agree.
    const int64_t from = fuzzer.random.pick({model.batch, model.steps, model.units, model.inputs});
    const int64_t to = fuzzer.random.chance(0.5) ? from : fuzzer.extreme();
    model.flags = unsigned(fuzzer.spoil(int64_t{model.flags}));
    model.direction = dnnl_rnn_direction_t(fuzzer.spoil(int64_t{model.direction}));
    model.activation = dnnl_alg_kind_t(fuzzer.spoil(int64_t{model.activation}));
    fuzzer.note(text("cell", model.cell));
    for (auto& [id, layout] : model.layouts) {
      Dims dims = layout.get_dims();
      std::ranges::replace(dims, from, to);
      if (to != from || fuzzer.strikes())
        layout = fuzzer.tensor(dims, fuzzer.strikes() ? fuzzer.any_type() : kF32);
    }
    fuzzer.execute(
        model.plan(fuzzer.random.pick({dnnl_forward_inference, kTraining, dnnl_backward})));
  });
}

TEST(Fuzz, Gemm) {
  fuzz(300, [](Fuzzer& fuzzer) {
    const Dims n = fuzzer.spoil(fuzzer.sizes(3)) + Dims(3);
    const Dims rows{n[0], n[2], n[0]}, columns{n[2], n[1], n[1]};
    Dims steps;
    std::vector<float*> matrices;
    for (const int i : {0, 1, 2}) {
      steps.push_back(rows[i] < 2 ? std::max(fuzzer.extreme(), columns[i])
                                  : fuzzer.spoil(columns[i]));
      const double last = (double(rows[i]) - 1) * double(steps[i]) + double(columns[i]);
      const bool is_touched = rows[i] > 0 && columns[i] > 0 && steps[i] >= columns[i];
      if (is_touched && last > Fuzzer::kSmallBytes) return;
      matrices.push_back(static_cast<float*>(fuzzer.buffer(is_touched ? 4 * size_t(last) : 0)));
    }
    fuzzer.note(join(n, ',') + ' ' + join(steps, ','));
    dnnl::error::wrap_c_api(dnnl_sgemm('N', 'N', n[0], n[1], n[2], fuzzer.spoil(1.f), matrices[0],
                                       steps[0], matrices[1], steps[1], 1, matrices[2], steps[2]),
                            "sgemm");
  });
}

}  // namespace
}  // namespace harness
