#include "graph/network.hpp"

#include <numeric>
#include <unordered_map>

#include "core/error.hpp"
#include "core/names.hpp"
#include "ops/operations.hpp"

namespace tilednn::graph {
namespace {

bool is_absent(const Operand& operand) { return operand.value == kNoValue; }

Shape with_rank(const Shape& shape, int rank) {
  require(shape.size() <= rank && rank <= kMaxAxes, "a ", Sizes{shape}, " tensor cannot have ",
          rank, " axes");
  Shape raised;
  while (raised.size() + shape.size() < rank) raised.push_back(1);
  for (const Dim size : shape) raised.push_back(size);
  return raised;
}

Describe binary_of(dnnl_alg_kind_t algorithm) {
  return [=](const Layouts& at, const Attributes& attributes) {
    return ops::binary(algorithm, at(DNNL_ARG_SRC_0), at(DNNL_ARG_SRC_1), at(DNNL_ARG_SRC_2),
                       at(DNNL_ARG_DST), attributes);
  };
}

}  // namespace

Layout dense(const Shape& shape, dnnl_data_type_t type) {
  if (shape.empty()) return dense({1}, type);
  // Each row of 4-bit values starts a byte. Rows lie along the last axis that is not of size 1.
  int row = shape.size() - 1;
  while (row >= 0 && shape[row] == 1) --row;
  if (bits_of(type) >= 8 || row < 0 || shape[row] % 2 == 0) return Layout::strided(shape, type);
  Shape even = shape;
  ++even[row];
  return dense(even, type).view(shape, Dims{});
}

Dim elements_of(std::span<const Dim> shape) {
  Dim count = 1;
  for (const Dim size : shape)
    require(!__builtin_mul_overflow(count, size, &count), Sizes{shape}, " overflows 64 bits");
  return count;
}

Shape broadcast_shape(const Shape& a, const Shape& b) {
  const int rank = std::max(a.size(), b.size());
  Shape shape = with_rank(a, rank);
  const Shape other = with_rank(b, rank);
  for (int axis = 0; axis < rank; ++axis) {
    if (shape[axis] == 1) shape[axis] = other[axis];
    require(other[axis] == 1 || other[axis] == shape[axis], Sizes{a}, " and ", Sizes{b},
            " do not broadcast to one shape");
  }
  return shape;
}

Value Node::operand(int id) const {
  for (const std::vector<Operand>* operands : {&writes, &reads})
    for (const Operand& operand : *operands)
      if (operand.id == id) return operand.value;
  return kNoValue;
}

void Node::set(int id, Value value) {
  for (std::vector<Operand>* operands : {&writes, &reads})
    for (Operand& operand : *operands)
      if (operand.id == id) return void(operand.value = value);
  reads.push_back({id, value});
}

std::vector<Operand> Node::all_reads() const {
  std::vector<Operand> all = reads;
  int index = op.attributes.post_ops.size();
  for (const auto& [post_op, y, z] : epilogue) {
    const int y_id = post_op.kind == dnnl_prelu ? DNNL_ARG_WEIGHTS : DNNL_ARG_SRC_1;
    if (y != kNoValue) all.push_back({post_op_id(index, y_id), y});
    if (z != kNoValue) all.push_back({post_op_id(index, DNNL_ARG_SRC_2), z});
    ++index;
  }
  return all;
}

Operation Node::described(const Layouts& layouts) const {
  Attributes attributes = op.attributes;
  for (const Fused& fused : epilogue) attributes.post_ops.push_back(fused.post_op);
  int index = 0;
  for (PostOp& post_op : attributes.post_ops) {
    post_op.sources.clear();
    for (const int id : {DNNL_ARG_SRC_1, DNNL_ARG_SRC_2})
      if (const Layout& source = layouts(post_op_id(index, id)); source.ndims > 0)
        post_op.sources.push_back(source);
    ++index;
  }
  return describe(layouts, attributes);
}

Value Network::tensor(const Shape& shape, dnnl_data_type_t type, bool is_constant) {
  dense(shape, dnnl_f64);  // throws if a size is negative or too large
  tensors.push_back({shape, type, is_constant});
  return tensors.size() - 1;
}

Value Network::literal(const Shape& shape, dnnl_data_type_t type,
                       std::span<const std::byte> bytes) {
  const Value value = tensor(shape, type, true);
  require(bytes.size() == dense(shape, type).bytes(), "a list of values does not fill ",
          Sizes{shape});
  literals.resize(round_up(literals.size(), kAlignment));
  tensors[value].literal = literals.size();
  literals.insert(literals.end(), bytes.begin(), bytes.end());
  return value;
}

Value Network::scalar(float number) {
  return literal({}, dnnl_f32, std::as_bytes(std::span(&number, 1)));
}

Value Network::indices(const Shape& shape, int axis) {
  require(shape[axis] <= INT32_MAX, "the indices of ", Sizes{shape}, " do not fit in s32");
  std::vector<int32_t> numbers(shape[axis]);
  std::iota(numbers.begin(), numbers.end(), 0);
  Shape line = with_rank({}, shape.size());
  line[axis] = shape[axis];
  const Value value = literal(line, dnnl_s32, std::as_bytes(std::span(numbers)));
  tensors[value].counts = true;
  return broadcast(value, shape);
}

Value Network::view(Value base, const Shape& shape, const Lens& lens) {
  const Value value = tensor(shape, type(base), tensors[base].is_constant);
  tensors[value].base = base;
  tensors[value].lens = lens;
  return value;
}

Value Network::permuted(Value value, const Shape& order) {
  Shape sizes;
  for (const Dim axis : order) {
    require(order.size() == rank(value) && axis >= 0 && axis < order.size() &&
                std::ranges::count(order, axis) == 1,
            "the order must name each axis of ", Sizes{shape(value)}, " once");
    sizes.push_back(shape(value)[axis]);
  }
  return std::ranges::is_sorted(order) ? value : view(value, sizes, {Lens::kPermuted, order});
}

Value Network::reshaped(Value value, const Shape& sizes) {
  require(elements_of(sizes) == elements_of(shape(value)), "a ", Sizes{shape(value)},
          " tensor cannot be reshaped to ", Sizes{sizes});
  return sizes == shape(value) ? value : view(value, sizes, {Lens::kReshaped});
}

Value Network::raised(Value value, int rank) {
  return reshaped(value, with_rank(shape(value), rank));
}

Value Network::broadcast(Value value, const Shape& sizes) {
  require(broadcast_shape(shape(value), sizes) == sizes, Sizes{shape(value)},
          " does not broadcast to ", Sizes{sizes});
  value = unrepeated(value, sizes.size());
  return sizes == shape(value) ? value : view(value, sizes, {Lens::kBroadcast});
}

Value Network::unrepeated(Value value, int rank) {
  const Tensor& tensor = tensors[value];
  const bool repeats = tensor.base != kNoValue && tensor.lens.kind == Lens::kBroadcast;
  return raised(repeats ? tensor.base : value, rank);
}

Value Network::sliced(Value value, const Shape& origin, const Shape& sizes) {
  require(origin.size() == rank(value) && sizes.size() == rank(value), "a slice of ",
          Sizes{shape(value)}, " needs an origin and a size for each axis");
  if (sizes.empty()) return value;
  dense(shape(value), dnnl_u8).view(sizes, origin);  // throws if it leaves the tensor
  return sizes == shape(value) ? value : view(value, sizes, {Lens::kSliced, origin});
}

void Network::add(Describe describe, std::vector<Operand> reads, std::vector<Operand> writes,
                  const Attributes& attributes) {
  std::erase_if(reads, is_absent);
  std::erase_if(writes, is_absent);
  Node node{
      std::move(describe), {.attributes = attributes}, std::move(reads), std::move(writes), origin};
  const bool is_constant = std::ranges::all_of(
      node.reads, [&](Operand read) { return tensors[read.value].is_constant; });
  for (const auto [id, value] : node.writes) {
    tensors[value].is_constant = is_constant;
    tensors[value].writer = nodes.size();
  }
  node.op = described(node);
  node.op.arguments = std::vector<Argument>();
  nodes.push_back(std::move(node));
}

Operation Network::described(const Node& node) const {
  std::unordered_map<int, Layout> layouts;
  for (const std::vector<Operand>& operands : {node.all_reads(), node.writes})
    for (const auto [id, value] : operands) layouts[id] = dense(tensors[value]);
  return node.described([&](int id) -> const Layout& { return layouts[id]; });
}

Value Network::eltwise(dnnl_alg_kind_t algorithm, Value x, float alpha, float beta,
                       dnnl_data_type_t result_type) {
  const Value result = tensor(shape(x), result_type ? result_type : type(x));
  add(
      [=](const Layouts& at, const Attributes& attributes) {
        return ops::eltwise(dnnl_forward_inference, algorithm, {at(DNNL_ARG_SRC), at(DNNL_ARG_DST)},
                            alpha, beta, attributes);
      },
      {{DNNL_ARG_SRC, x}}, {{DNNL_ARG_DST, result}});
  return result;
}

Value Network::binary(dnnl_alg_kind_t algorithm, Value x, Value y, dnnl_data_type_t result_type) {
  const Shape whole = broadcast_shape(shape(x), shape(y));
  // What both only repeat is computed once.
  x = unrepeated(x, whole.size()), y = unrepeated(y, whole.size());
  const Value result =
      tensor(broadcast_shape(shape(x), shape(y)), result_type ? result_type : type(x));
  add(binary_of(algorithm), {{DNNL_ARG_SRC_0, x}, {DNNL_ARG_SRC_1, y}}, {{DNNL_ARG_DST, result}});
  return broadcast(result, whole);
}

Value Network::select(Value condition, Value chosen, Value otherwise) {
  const Shape both = broadcast_shape(shape(chosen), shape(otherwise));
  const Shape whole = broadcast_shape(both, shape(condition));
  const Value result = tensor(whole, type(chosen));
  add(binary_of(dnnl_binary_select),
      {{DNNL_ARG_SRC_0, both == whole ? raised(chosen, whole.size()) : broadcast(chosen, whole)},
       {DNNL_ARG_SRC_1, raised(otherwise, whole.size())},
       {DNNL_ARG_SRC_2, unrepeated(condition, whole.size())}},
      {{DNNL_ARG_DST, result}});
  return result;
}

Value Network::converted(Value x, dnnl_data_type_t result_type, const Attributes& quantization,
                         std::vector<Operand> factors) {
  const Value result = tensor(shape(x), result_type);
  factors.push_back({DNNL_ARG_SRC, x});
  add(
      [](const Layouts& at, const Attributes& attributes) {
        const Layout &src = at(DNNL_ARG_SRC), &dst = at(DNNL_ARG_DST);
        return ops::reorder(
            src, dst.is_any() ? Layout::ordered(dst.shape(), dst.type, src.order()) : dst,
            attributes);
      },
      std::move(factors), {{DNNL_ARG_DST, result}}, quantization);
  return result;
}

void Network::replace(Value result, Value value) {
  Tensor& tensor = tensors[result];
  tensor.writer = -1;
  tensor.base = value;
  tensor.lens = {Lens::kReshaped};
}

void Network::sort(std::span<const Value> outputs) {
  for (Tensor& tensor : tensors) tensor.uses = 0;
  std::vector<bool> is_needed(nodes.size());
  std::vector<Value> used(outputs.begin(), outputs.end());
  while (!used.empty()) {
    Tensor& tensor = tensors[used.back()];
    used.pop_back();
    if (tensor.uses++ > 0) continue;
    if (tensor.base != kNoValue) used.push_back(tensor.base);
    if (tensor.writer < 0 || is_needed[tensor.writer]) continue;
    is_needed[tensor.writer] = true;
    for (const Operand& read : nodes[tensor.writer].all_reads()) used.push_back(read.value);
  }

  // Depth first, from each node in turn, so that the caller's order holds where it can.
  std::deque<Node> sorted;
  std::vector<bool> is_visited(tensors.size());
  std::vector<std::pair<Value, bool>> stack;  // with whether what it needs is placed
  for (size_t index = nodes.size(); index-- > 0;)
    if (is_needed[index]) stack.emplace_back(nodes[index].writes[0].value, false);
  while (!stack.empty()) {
    const auto [value, is_ready] = stack.back();
    stack.pop_back();
    const Tensor& tensor = tensors[value];
    if (is_ready) sorted.push_back(std::move(nodes[tensor.writer]));
    if (is_visited[value]) continue;
    is_visited[value] = true;
    if (tensor.base != kNoValue) stack.emplace_back(tensor.base, false);
    if (tensor.writer < 0) continue;
    const Node& node = nodes[tensor.writer];
    for (const Operand& written : node.writes) is_visited[written.value] = true;
    stack.emplace_back(value, true);
    for (const Operand& read : node.all_reads()) stack.emplace_back(read.value, false);
  }
  nodes = std::move(sorted);
  for (Tensor& tensor : tensors) tensor.writer = -1;
  for (int index = 0; index < std::ssize(nodes); ++index)
    for (const Operand& written : nodes[index].writes) tensors[written.value].writer = index;
}

}  // namespace tilednn::graph
