// Fusion and scheduling, on graphs that mix every family of operations, types and empty tensors.
#include <gtest/gtest.h>

#include <numeric>

#include "graph_builder.hpp"

namespace harness {
namespace {

Dims with(Dims dims, int64_t axis, int64_t size) {
  dims[axis] = size;
  return dims;
}

// Grows a graph from its outputs: each tensor is made by any operation that can give its sizes.
class Mixture {
 public:
  explicit Mixture(Random& random)
      : graph(current_seed()),
        type(random.pick({kF32, kF32, kF32, kBf16, kF16})),
        random_(random),
        has_empties_(random.chance(0.15)) {
    Dims dims(random.pick({0, 1, 2, 2, 3, 4, 4, 4}));
    for (int64_t& each : dims) each = size();
    for (int64_t count = random.size(3); count > 0; --count) {
      const Id y = computed(dims, int(random.between(1, tests_gpu() ? 2 : 5)));
      outputs.push_back(random.chance(0.25) ? quantized(y, dims) : y);
      if (!dims.empty() && random.chance(0.3)) graph.lay_out(outputs.back(), dims, strides(dims));
      rounds.push_back(outputs.back() != y);
    }
  }

  GraphBuilder graph;
  const DataType type;
  std::vector<Id> outputs;
  std::vector<bool> rounds;  // For each output: whether it is rounded to integers.

 private:
  int64_t size() { return has_empties_ && random_.chance(0.25) ? 0 : random_.size(9); }
  int64_t axis_of(const Dims& dims) { return random_.between(0, std::ssize(dims) - 1); }

  Dims strides(const Dims& dims, double repeats = 0) {
    Dims result = dims, order;
    for (int64_t axis = 0; axis < std::ssize(dims); ++axis)
      order.insert(order.begin() + random_.between(0, axis), axis);
    int64_t stride = 1;
    for (const int64_t axis : order) {
      result[axis] = random_.chance(repeats) ? 0 : stride;
      stride = stride * std::max<int64_t>(dims[axis], 1) + random_.chance(0.1);
    }
    return result;
  }

  Id leaf(const Dims& dims, DataType of) {
    const Id id = random_.chance(0.5) ? graph.constant(dims, of) : graph.input(dims, of);
    if (!dims.empty() && random_.chance(0.3)) graph.lay_out(id, dims, strides(dims, 0.1));
    return id;
  }
  Id positive(const Dims& dims, DataType of) { return graph.op(Kind::Exp, {leaf(dims, of)}); }

  Dims part_of(Dims dims) {
    const int64_t kept = random_.between(-1, std::ssize(dims));
    for (int64_t axis = 0; axis < std::ssize(dims); ++axis)
      if (kept < 0 ? random_.chance(0.3) : axis != kept) dims[axis] = 1;
    while (!dims.empty() && dims[0] == 1 && random_.chance(0.5)) dims.erase(dims.begin());
    return dims;
  }

  Settings factors(const Dims& dims, float scale) {
    const int64_t axis = dims.empty() || random_.chance(0.5) ? -1 : axis_of(dims);
    std::vector<float> scales(axis < 0 ? 1 : std::max<int64_t>(dims[axis], 1));
    Dims points(scales.size());
    for (float& each : scales) each = scale / float(random_.pick({1, 2, 4}));
    if (random_.chance(0.5))
      for (int64_t& each : points) each = random_.between(0, 5);
    Settings settings{{Attr::scales, scales}, {Attr::zps, points}};
    if (axis >= 0)
      settings.insert(settings.end(), {{Attr::qtype, "per_channel"}, {Attr::axis, double(axis)}});
    return settings;
  }

  Id quantized(Id x, const Dims& dims) {
    if (type != kF32) x = graph.op(Kind::TypeCast, {x}, {}, kF32);
    return graph.op(Kind::Quantize, {x}, factors(dims, 0.25), random_.pick({kS8, kU8}));
  }

  Id dequantized(const Dims& dims) {
    if (dims.size() < 2 || std::ranges::count(dims, 0) || dims.back() % 2 || random_.chance(0.7)) {
      const Id x = graph.op(Kind::Dequantize, {leaf(dims, random_.pick({kS8, kU8}))},
                            factors(dims, 0x1p-8), kF32);
      return type == kF32 ? x : graph.op(Kind::TypeCast, {x}, {}, type);
    }
    const int64_t axis = std::ssize(dims) - random_.between(1, 2);
    const int64_t group = std::gcd(dims[axis], random_.pick({2, 3, 4, 8}));
    const Dims groups = with(dims, axis, dims[axis] / group);
    const Id scales = graph.constant(groups, type);
    for (double& scale : graph.values(scales)) scale /= 16;
    const DataType stored = random_.pick({kU4, kS4});
    std::vector inputs{graph.constant(dims, stored), scales};
    if (groups.back() % 2 == 0) inputs.push_back(graph.constant(groups, stored));
    return graph.op(
        Kind::DynamicDequantize, inputs,
        {{Attr::qtype, "per_group"}, {Attr::group_shape, with(Dims(dims.size(), 1), axis, group)}},
        type);
  }

  Id operand(const Dims& dims, int depth) {
    for (const auto& [id, made] : made_)
      if (made == dims && random_.chance(0.25)) return id;
    const Id id = depth > 0              ? computed(dims, depth)
                  : random_.chance(0.25) ? dequantized(dims)
                                         : leaf(dims, type);
    made_.emplace_back(id, dims);
    return id;
  }
  Id side(const Dims& dims, int depth) { return operand(dims, random_.chance(0.3) ? depth : 0); }
  Id factor(const Dims& dims, int depth) {
    if (random_.chance(0.6)) return side(dims, depth);
    return random_.chance(0.5) ? dequantized(dims) : view(dims, -1);
  }

  // Of what is dequantized, if `depth` is negative.
  Id view(const Dims& dims, int depth) {
    const auto base = [&](const Dims& of) {
      return depth < 0 ? dequantized(of) : operand(of, depth);
    };
    const int64_t axis = axis_of(dims), other = axis_of(dims);
    Dims from = dims, order(dims.size());
    switch (random_.between(0, 5)) {
      case 0:
        from[axis] += 2;
        return graph.op(
            Kind::Slice, {base(from)},
            {{Attr::pads_begin, with(order, axis, random_.between(0, 2))}, {Attr::shape, dims}});
      case 1:
        return graph.op(Kind::Broadcast, {base(part_of(dims))}, {{Attr::shape, dims}});
      case 2:
      case 3:
        std::iota(order.begin(), order.end(), 0);
        std::swap(order[axis], order[other]);
        std::swap(from[axis], from[other]);
        return graph.op(Kind::StaticTranspose, {base(from)}, {{Attr::order, order}});
      default:
        if (axis > 0 && (dims.size() > 3 || random_.chance(0.5))) {
          from[axis - 1] *= from[axis];
          from.erase(from.begin() + axis);
        } else if (dims.size() < 5) {
          const int64_t part = std::gcd(dims[axis], random_.pick({1, 2, 3, 4}));
          from[axis] /= part;
          from.insert(from.begin() + axis, part);
        }
        return graph.op(Kind::StaticReshape, {base(from)},
                        {{Attr::shape, dims}, {Attr::special_zero, 0.0}});
    }
  }

  Id elementwise(const Dims& dims, int depth) {
    const Id x = operand(dims, depth);
    const auto pair = [&](Id y) {
      return random_.chance(0.5) ? std::vector{y, x} : std::vector{x, y};
    };
    switch (random_.between(0, 7)) {
      case 0:
        return graph.op(random_.pick({Kind::ReLU, Kind::Sigmoid, Kind::Reorder}), {x});
      case 1:
        return graph.op(Kind::Divide, {x, positive(part_of(dims), type)});
      case 2: {
        const std::vector both = pair(side(part_of(dims), depth));
        return graph.op(Kind::Select, {leaf(part_of(dims), kBoolean), both[0], both[1]}, {}, type);
      }
      case 3:
        return graph.op(random_.pick({Kind::TanhBackward, Kind::SigmoidBackward}),
                        {leaf(dims, type), x});
      case 4:
        return graph.op(Kind::Add, pair(side(dims, depth)));
      default:
        return graph.op(random_.pick({Kind::Add, Kind::Subtract, Kind::Multiply, Kind::Minimum}),
                        pair(side(part_of(dims), depth)));
    }
  }

  Id reduction(const Dims& dims, int depth) {
    Dims from = dims;
    const int64_t axis = random_.between(0, std::ssize(dims));
    from.insert(from.begin() + axis, size());
    const Kind kind = from[axis] ? random_.pick({Kind::ReduceMean, Kind::ReduceMax, Kind::ReduceL2})
                                 : Kind::ReduceSum;
    return graph.op(kind, {operand(from, depth)}, {{Attr::axes, Dims{axis}}});
  }

  Id normalization(const Dims& dims, int depth) {
    const Id x = operand(dims, depth);
    const Setting epsilon{Attr::epsilon, 0.5}, axis{Attr::axis, double(axis_of(dims))};
    const auto row = [&] { return leaf({dims.back()}, kF32); };
    const auto statistic = [&] { return positive({dims.begin(), dims.end() - 1}, kF32); };
    switch (random_.between(0, dims.size() < 2 ? 3 : 7)) {
      case 0:
        return graph.op(Kind::SoftMax, {x}, {axis});
      case 1:
        return graph.op(Kind::SoftMaxBackward, {x, leaf(dims, type)}, {axis});
      case 2:
        return graph.op(Kind::RMSNorm, {x, row()}, {epsilon});
      case 3:
        return keep_some(
            graph.op(Kind::LayerNorm, {x, row(), row()}, {epsilon}, {type, kF32, kF32}));
      case 4:
        return keep_some(graph.op(Kind::LayerNormBackward,
                                  {leaf(dims, type), x, statistic(), statistic(), row(), row()},
                                  {epsilon}, {type, kF32, kF32}));
      case 5:
        return keep_some(graph.op(Kind::BatchNormForwardTraining, {x, row(), row()}, {epsilon},
                                  {type, kF32, kF32, kF32, kF32}));
      case 6:
        return keep_some(graph.op(Kind::GroupNorm, {x, row(), row()}, {epsilon, {Attr::groups, 1}},
                                  {type, kF32, kF32}));
      default:
        return batch_norm(x, dims);
    }
  }

  Id keep_some(const std::vector<Id>& results) {
    for (size_t i = 1; i < results.size(); ++i) {
      if (has_empties_ || !random_.chance(0.2)) continue;
      outputs.push_back(results[i]);
      rounds.push_back(false);
    }
    return results[0];
  }

  Id batch_norm(Id x, const Dims& dims) {
    const bool is_first = random_.chance(0.5);
    const Dims row{is_first ? dims[1] : dims.back()};
    return graph.op(Kind::BatchNormInference,
                    {x, leaf(row, kF32), leaf(row, kF32), leaf(row, kF32), positive(row, kF32)},
                    {{Attr::epsilon, 0.5}, {Attr::data_format, is_first ? "NCX" : "NXC"}});
  }

  Id matmul(const Dims& dims, int depth) {
    const int64_t last = std::ssize(dims) - 1, inner = size();
    const Dims left = with(dims, last, inner);
    const Dims right = random_.chance(0.5) ? with(dims, last - 1, inner) : Dims{inner, dims.back()};
    if (depth > 1 && random_.chance(0.3)) {
      const Id scores = random_.chance(0.5) ? matmul(left, 0) : operand(left, 2);
      const Id masked = graph.op(Kind::Add, {scores, side(part_of(left), 1)});
      return graph.op(Kind::MatMul,
                      {graph.op(Kind::SoftMax, {masked}, {{Attr::axis, -1}}), factor(right, 0)});
    }
    std::vector inputs{random_.chance(0.5) ? operand(left, depth) : factor(left, 0),
                       factor(right, depth)};
    if (random_.chance(0.3)) inputs.push_back(leaf(part_of(dims), type));
    return graph.op(Kind::MatMul, inputs);
  }

  // With a stride of 1 and padding that keeps an image's size.
  Id window(const Dims& dims, int depth, bool is_first) {
    const int64_t axis = is_first ? 1 : 3, outputs = dims[axis], pad = random_.between(0, 1);
    const int64_t groups = outputs ? std::gcd(outputs, random_.pick({1, 1, 2, 3})) : 1;
    const int64_t inputs = random_.size(9), taps = 2 * pad + 1;
    Settings settings{{Attr::strides, {1, 1}},
                      {Attr::pads_begin, {pad, pad}},
                      {Attr::pads_end, {pad, pad}},
                      {Attr::data_format, is_first ? "NCX" : "NXC"}};
    const Kind kind = random_.pick({Kind::MaxPool, Kind::AvgPool, Kind::MaxPoolBackward,
                                    Kind::Convolution, Kind::Convolution, Kind::ConvTranspose});
    if (kind != Kind::Convolution && kind != Kind::ConvTranspose) {
      settings.push_back({Attr::kernel, {taps, taps}});
      if (kind == Kind::AvgPool) settings.emplace_back(Attr::exclude_pad, 1);
      std::vector operands{operand(dims, depth)};
      if (kind == Kind::MaxPoolBackward) operands.insert(operands.begin(), leaf(dims, type));
      return graph.op(kind, operands, settings);
    }
    const bool is_transposed = kind == Kind::ConvTranspose;
    settings.insert(settings.end(), {{Attr::dilations, {1, 1}},
                                     {Attr::groups, double(groups)},
                                     {Attr::weights_format, is_transposed ? "IOX" : "OIX"}});
    const Dims source = with(dims, axis, inputs * groups);
    const Dims filter = is_transposed ? Dims{inputs * groups, outputs / groups, taps, taps}
                                      : Dims{outputs, inputs, taps, taps};
    std::vector operands{random_.chance(0.5) ? operand(source, depth) : factor(source, 0),
                         factor(filter, 0)};
    if (random_.chance(0.3)) operands.push_back(leaf({outputs}, type));
    return graph.op(kind, operands, settings);
  }

  Id computed(const Dims& dims, int depth) {
    const int64_t choice = random_.between(0, 13), rank = std::ssize(dims);
    const bool is_small = std::accumulate(dims.begin(), dims.end(), 1, std::multiplies()) < 2000;
    const bool is_first = random_.chance(0.5);
    --depth;
    if (choice < 3 && rank == 4 && is_small && dims[2] > 0 && dims[is_first ? 3 : 1] > 0)
      return window(dims, depth, is_first);
    if (choice < 4 && rank >= 2 && is_small) {
      const Id product = matmul(dims, depth);
      return random_.chance(0.2) ? batch_norm(product, dims) : product;
    }
    if (choice == 4 && rank < 5 && is_small) return reduction(dims, depth);
    if (choice == 5 && rank > 0 && rank < 5) return normalization(dims, depth);
    if (choice == 6 && rank > 0) {
      const int64_t axis = axis_of(dims), first = random_.between(0, dims[axis]);
      return graph.op(Kind::Concat,
                      {operand(with(dims, axis, first), depth),
                       side(with(dims, axis, dims[axis] - first), depth)},
                      {{Attr::axis, double(axis)}});
    }
    return choice < 9 && rank > 0 ? view(dims, depth) : elementwise(dims, depth);
  }

  Random& random_;
  const bool has_empties_;
  std::vector<std::pair<Id, Dims>> made_;
};

TEST(Mixtures, GiveWhatTheirOperationsDo) {
  for_each_case(tests_gpu() ? 6 : 1000, [](Random& random) {
    dnnl::graph::set_constant_tensor_cache(random.chance(0.7));
    Mixture made(random);
    const std::vector<Array> apart = made.graph.run_all(made.outputs, Policy::debug);
    made.graph.shares_pairs = true;
    setenv("TILEDNN_GRAPH_ROUND_BYTES", random.pick({"0", "32", "128", "512"}), 1);
    std::vector<Array> fused;
    ASSERT_NO_THROW(fused = made.graph.run_all(made.outputs, Policy::fusion, 2));
    // Fusion skips the roundings of narrow types, and a few steps may magnify each.
    const double share = made.type == kF32 ? 1e-4 : made.type == kF16 ? 0x1p-6 : 0x1p-3;
    for (size_t output = 0; output < apart.size(); ++output) {
      ASSERT_EQ(fused[output].dims, apart[output].dims);
      double largest = made.rounds[output] ? 16 : 1;
      for (const double value : apart[output].values) largest = std::max(largest, std::abs(value));
      for (size_t i = 0; i < apart[output].values.size(); ++i)
        ASSERT_NEAR(fused[output].values[i], apart[output].values[i],
                    share * largest + made.rounds[output])
            << "element " << i << " of tensor " << made.outputs[output];
    }
  });
  dnnl::graph::set_constant_tensor_cache(0);
  unsetenv("TILEDNN_GRAPH_ROUND_BYTES");
}

}  // namespace
}  // namespace harness
