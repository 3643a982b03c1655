// Whatever stock oneDNN accepts, so do we. Types, layouts and attributes are drawn blindly here,
// with no thought of what either library supports, and the primitive is only described.
#include "harness/harness.hpp"
#include "harness/stock.hpp"
#include "rnn_model.hpp"

namespace harness {
namespace {

using enum DataType;

// Mistakes that stock lets pass, by the words of our refusal.
constexpr std::array kRefusedOnPurpose{
    "has run-time sizes or strides",  // Stock does not resolve them either.
    "cannot be dynamic",              // It reads a source's scales all the same.
    "dynamic scales has no zero points",
    "a sum of a type of another size",
    "sums of different types",
    "has groups of",
    "does not broadcast",
    "starts inside a byte",
    "would start a row of 4-bit values",  // It picks for `any` a layout that it will not describe.
};

class Blind {
 public:
  explicit Blind(Random& random) : random_(random) {}

  DataType type() {
    return random_.chance(0.7) ? random_.pick({f32, bf16, s8, u8, s32})
                               : random_.pick(formats()).type;
  }

  Desc layout(const Dims& dims, DataType type) {
    const double draw = random_.fraction();
    if (draw < 0.2) return any(dims, type);
    if (draw < 0.4) return random_blocked(random_, dims, type);
    if (draw < 0.5) return random_layout(random_, dims, type);
    if (draw < 0.53) return {dims, type, Dims(dims.size(), DNNL_RUNTIME_DIM_VAL)};
    return dense(dims, random_.pick({"", "", "a*b"}), type);
  }

  // Adds one attribute. `shapes` are those of the arguments that may be quantized.
  void add(Attributes& attributes, const std::map<int, Dims>& shapes, const Dims& dst) {
    const auto& [arg, dims] =
        *std::next(shapes.begin(), random_.between(0, std::ssize(shapes) - 1));
    const int kind = random_.pick({0, 0, 0, 1, 1, 2, 2, 2, 2, 3, 4, 5, 6, 7});
    const int mask = any_mask(dims);
    const bool on_host = random_.chance(0.1);
    const DataType held = random_.chance(0.7) ? (kind == 0 ? f32 : s32) : type();
    Dims groups;
    if (dims.size() > 1 && random_.chance(0.3))
      for (const int64_t size : std::span(dims).last(2))
        groups.push_back(random_.pick<int64_t>({1, 1, size, 2, 16, 32}));
    if (kind < 2 || kind == 3) {
      story += text(kind == 0   ? " scales("
                    : kind == 1 ? " zero-points("
                                : " reductions(",
                    argument_name(arg), ",mask", mask, ',', join(groups, 'x'), ',',
                    format_of(held).name, on_host ? ",host)" : ")");
    }
    const auto mode = dnnl::quantization_mode(random_.chance(0.9) ? 1 : random_.between(1, 3));
    if (kind == 0) attributes.set_scales(arg, mask, groups, held, on_host, mode);
    if (kind == 1) attributes.set_zero_points(arg, mask, groups, held, on_host);
    if (kind == 2) append_post_op(attributes, dst);
    if (kind == 3) attributes.set_precomputed_reductions(arg, mask, groups);
    if (kind > 3) story += text(" attribute", kind);
    if (kind == 4)
      attributes.set_fpmath_mode(dnnl::fpmath_mode(random_.between(0, 4)), random_.chance(0.5));
    if (kind == 5) attributes.set_accumulation_mode(dnnl::accumulation_mode(random_.between(0, 5)));
    if (kind == 6)
      attributes.set_rounding_mode(random_.pick({kDst, kDiffSrc, kDiffWeights}),
                                   dnnl::rounding_mode::stochastic);
    if (kind == 7) {
      const Desc kept = random_.chance(0.3) ? Desc() : layout(dst, random_.pick({u8, u8, s8, f32}));
      const DataType seed = random_.pick({s32, s64});
      attributes.set_dropout(kept, seed, random_.chance(0.5), on_host);
    }
  }

  std::string story;

 private:
  int any_mask(const Dims& dims) {
    const int all = (1 << dims.size()) - 1;
    return random_.pick({0, 0, 0, 1, 2, 3, all, all / 2 + 1, int(random_.between(0, all))});
  }

  void append_post_op(Attributes& attributes, const Dims& dst) {
    dnnl::post_ops chain = attributes.get_post_ops();
    const int kind = random_.pick({0, 0, 1, 1, 2, 2, 3, 4});
    if (kind == 0) {
      const Algorithm algorithm = random_.pick(eltwise_algorithms()).algorithm;
      const float alpha = random_.pick({0.f, 1.f, -0.5f}), beta = random_.pick({0.f, 1.f, -2.f});
      story += text(' ', name_of(algorithm), ':', alpha, ':', beta);
      chain.append_eltwise(algorithm, alpha, beta);
    } else if (kind == 1) {
      const int zero_point = random_.pick({0, 0, 0, 3});
      const DataType read_as = random_.chance(0.7) ? undef : type();
      story += text(" sum:", zero_point, ":type", int(read_as));
      chain.append_sum(random_.pick({1.f, 0.5f, 0.f}), zero_point, read_as);
    } else if (kind == 2) {
      const Algorithm algorithm = random_.pick(binary_algorithms()).algorithm;
      const Dims dims = random_broadcast(random_, dst);
      const Desc second = layout(dims, type());
      story += text(' ', name_of(algorithm), ':', describe(second));
      if (algorithm != Algorithm::binary_select)
        chain.append_binary(algorithm, second);
      else
        chain.append_binary(algorithm, second, layout(random_.pick({dst, dims}), s8));
    } else if (kind == 3) {
      const int mask = any_mask(dst);
      story += text(" prelu:", mask);
      chain.append_prelu(mask);
    } else {
      const DataType weights = random_.pick({f32, bf16, s8}),
                     bias = random_.pick({f32, undef, s32});
      const DataType result = type();
      story += text(" depthwise:", int(weights), ':', int(bias), ':', int(result));
      chain.append_dw(weights, bias, result, 3, random_.between(1, 2), 1);
    }
    attributes.set_post_ops(chain);
  }

  Random& random_;
};

// `create` must tell `blind` what it draws.
void compare(int cases, const std::function<void(Random&, Blind&)>& create) {
  const auto trial = [&](Random& random) -> Outcome {
    Blind blind(random);
    try {
      create(random, blind);
      return {Outcome::kAccepted, blind.story};
    } catch (const dnnl::error& error) {
      return {Outcome::kRefused, text(error.what(), " <= ", blind.story)};
    }
  };
  side_by_side(cases, trial, [](const Outcome& ours, const Outcome& stocks) {
    if (ours.verdict != Outcome::kRefused || stocks.verdict != Outcome::kAccepted) return;
    EXPECT_TRUE(std::ranges::any_of(
        kRefusedOnPurpose,
        [&](const char* words) { return ours.words.find(words) != std::string::npos; }))
        << ours.words << " TILEDNN_TEST_SEED=" << current_seed();
  });
}

class StockAccepts : public EveryFamily {};
FOR_EVERY_FAMILY(StockAccepts);

TEST_P(StockAccepts, NothingThatWeRefuse) {
  compare(400, [](Random& random, Blind& blind) {
    Problem problem = draw(random, Size::kTiny);
    if (random.chance(0.7)) problem.post_ops.clear();
    const DataType usual = random.chance(0.4) ? f32 : blind.type();
    const double odd = random.pick({0., 0.1, 0.5});
    const char* order = random.pick({"", "a*b"});
    const int64_t batch = problem.dims(problem.input)[0];
    const int64_t odd_batch = random.chance(0.9) || problem.has(kVariance)
                                  ? batch
                                  : random.pick<int64_t>({0, DNNL_RUNTIME_DIM_VAL});
    std::map<int, Dims> shapes;
    Dims dst = problem.dims(problem.output);
    if (dst[0] == batch && odd_batch != batch) dst[0] = 1;  // Post-ops' tensors then broadcast.
    for (auto& [arg, operand] : problem.operands) {
      if (!operand.described || (arg > kPostOpStep && problem.post_ops.empty())) continue;
      if (arg < kPostOpStep) shapes[arg] = operand.dims;
      const DataType type = random.chance(odd)               ? blind.type()
                            : arg == kWeights && usual == u8 ? s8
                                                             : usual;
      Dims dims = operand.dims;
      if (dims[0] == batch) dims[0] = odd_batch;
      if (dims != operand.dims)
        operand.desc =
            Desc(dims, type, Tag(int(Tag::a) + int(std::min<size_t>(dims.size(), 12)) - 1));
      else
        operand.desc = random.chance(odd) ? blind.layout(dims, type) : dense(dims, order, type);
    }
    blind.story = problem.describe();
    Attributes attributes = problem.attributes();
    for (int left = problem.forward ? random.chance(0.3) : random.pick({0, 1, 1, 1, 2, 3});
         left > 0; --left)
      blind.add(attributes, shapes, dst);
    blind.story += text(" [", problem.create(problem, attributes).impl_info_str(), ']');
  });
}

TEST(StockAcceptsNo, RecurrentNetworkThatWeRefuse) {
  compare(2000, [](Random& random, Blind& blind) {
    rnn::Model model(random, 10, 4, 3);
    const DataType usual = random.pick({f32, f32, bf16, f16, u8, u8, s8});
    const double odd = random.pick({0., 0.05, 0.2});
    for (const auto& [id, dims] : model.shapes) {
      const bool is_wide = id == DNNL_ARG_BIAS || id == DNNL_ARG_WEIGHTS_PEEPHOLE ||
                           id == DNNL_ARG_SRC_ITER_C || id == DNNL_ARG_DST_ITER_C;
      const DataType expected = is_wide                                    ? f32
                                : rnn::is_weights(id) && is_integer(usual) ? s8
                                                                           : usual;
      for (const int either : {id, rnn::gradient(id)}) {
        const DataType type = random.chance(odd) ? blind.type() : expected;
        model.layouts[either] = random.chance(odd) ? blind.layout(dims, type) : any(dims, type);
      }
    }
    blind.story = model.describe();
    if (random.chance(is_integer(usual) ? 0.9 : 0.05)) {
      const int mask = random.pick({0, 0, 24, 24, 16, 3});
      blind.story += text(" qparams:", mask);
      model.attributes.set_rnn_data_qparams(60, random.pick({0.f, 128.f, 0.5f}));
      const auto count = mask == 0 ? 1 : model.gates * model.units;
      model.attributes.set_rnn_weights_qparams(mask, std::vector(count, 2.f));
      if (random.chance(0.5)) model.attributes.set_rnn_weights_projection_qparams(0, {2});
    }
    if (random.chance(0.2)) blind.add(model.attributes, model.shapes, model.shapes.at(kDst));
    const auto pass = random.pick(
        {dnnl_forward_inference, dnnl_forward_inference, dnnl_forward_training, dnnl_backward});
    blind.story += text(" pass ", pass);
    const dnnl::primitive_desc forward =
        model.plan(pass == dnnl_backward ? dnnl_forward_training : pass);
    if (pass == dnnl_backward) model.plan(pass, forward.get());
    blind.story += text(" [", forward.impl_info_str(), ']');
  });
}

}  // namespace
}  // namespace harness
