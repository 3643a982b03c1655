// Collects a caller's operations, and cuts them into partitions.
#pragma once

#include <unordered_map>

#include "graph/op.hpp"

namespace tilednn::graph {

/// In every field that has a meaning.
bool is_equal(const LogicalTensor&, const LogicalTensor&);

/// Of one operation, which it checks.
Partition partition_of(const Op&, dnnl_engine_kind_t);

class Graph {
 public:
  explicit Graph(dnnl_engine_kind_t engine_kind) : engine_kind_(engine_kind) {}

  void set_arithmetic(Arithmetic);
  Arithmetic arithmetic() const { return arithmetic_; }

  /// Adding the same operation again does nothing.
  void add(const Op&);
  /// Joins the operations by their tensors' ids. Throws `invalid_graph` if they do not agree on a
  /// tensor, or form a cycle.
  void finalize();
  bool is_finalized() const { return is_finalized_; }

  /// Each comes after those whose results it reads.
  std::vector<Partition> partitions(bool fuses) const;

 private:
  /// An operation's place in `ops_`.
  using Index = size_t;
  static constexpr Index kNobody = -1;
  using Group = std::vector<Index>;

  void find_writers();
  void sort();
  std::vector<Group> fused_groups() const;

  dnnl_engine_kind_t engine_kind_;
  Arithmetic arithmetic_;
  bool is_finalized_ = false;
  std::vector<Op> ops_;
  std::unordered_map<size_t, Index> index_of_id_;
  std::vector<std::vector<Index>> writers_;  ///< of each input of each operation
  std::vector<Index> order_;  ///< writers before readers, and otherwise as they were added
};

}  // namespace tilednn::graph
