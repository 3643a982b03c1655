#include "harness/narrowing.hpp"

#include <algorithm>

namespace harness {
namespace {

using enum DataType;

// A plain layout is kept, so that the common ones stay common.
void retype(Random& random, Operand& operand, DataType type) {
  const Desc& desc = operand.desc;
  if (is_any(desc)) {
    operand.desc = any(operand.dims, type);
  } else if (desc.get_inner_nblks() == 0 && desc.get_submemory_offset() == 0) {
    operand.desc = Desc(desc.get_dims(), type, desc.get_strides());
  } else {
    operand.desc = random.pick({random_blocked, random_view})(random, operand.dims, type);
  }
}

bool is_data(int arg, const Operand& operand) {
  const bool is_addend = arg == kSrc1 || arg == gradient_of(kSrc1);
  return operand.type() == kF32 && (operand.described || is_addend);
}

void keep_in_place(Problem& problem) {
  if (problem.in_place) problem.make_in_place();
}

// Over the type's range, or as much of it as keeps products in f16's; at times only its ends.
void fill(Random& random, Operand& operand) {
  const Format& format = format_of(operand.type());
  const double most = std::min(format.highest, 255.), least = std::max(format.lowest, -most - 1);
  const bool extremes = random.chance(0.1);
  for (double& value : operand.values)
    value = nearest(format.type, extremes ? random.pick({least, most, most})
                                          : least + (most - least) * random.fraction());
}

double spread_of(DataType type) { return std::min(format_of(type).highest, 255.) / 2; }

void multiply(Problem& problem, int arg, double factor) {
  for (double& value : problem.values(arg)) value *= factor;
}

void erase_scales(Problem& problem) {
  std::erase_if(problem.operands, [](const auto& entry) { return is_scales(entry.first); });
}

DataType random_scales_type(Random& random) { return random.pick({f32, f32, f32, bf16, f16}); }

// For the last two axes, or the only one.
Dims random_groups(Random& random, const Dims& dims, int mask) {
  Dims groups;
  for (size_t axis = std::max<size_t>(dims.size(), 2) - 2; axis < dims.size(); ++axis) {
    int64_t size = mask >> axis & 1 && random.chance(0.6) ? random.size(dims[axis]) : 1;
    while (dims[axis] % size != 0) --size;
    groups.push_back(size);
  }
  return groups;
}

void add_any_quantization(Random& random, Problem& problem, int arg, double chance) {
  const Dims dims = problem.dims(arg);
  const auto draw = [&](DataType type) {
    const int mask = int(random.between(0, (1 << dims.size()) - 1));
    return Grouping{mask, type, random.chance(0.6) ? random_groups(random, dims, mask) : Dims()};
  };
  if (random.chance(chance))
    problem.add_scales(random, arg, draw(random.pick({f32, f32, bf16, f16, e8m0, f8_e4m3})));
  if (is_integer(problem.operands.at(arg).type()) && random.chance(chance))
    problem.add_zero_points(random, arg, draw(random.pick({s32, s32, s8, u8, s4, u4})));
}

void quantize_product(Random& random, Problem& problem) {
  const Dims weights = problem.dims(kWeights);
  const bool is_matmul = problem.operation == "matmul";
  const int rank = int(problem.dims(kSrc).size()), last = 1 << (rank - 1);
  const int channels = is_matmul ? last : std::ssize(weights) > rank ? 3 : 1;
  const int64_t outputs = is_matmul ? weights.back() : problem.dims(kDst)[1];
  const double depth = is_matmul ? weights.rbegin()[1] : product(weights) / outputs;
  const bool saturates = format_of(problem.operands.at(kDst).type()).highest < 1e5;

  erase_scales(problem);
  if (random.chance(saturates ? 0.9 : 0.4)) {
    problem.add_scales(random, kWeights, {random.pick({0, channels, channels})});
    multiply(problem, scales_of(kWeights), 0.005 / std::sqrt(depth));
    if (random.chance(0.5))
      problem.add_scales(
          random, kSrc,
          {is_matmul && random.chance(0.3) ? last / 2 : 0, random_scales_type(random)});
    if (random.chance(0.5))
      problem.add_scales(random, kDst, {random.pick({0, 0, is_matmul ? last : 2})});
  }
  for (const int arg : {kSrc, kDst})
    if (random.chance(0.25))
      problem.add_zero_points(random, arg, {random.pick({0, 0, is_matmul ? last : 2}), s32});
  if (random.chance(0.1))
    problem.add_zero_points(random, kWeights,
                            {random.pick({0, 0, channels}), random.pick({s32, s8})});
}

Problem bare_product(Random& random, const MatrixSizes& sizes, bool is_matmul) {
  const auto [rows, columns, depth] = sizes;
  if (!is_matmul) return inner_product_problem(random, {rows, depth}, columns);
  if (random.chance(0.8)) return matmul_problem(random, {rows, depth}, {depth, columns});
  return matmul_problem(random, {2, (rows + 1) / 2, depth},
                        {random.pick({1, 1, 2}), depth, columns});
}

// Row-major, transposed or `any`.
void lay_out_factor(Random& random, Problem& problem, int arg, DataType type) {
  Operand& factor = problem.operands.at(arg);
  const std::string transposed{'*', char('a' + factor.dims.size() - 2)};
  factor.desc = random.chance(0.3) ? any(factor.dims, type)
                : random.chance(0.1)
                    ? random_packed(random, factor.dims, type)
                    : dense(factor.dims, random.chance(0.5) ? transposed : "", type);
  fill(random, factor);
}

MatrixSizes even_sizes(Random& random, Size size) {
  const auto [rows, columns, depth] = random_matrix_sizes(random, size);
  return {rows + rows % 2, columns + columns % 2, depth + depth % 2};
}

}  // namespace

Desc random_packed(Random& random, const Dims& dims, DataType type) {
  dense({2}, "", type);  // Throws on stock oneDNN if that lacks the type.
  for (;;) {
    try {
      Desc desc = random_layout(random, dims, type);
      if (format_of(type).bits > 4 || desc.get_submemory_offset() % 2 == 0) return desc;
    } catch (const dnnl::error& error) {  // A row would start inside a byte.
      if (format_of(type).bits > 4 || error.status != dnnl_invalid_arguments) throw;
    }
  }
}

Problem in_floats(Random& random, Problem problem, DataType type) {
  if (problem.forward) {
    Problem forward = *problem.forward;
    for (auto& [arg, operand] : forward.operands)
      if (is_data(arg, operand)) retype(random, operand, type);
    problem.forward = std::make_shared<Problem>(forward);
  }
  const bool accumulates_wide = problem.is_product() && random.chance(0.3);
  for (auto& [arg, operand] : problem.operands) {
    const bool is_free = arg > kPostOpStep || arg == kBias || arg == kDiffBias;
    const bool stays = is_free ? random.chance(0.5) : accumulates_wide && operand.written;
    if (is_data(arg, operand) && !stays) retype(random, operand, type);
  }
  keep_in_place(problem);
  return problem;
}

Problem in_int8(Random& random, Problem problem) {
  const DataType source = random.pick({s8, u8});
  const DataType result = problem.in_place || (!problem.is_product() && random.chance(0.6))
                              ? source
                              : random.pick({s8, u8, u8, s32, f32, f32, bf16});
  for (auto& [arg, operand] : problem.operands) {
    if (!is_data(arg, operand)) continue;
    retype(random, operand,
           arg == kDst || !operand.described   ? result
           : arg == kBias || arg > kPostOpStep ? random.pick({f32, f32, f32, s32, s8, u8, bf16})
           : arg == kWeights                   ? random.pick({s8, s8, s8, s8, u8})
                                               : source);
    if (problem.operation.starts_with("reduction mul") && arg == kSrc) continue;  // It overflows.
    if (is_integer(operand.type())) fill(random, operand);
  }
  if (problem.is_product()) quantize_product(random, problem);
  if (problem.reads_destination() && is_integer(result) && !problem.in_place) {
    if (random.chance(0.3)) problem.sum_zero_point = int(random.between(-20, 130));
    if (result != s32 && random.chance(0.3)) problem.sum_type = random.pick({s8, u8});
  }
  keep_in_place(problem);
  return problem;
}

Problem random_compressed_product(Random& random, Size size, bool few_rows) {
  MatrixSizes sizes = even_sizes(random, size);
  const int64_t group = random.pick({32, 32, 32, 64, 128, 16, 2, 6, 48});
  sizes.depth = (sizes.depth + group - 1) / group * group;
  sizes.rows = few_rows ? random.pick<int64_t>({1, random.between(1, 8)}) : sizes.rows + 8;
  const bool is_matmul = random.chance(0.8);
  Problem problem = bare_product(random, sizes, is_matmul);
  if (random.chance(0.4)) {
    Dims bias(is_matmul ? problem.dims(kDst).size() : 1, 1);
    bias.back() = sizes.columns;
    problem.add(random, kBias, dense(bias));
  }
  add_post_ops(random, problem, {PostOp::kEltwise, PostOp::kSum, PostOp::kBinary});
  const DataType activations = random.pick({f32, f32, bf16, bf16, f16});
  problem = in_floats(random, problem, activations);
  problem.fpmath = activations == bf16  ? dnnl::fpmath_mode::bf16
                   : activations == f16 ? dnnl::fpmath_mode::f16
                                        : dnnl::fpmath_mode::strict;
  problem.fpmath_covers_integers = true;

  const DataType type =
      random.pick({s8, s8, u8, s4, s4, u4, u4, f8_e4m3, f8_e5m2, f4_e2m1, f4_e3m0});
  lay_out_factor(random, problem, kWeights, type);
  const int rank = int(problem.dims(kWeights).size()), all = (1 << rank) - 1;
  const int channels = is_matmul ? 1 << (rank - 1) : 1;
  const auto draw = [&](DataType its_type) {
    if (random.chance(0.3)) return Grouping{random.pick({0, channels, channels}), its_type};
    const int64_t length = random.chance(0.9) ? group : sizes.depth;
    return Grouping{all, its_type, is_matmul ? Dims{length, 1} : Dims{1, length}};
  };
  if (random.chance(0.9)) {
    problem.add_scales(random, kWeights, draw(random.pick({f32, f32, bf16, f16, e8m0})));
    multiply(problem, scales_of(kWeights), 1 / spread_of(type));
  }
  if (is_integer(type) && random.chance(0.5))
    problem.add_zero_points(random, kWeights, draw(random.pick({type, type, s8, s32})));
  return problem;
}

Problem random_grouped_matmul(Random& random, Size size) {
  Problem problem = bare_product(random, even_sizes(random, size), true);
  const bool whole = random.chance(0.7);
  const auto tiny = [&] { return random.pick({f8_e4m3, f8_e5m2, f4_e2m1}); };
  problem.lay_out(kSrc, dense(problem.dims(kSrc), "", whole ? random.pick({s8, u8}) : tiny()));
  fill(random, problem.operands.at(kSrc));
  lay_out_factor(random, problem, kWeights, whole ? random.pick({s8, u8, s4, u4}) : tiny());
  retype(random, problem.operands.at(kDst), random.pick({f32, f32, bf16, s32}));
  for (const int arg : {kSrc, kWeights}) add_any_quantization(random, problem, arg, 0.6);
  add_any_quantization(random, problem, kDst, 0.2);
  return problem;
}

Problem random_dynamic_matmul(Random& random, Size size) {
  MatrixSizes sizes = even_sizes(random, size);
  const bool is_mx = random.chance(0.5);
  const int64_t group = is_mx ? 32 : 16;
  sizes.columns = (sizes.columns + group - 1) / group * group;
  Problem problem = in_floats(random, bare_product(random, sizes, true), random.pick({f32, bf16}));
  if (random.chance(0.3)) problem.post_ops = {{PostOp::kEltwise, Algorithm::eltwise_relu}};
  retype(random, problem.operands.at(kDst), random.pick({f8_e4m3, f8_e5m2, f4_e2m1}));
  problem.add_scales(
      random, kDst,
      {(1 << problem.dims(kDst).size()) - 1,
       is_mx ? e8m0 : random.pick({f8_e4m3, f32}),
       {1, group},
       is_mx ? dnnl::quantization_mode::dynamic_mx : dnnl::quantization_mode::dynamic_fp});
  return problem;
}

Problem random_quantizing_reorder(Random& random, Size size) {
  const int64_t most = size == Size::kTiny ? 600 : size == Size::kSmall ? 5000 : 300'000;
  Dims dims = random_dims(random, random.between(1, 4), most);
  dims.back() += dims.back() % 2;
  Problem problem = reorder_problem(random, dims);
  for (const int arg : {kSrc, kDst}) {
    DataType type = e8m0;  // It has no zero to pad with, and no sign.
    while (type == e8m0 || type == f64) type = random.pick(formats()).type;
    problem.lay_out(arg, random_packed(random, dims, type));
    fill(random, problem.operands.at(arg));
    add_any_quantization(random, problem, arg, 0.5);
  }
  if (random.chance(0.2)) problem.post_ops = {{.kind = PostOp::kSum, .alpha = 0.5}};
  return problem;
}

}  // namespace harness
