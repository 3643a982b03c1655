// Logical tensors, the building of graphs, and how they are cut into partitions.
#include <set>

#include "graph_products.hpp"

namespace harness {
namespace {

using Kind = graph::op::kind;
using Policy = graph::partition::policy;
using Type = Logical::data_type;
using Layout = Logical::layout_type;
using Ids = std::vector<size_t>;

// Writes the tensor of its own id.
graph::op node(size_t id, Kind kind, const Ids& inputs) {
  graph::op made(id, kind, "node" + std::to_string(id));
  for (const size_t input : inputs) made.add_input(logical(input, {8}));
  if (kind != Kind::End) made.add_output(logical(id, {8}));
  return made;
}

graph::graph graph_of(const std::vector<graph::op>& ops) {
  graph::graph whole(tested().get_kind());
  for (const graph::op& op : ops) whole.add_op(op);
  whole.finalize();
  return whole;
}

Ids ids_of(const std::vector<Logical>& ports) {
  Ids ids;
  for (const Logical& port : ports) ids.push_back(port.get_id());
  return ids;
}

#define EXPECT_BAD_GRAPH(words, ...) \
  EXPECT_TRUE(fails_with(dnnl_invalid_graph, words, [&] { (void)(__VA_ARGS__); }))

TEST(LogicalTensor, HasRowMajorStridesAndASize) {
  EXPECT_EQ(logical(0, {2, 0, 3}).get_strides(), (Dims{3, 3, 1}));
  EXPECT_EQ(logical(0, {2, -1}).get_strides(), Dims(2, DNNL_GRAPH_UNKNOWN_DIM));
  EXPECT_EQ(logical(0, {}).get_mem_size(), 4U);
  EXPECT_EQ(logical(0, {2, 0}).get_mem_size(), 0U);
  EXPECT_EQ(Logical(0, Type::u4, {3, 3}, Layout::strided).get_mem_size(), 5U);
  const auto size = [](const Dims& strides) {
    return Logical(0, Type::f32, {2, 3}, strides).get_mem_size();
  };
  EXPECT_EQ(size({8, 2}), 64U);
  EXPECT_EQ(size({0, 1}), 12U);
  EXPECT_EQ(size({0, 0}), 4U);
  EXPECT_EQ(size({1, 1}), 16U);
  EXPECT_INVALID("too large", size({INT64_MAX / 2, 1}));
  EXPECT_INVALID("too large", logical(0, {1 << 30, 1 << 30, 1 << 30}));
  EXPECT_INVALID("13 axes", logical(0, Dims(13, 1)));
  EXPECT_INVALID("host scalar", logical(0, {1}, Logical::property_type::host_scalar));
}

TEST(LogicalTensor, MayBeOpaqueButNoIdIsKnown) {
  const auto opaque = [](size_t id) { return Logical(5, Type::f32, Dims{2}, id); };
  EXPECT_TRUE(opaque(7).is_equal(opaque(7)));
  EXPECT_FALSE(opaque(7).is_equal(opaque(8)) || opaque(1).is_equal(logical(5, {2})));
  EXPECT_INVALID("tensor 5 has a layout id", opaque(7).get_mem_size());
  EXPECT_INVALID("tensor 5 has a layout id", graph::tensor(opaque(7), tested()));
}

TEST(GraphBuilding, NamesAnOperationOnACycle) {
  // The first operation only reads from the cycle.
  EXPECT_BAD_GRAPH("\"node2\"", graph_of({node(1, Kind::ReLU, {2}), node(2, Kind::Add, {0, 3}),
                                          node(3, Kind::ReLU, {2})}));
  EXPECT_BAD_GRAPH("\"node1\"", graph_of({node(1, Kind::ReLU, {1})}));
}

TEST(GraphBuilding, RefusesOperationsThatDisagree) {
  const graph::op first = node(1, Kind::ReLU, {0});
  EXPECT_EQ(graph_of({first, first}).get_partitions().at(0).get_ops(), Ids{1});
  EXPECT_BAD_GRAPH("has the id of ReLU", graph_of({first, node(1, Kind::Abs, {0})}));
  EXPECT_BAD_GRAPH("both write tensor 1",
                   graph_of({first, {2, Kind::Abs, {logical(0, {8})}, {logical(1, {8})}}}));
  EXPECT_BAD_GRAPH("of tensor 1",
                   graph_of({first, {2, Kind::Abs, {logical(1, {9})}, {logical(2, {9})}}}));
}

TEST(GraphBuilding, GoesInOrder) {
  graph::graph whole(tested().get_kind(), dnnl::fpmath_mode::bf16);
  EXPECT_EQ(whole.add_op(node(1, Kind::Add, {0}), false), graph::status::invalid_graph_op);
  whole.add_op(node(1, Kind::ReLU, {0}));
  EXPECT_BAD_GRAPH("not finalized", whole.get_partitions());
  whole.finalize();
  EXPECT_BAD_GRAPH("finalized", whole.add_op(node(2, Kind::ReLU, {1})));
  EXPECT_BAD_GRAPH("finalized", whole.set_fpmath_mode(dnnl::fpmath_mode::any));
  dnnl::fpmath_mode mode{};
  bool covers_integers = true;
  whole.get_fpmath_mode(mode, covers_integers);
  EXPECT_TRUE(mode == dnnl::fpmath_mode::bf16 && !covers_integers);
}

TEST(GraphPartitions, KeepAnOperationWithItsReaderAndEndMarksAnOutput) {
  const auto parts =
      graph_of({node(1, Kind::Abs, {9}), node(2, Kind::ReLU, {0}), node(3, Kind::Wildcard, {2}),
                node(4, Kind::Add, {3, 1}), node(5, Kind::Add, {4, 3}), node(6, Kind::End, {4})})
          .get_partitions();
  ASSERT_EQ(parts.size(), 4U);
  EXPECT_EQ(parts[2].get_ops(), (Ids{1, 4, 5}));
  EXPECT_EQ(ids_of(parts[2].get_input_ports()), (Ids{9, 3}));
  EXPECT_EQ(ids_of(parts[2].get_output_ports()), (Ids{4, 5}));
  EXPECT_INVALID(
      "\"node3\" (id 3) is not supported",
      parts[1].compile(parts[1].get_input_ports(), parts[1].get_output_ports(), tested()));
}

TEST(GraphPartitions, CanRunInTurnAndAreAsFewAsCanBe) {
  for_each_case(200, [](Random& random) {
    // Tensor 0 is the graph's input.
    const size_t count = random.size(40);
    std::vector<Ids> reads(count + 1);
    std::vector<bool> is_foreign(count + 1, true);
    std::vector<size_t> foreign_before(count + 1, 0);
    std::vector<graph::op> ops;
    for (size_t id = 1; id <= count; ++id) {
      reads[id] = {size_t(random.between(0, id - 1)), id - random.size(id)};
      is_foreign[id] = random.chance(0.25);
      for (const size_t read : reads[id])
        foreign_before[id] =
            std::max(foreign_before[id], foreign_before[read] + (read && is_foreign[read]));
      ops.insert(ops.begin() + random.between(0, id - 1),
                 node(id, is_foreign[id] ? Kind::Wildcard : Kind::Add, reads[id]));
    }

    const Policy policy = random.chance(0.2) ? Policy::debug : Policy::fusion;
    std::set<size_t> published{0}, done;
    size_t supported = 0;
    for (const graph::partition& part : graph_of(ops).get_partitions(policy)) {
      supported += part.is_supported();
      std::set<size_t> inputs, inside;
      for (const size_t id : part.get_ops()) {
        EXPECT_EQ(part.is_supported(), !is_foreign[id]);
        for (const size_t read : reads[id])
          if (!inside.contains(read)) inputs.insert(read);
        inside.insert(id);
        EXPECT_TRUE(done.insert(id).second);
      }
      EXPECT_TRUE(inside.size() == 1 || (part.is_supported() && policy == Policy::fusion));
      const Ids ports = ids_of(part.get_input_ports());
      EXPECT_EQ(std::set(ports.begin(), ports.end()), inputs);
      EXPECT_TRUE(std::ranges::includes(published, inputs));

      std::set<size_t> wanted = inside;
      for (size_t id = 1; id <= count; ++id)
        for (const size_t read : reads[id])
          if (inside.contains(id)) wanted.erase(read);
      for (size_t id = 1; id <= count; ++id)
        for (const size_t read : reads[id])
          if (!inside.contains(id) && inside.contains(read)) wanted.insert(read);
      const Ids outputs = ids_of(part.get_output_ports());
      EXPECT_EQ(std::multiset(outputs.begin(), outputs.end()),
                std::multiset(wanted.begin(), wanted.end()));
      published.merge(wanted);
    }
    EXPECT_EQ(done.size(), count);
    if (policy == Policy::fusion) {
      EXPECT_LE(supported, std::ranges::max(foreign_before) + 1);
    }
  });
}

constexpr size_t kMany = 100'000;

TEST(GraphPartitions, OfAVeryLongChainAddedBackwards) {
  std::vector<graph::op> ops;
  for (size_t id = kMany; id > 0; --id) ops.push_back(node(id, Kind::ReLU, {id - 1}));
  const auto parts = graph_of(ops).get_partitions();
  ASSERT_EQ(parts.size(), 1U);
  EXPECT_TRUE(std::ranges::is_sorted(parts[0].get_ops()));
  EXPECT_EQ(ids_of(parts[0].get_output_ports()), Ids{kMany});
  ops.back() = node(1, Kind::ReLU, {kMany});
  EXPECT_BAD_GRAPH("cycle", graph_of(ops));
}

TEST(GraphPartitions, OfAVeryWideGraph) {
  std::vector<graph::op> ops;
  for (size_t id = 1; id <= kMany; ++id)
    ops.push_back(node(id, id % 2 ? Kind::Add : Kind::Wildcard, {0, kMany + id}));
  const auto parts = graph_of(ops).get_partitions();
  ASSERT_EQ(parts.size(), kMany / 2 + 1);
  EXPECT_EQ(parts[0].get_input_ports().size(), kMany / 2 + 1);
  EXPECT_EQ(parts[0].get_output_ports().size(), kMany / 2);
}

}  // namespace
}  // namespace harness
