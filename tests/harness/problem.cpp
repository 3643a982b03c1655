#include "harness/problem.hpp"

#include <algorithm>

namespace harness {
namespace {

Dims masked(Dims dims, int mask) {
  for (size_t axis = 0; axis < dims.size(); ++axis)
    if (!(mask >> axis & 1)) dims[axis] = 1;
  return dims;
}

std::string describe_post_op(const PostOp& post_op) {
  switch (post_op.kind) {
    case PostOp::kEltwise:
      return text(name_of(post_op.algorithm), ':', post_op.alpha, ':', post_op.beta);
    case PostOp::kSum:
      return text("sum:", post_op.alpha);
    case PostOp::kBinary:
      return name_of(post_op.algorithm);
    default:
      return "prelu";
  }
}

}  // namespace

Operand& Problem::add(Random& random, int arg, const Desc& desc) {
  Operand& operand = operands[arg] = {desc.get_dims(), desc, {}};
  operand.values.resize(product(operand.dims));
  const bool is_condition = desc.get_data_type() == DataType::s8;
  for (float& value : operand.values)
    value = is_condition ? float(random.pick({0, 0, 0, 1, 2, -128})) : random.value();
  return operand;
}

void Problem::add_scales(Random& random, int arg, int mask) {
  const Dims shape = masked(dims(arg), mask);
  Operand& scales = add(random, scales_of(arg), dense({product(shape)}));
  scales.dims = shape;
  scales.mask = mask;
  for (float& scale : scales.values) scale = std::exp2(2 * scale);
}

void Problem::append(Random& random, const PostOp& post_op, const Dims& dims) {
  const size_t index = post_ops.size();
  post_ops.push_back(post_op);
  if (post_op.kind == PostOp::kBinary) {
    const Dims shape = random_broadcast(random, dims);
    add(random, of_post_op(index, kSrc1),
        random.chance(0.1) ? any(shape) : random_layout(random, shape));
    if (post_op.algorithm == Algorithm::binary_select)
      add(random, of_post_op(index, kCondition), random_layout(random, dims, DataType::s8));
  } else if (post_op.kind == PostOp::kPrelu) {
    // The API gives these weights no descriptor: they are channels-last.
    const int every_axis = (1 << dims.size()) - 1;
    const int mask = random.pick({0, 2, every_axis, int(random.between(0, every_axis))});
    add(random, of_post_op(index, kWeights), dense(masked(dims, mask), "a*b")).mask = mask;
  }
}

void Problem::lay_out_all(const std::function<Desc(const Operand&)>& layout) {
  for (auto& [arg, operand] : operands) {
    const bool is_prelu_weights = arg > kPostOpStep && arg % kPostOpStep == kWeights;
    if (!is_scales(arg) && !is_prelu_weights) operand.desc = layout(operand);
  }
  if (in_place) make_in_place();
}

void Problem::strip() {
  post_ops.clear();
  in_place = false;
  std::erase_if(operands, [](const auto& entry) {
    return entry.first == kBias || is_scales(entry.first) || entry.first > kPostOpStep;
  });
}

void Problem::make_in_place() {
  in_place = true;
  operands[kDst] = operands.at(kSrc);
}

dnnl::primitive_attr Problem::attributes() const {
  dnnl::post_ops chain;
  for (size_t index = 0; index < post_ops.size(); ++index) {
    const auto& [kind, algorithm, alpha, beta] = post_ops[index];
    const Desc second = desc(of_post_op(index, kSrc1));
    if (kind == PostOp::kEltwise)
      chain.append_eltwise(algorithm, alpha, beta);
    else if (kind == PostOp::kSum)
      chain.append_sum(alpha);
    else if (kind == PostOp::kPrelu)
      chain.append_prelu(operands.at(of_post_op(index, kWeights)).mask);
    else if (algorithm == Algorithm::binary_select)
      chain.append_binary(algorithm, second, desc(of_post_op(index, kCondition)));
    else
      chain.append_binary(algorithm, second);
  }
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(chain);
  if (user_scratchpad) attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  for (const int arg : {kSrc, kSrc1, kWeights, kDst})
    if (has(scales_of(arg))) attributes.set_scales_mask(arg, operands.at(scales_of(arg)).mask);
  return attributes;
}

bool Problem::reads_destination() const {
  return std::ranges::count(post_ops, PostOp::kSum, &PostOp::kind) > 0;
}

std::string Problem::describe() const {
  std::string line = operation;
  for (size_t index = 0; index < post_ops.size(); ++index)
    line += (index == 0 ? " post-ops=" : "+") + describe_post_op(post_ops[index]);
  for (const auto& [arg, operand] : operands) {
    line += text(' ', argument_name(arg), '=', harness::describe(operand.desc));
    if (operand.mask != 0) line += text(":mask", operand.mask);
  }
  if (in_place) line += " in-place";
  if (user_scratchpad) line += " user-scratchpad";
  return line + text(" TILEDNN_TEST_SEED=", current_seed());
}

std::string argument_name(int arg) {
  if (arg >= kPostOpStep)
    return text("post-op", arg / kPostOpStep - 1, '.', argument_name(arg % kPostOpStep));
  if (is_scales(arg)) return argument_name(arg & ~DNNL_ARG_ATTR_SCALES) + ".scales";
  static const std::map<int, std::string> names{{kSrc, "src"},
                                                {kSrc1, "src1"},
                                                {kCondition, "src2"},
                                                {kWeights, "weights"},
                                                {kBias, "bias"},
                                                {kDst, "dst"},
                                                {DNNL_ARG_WORKSPACE, "workspace"},
                                                {DNNL_ARG_SCRATCHPAD, "scratchpad"}};
  return names.at(arg);
}

}  // namespace harness
