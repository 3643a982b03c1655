#include "graph/graph.hpp"

#include <atomic>
#include <ranges>
#include <utility>

#include "core/error.hpp"
#include "graph/kinds.hpp"

namespace tilednn::graph {
namespace {

bool is_served(const Op& op) {
  return op.kind != dnnl_graph_op_wildcard && op.kind != dnnl_graph_op_end && is_supported(op);
}

bool is_same(const Op& a, const Op& b) {
  return a.kind == b.kind && a.attributes == b.attributes &&
         std::ranges::equal(a.inputs, b.inputs, is_equal) &&
         std::ranges::equal(a.outputs, b.outputs, is_equal);
}

std::atomic<size_t> next_partition_id = 100'000;

}  // namespace

bool is_equal(const LogicalTensor& a, const LogicalTensor& b) {
  if (a.id != b.id || a.ndims != b.ndims || a.data_type != b.data_type ||
      a.property != b.property || a.layout_type != b.layout_type)
    return false;
  const auto agree = [&](const Dim* x, const Dim* y) {
    return std::equal(x, x + std::max(a.ndims, 0), y);
  };
  if (a.layout_type == dnnl_graph_layout_type_opaque && a.layout.layout_id != b.layout.layout_id)
    return false;
  return agree(a.dims, b.dims) && (a.layout_type != dnnl_graph_layout_type_strided ||
                                   agree(a.layout.strides, b.layout.strides));
}

Partition partition_of(const Op& op, dnnl_engine_kind_t engine_kind) {
  Graph graph(engine_kind);
  graph.add(op);
  graph.finalize();
  return std::move(graph.partitions(false)[0]);
}

void Graph::set_arithmetic(Arithmetic arithmetic) {
  if (is_finalized_) fail(dnnl_invalid_graph, "the graph is finalized");
  arithmetic_ = arithmetic;
}

void Graph::add(const Op& op) {
  if (is_finalized_)
    fail(dnnl_invalid_graph, label_of(op).c_str(), " is added to a finalized graph");
  if (const auto known = index_of_id_.find(op.id); known != index_of_id_.end()) {
    if (is_same(op, ops_[known->second])) return;
    fail(dnnl_invalid_graph, label_of(op).c_str(), " has the id of ",
         label_of(ops_[known->second]).c_str());
  }
  check(op);
  ops_.push_back(op);
  index_of_id_[op.id] = ops_.size() - 1;
}

void Graph::finalize() {
  if (is_finalized_) return;
  find_writers();
  sort();
  is_finalized_ = true;
}

void Graph::find_writers() {
  struct Mention {
    const LogicalTensor* tensor;
    Index op;
    bool writes;
  };
  std::unordered_map<size_t, Mention> first_mentions;
  const auto writer_of = [&](const Mention& mention) {
    const auto [found, is_new] = first_mentions.emplace(mention.tensor->id, mention);
    const Mention& first = found->second;
    if (!is_new && (mention.writes || !is_equal(*first.tensor, *mention.tensor)))
      fail(dnnl_invalid_graph, label_of(ops_[first.op]).c_str(), " and ",
           label_of(ops_[mention.op]).c_str(),
           mention.writes ? " both write" : " differ in the type, sizes, layout or property of",
           " tensor ", mention.tensor->id);
    return first.writes ? first.op : kNobody;
  };
  for (Index op = 0; op < ops_.size(); ++op)
    for (const LogicalTensor& output : ops_[op].outputs) writer_of({&output, op, true});
  writers_.assign(ops_.size(), {});
  for (Index op = 0; op < ops_.size(); ++op)
    for (const LogicalTensor& input : ops_[op].inputs)
      writers_[op].push_back(writer_of({&input, op, false}));
}

// Depth first, so an operation that is met again while it is on the path lies on a cycle.
void Graph::sort() {
  enum State : uint8_t { kUnseen, kOnPath, kPlaced };
  std::vector states(ops_.size(), kUnseen);
  std::vector<std::pair<Index, size_t>> path;  // with how many of its inputs are done
  const auto visit = [&](Index op) {
    if (op == kNobody || states[op] == kPlaced) return;
    if (states[op] == kOnPath)
      fail(dnnl_invalid_graph, "there is a cycle: ", label_of(ops_[op]).c_str(),
           " needs its own result");
    states[op] = kOnPath;
    path.emplace_back(op, 0);
  };
  order_.clear();
  for (Index root = 0; root < ops_.size(); ++root) {
    for (visit(root); !path.empty();) {
      if (auto& [op, done] = path.back(); done < writers_[op].size()) {
        visit(writers_[op][done++]);
      } else {
        states[op] = kPlaced;
        order_.push_back(op);
        path.pop_back();
      }
    }
  }
}

// Served operations take the even stages and the others the odd ones. No path leaves an even stage
// and comes back to it, so each can be one partition.
std::vector<Graph::Group> Graph::fused_groups() const {
  std::vector<size_t> stages(ops_.size());
  for (const Index op : order_) {
    for (const Index writer : writers_[op])
      if (writer != kNobody) stages[op] = std::max(stages[op], stages[writer] + stages[writer] % 2);
    stages[op] += !is_served(ops_[op]);
  }

  // An operation then moves up to its first reader, with which it may fuse.
  std::vector<size_t> first_reads(ops_.size(), SIZE_MAX);
  for (const Index op : std::views::reverse(order_)) {
    if (stages[op] % 2 == 0 && first_reads[op] != SIZE_MAX) stages[op] = first_reads[op] / 2 * 2;
    for (const Index writer : writers_[op])
      if (writer != kNobody) first_reads[writer] = std::min(first_reads[writer], stages[op]);
  }

  std::vector<Group> by_stage(2 * ops_.size()), groups;
  for (const Index op : order_) by_stage[stages[op]].push_back(op);
  for (size_t stage = 0; stage < by_stage.size(); stage += 2) {
    if (!by_stage[stage].empty()) groups.push_back(std::move(by_stage[stage]));
    for (const Index op : by_stage[stage + 1]) groups.push_back({op});
  }
  return groups;
}

std::vector<Partition> Graph::partitions(bool fuses) const {
  if (!is_finalized_) fail(dnnl_invalid_graph, "the graph is not finalized");
  std::vector<Group> groups;
  if (fuses)
    groups = fused_groups();
  else
    for (const Index op : order_) groups.push_back({op});
  std::vector<size_t> group_of(ops_.size());
  for (size_t group = 0; group < groups.size(); ++group)
    for (const Index op : groups[group]) group_of[op] = group;

  std::vector<Partition> partitions;
  std::unordered_map<size_t, size_t> last_readers;  // for a tensor's id, a group
  for (size_t group = 0; group < groups.size(); ++group) {
    const Group& members = groups[group];
    Partition& partition = partitions.emplace_back(Partition{
        next_partition_id++, engine_kind_, arithmetic_, is_served(ops_[members[0]]), {}, {}, {}});
    for (const Index member : members) {
      const Op& op = partition.ops.emplace_back(ops_[member]);
      for (size_t i = 0; i < op.inputs.size(); ++i) {
        const Index writer = writers_[member][i];
        size_t& last_reader = last_readers.emplace(op.inputs[i].id, kNobody).first->second;
        // A lone operation's ports are its operands, even one that it reads twice.
        const bool is_new = std::exchange(last_reader, group) != group || members.size() == 1;
        if (is_new && (writer == kNobody || group_of[writer] != group))
          partition.inputs.push_back(op.inputs[i]);
      }
    }
  }
  for (size_t group = 0; group < groups.size(); ++group)
    for (const Op& op : partitions[group].ops)
      for (const LogicalTensor& output : op.outputs)
        if (last_readers.emplace(output.id, kNobody).first->second != group)
          partitions[group].outputs.push_back(output);
  return partitions;
}

}  // namespace tilednn::graph
