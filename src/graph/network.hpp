// What a partition is lowered to: operations on tensors that have no layouts or places yet.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string_view>

#include "core/operation.hpp"

namespace tilednn::graph {

/// A tensor's number in its network.
using Value = int;
constexpr Value kNoValue = -1;

/// Empty for a scalar, which operations see as a vector of one.
using Shape = SmallVector<Dim>;

/// How a tensor shows the elements of another. A view costs nothing, unless no strides describe it.
struct Lens {
  enum Kind { kPermuted, kReshaped, kBroadcast, kSliced } kind;
  /// For each axis: the base's axis that it is, if permuted; where it starts, if sliced.
  Shape axes;
};

struct Tensor {
  Shape shape;
  dnnl_data_type_t type;
  bool is_constant = false;
  int writer = -1;        ///< the node, if one computes it
  Value base = kNoValue;  ///< if it is a view
  Lens lens{};
  ptrdiff_t literal = -1;  ///< where it starts among the literals, if it is one
  bool counts = false;     ///< a literal that is 0, 1, 2 and so on
  int uses = 0;            ///< by nodes, views and the caller, when `sort` last counted
};

struct Operand {
  int id;  ///< DNNL_ARG_*
  Value value;
};

/// Gives an argument's layout, which may be `any` if it is written or is constant weights, and is
/// `Layout{}` if the node has no such operand.
using Layouts = std::function<const Layout&(int id)>;
/// Calls a function of `ops/operations.hpp`. It is called again as fusion changes the operands and
/// the attributes, so it must pass on both, a product's DNNL_ARG_BIAS too, and own what it
/// captures.
using Describe = std::function<Operation(const Layouts&, const Attributes&)>;

/// A post-op that fusion has added, and the tensors that it reads.
struct Fused {
  PostOp post_op;
  Value y = kNoValue, z = kNoValue;
};

struct Node {
  Describe describe;
  Operation op;  ///< as first described, without its table
  std::vector<Operand> reads, writes;
  std::string_view origin;  ///< the caller's operation, for errors
  std::vector<Fused> epilogue;
  bool is_sealed = false;  ///< it ends in a rounding that was asked for, so nothing may follow

  Value operand(int id) const;
  /// Replaces an operand, or adds one that is read.
  void set(int id, Value);
  /// Those of the epilogue too.
  std::vector<Operand> all_reads() const;
  /// The operation, with the epilogue as its last post-ops.
  Operation described(const Layouts&) const;
};

class Network {
 public:
  /// An input, or a result for `add` to write.
  Value tensor(const Shape&, dnnl_data_type_t, bool is_constant = false);
  /// Row-major.
  Value literal(const Shape&, dnnl_data_type_t, std::span<const std::byte>);
  Value scalar(float);
  /// Each element is its own index along `axis`, as s32.
  Value indices(const Shape&, int axis);

  /// Axis `i` of the result is axis `order[i]`.
  Value permuted(Value, const Shape& order);
  Value reshaped(Value, const Shape&);
  /// With axes of size 1 in front, up to `rank`.
  Value raised(Value, int rank);
  /// Repeated as NumPy would. Binary operations and matmuls need only `raised`.
  Value broadcast(Value, const Shape&);
  Value sliced(Value, const Shape& origin, const Shape& sizes);

  /// Throws if the operation is not valid. Operands that are `kNoValue` are left out. Whatever else
  /// the operation writes, such as a workspace, goes to a temporary.
  void add(Describe, std::vector<Operand> reads, std::vector<Operand> writes,
           const Attributes& = {});
  /// The node's operation on row-major tensors.
  Operation described(const Node&) const;

  // A result of type `undef` has the first operand's. Operands broadcast as in NumPy.
  Value eltwise(dnnl_alg_kind_t, Value, float alpha = 0, float beta = 0, dnnl_data_type_t = {});
  Value binary(dnnl_alg_kind_t, Value, Value, dnnl_data_type_t = {});
  Value select(Value condition, Value chosen, Value otherwise);
  /// A reorder, with the scales and zero points of `Attributes` among `factors`.
  Value converted(Value, dnnl_data_type_t, const Attributes& = {},
                  std::vector<Operand> factors = {});

  /// Makes `result`, which loses its writer, another name for `value`.
  void replace(Value result, Value value);
  /// Drops the nodes that `outputs` do not need, puts each after those that it reads from, and
  /// counts every tensor's uses.
  void sort(std::span<const Value> outputs);

  const Shape& shape(Value value) const { return tensors[value].shape; }
  int rank(Value value) const { return tensors[value].shape.size(); }
  dnnl_data_type_t type(Value value) const { return tensors[value].type; }

  // Adding to these moves nothing.
  std::deque<Tensor> tensors;
  std::deque<Node> nodes;
  std::vector<std::byte> literals;
  std::map<std::pair<Value, dnnl_data_type_t>, Value> casts;  ///< that lowering has made
  std::string_view origin;                                    ///< of the nodes that are added next

 private:
  Value view(Value base, const Shape&, const Lens&);
  /// With `rank` axes, of which those that only repeat it have size 1.
  Value unrepeated(Value, int rank);
};

/// The shape that NumPy would broadcast both to. Throws if there is none.
Shape broadcast_shape(const Shape&, const Shape&);

/// Row-major.
Layout dense(const Shape&, dnnl_data_type_t);
inline Layout dense(const Tensor& tensor) { return dense(tensor.shape, tensor.type); }
Dim elements_of(std::span<const Dim>);

inline bool operator==(const Shape& a, const Shape& b) { return std::ranges::equal(a, b); }

}  // namespace tilednn::graph
