#include "graph/rounds.hpp"

#include <cmath>

#include "ops/repetition.hpp"

namespace tilednn::graph {
namespace {

constexpr Dim kMostRounds = 1024;

/// Every cost is in bytes that come from beyond the cache.
struct Traffic {
  Traffic(const Network& network, const Node& node) {
    const Operation op = network.described(node);
    images = ops::independent_images(op);
    for (const Argument& argument : op.arguments) {
      const auto bytes = static_cast<double>(argument.layout.bytes());
      if (!ops::has_images(op, argument)) {
        common += bytes;
        continue;
      }
      of_images += bytes;
      double& side = argument.written ? result : source;
      side = std::max(side, bytes);
    }
  }

  /// The fewest rounds that fit the cache, else the most that there can be.
  Dim rounds_to_fit(double cache) const {
    Dim rounds = 1;
    for (Dim next = 2; next <= std::min(images, kMostRounds) && of_images > rounds * cache; ++next)
      if (images % next == 0) rounds = next;
    return rounds;
  }

  /// Each further round starts the threads again, and goes through the weights, which Winograd
  /// makes four times as large.
  double cost(Dim rounds, double cache) const {
    if (images % rounds != 0) return INFINITY;
    return std::max(of_images - rounds * cache, 0.) + (rounds - 1) * (4 * common + cache / 64);
  }

  Dim images;
  double of_images = 0, common = 0, source = 0, result = 0;
};

}  // namespace

std::vector<Dim> choose_rounds(const Network& network, Dim cache_bytes) {
  std::vector<Dim> chosen(network.nodes.size(), 1), counts{1};
  if (cache_bytes == 0) return chosen;
  const auto cache = static_cast<double>(cache_bytes);
  std::vector<std::pair<size_t, Traffic>> nodes;
  for (size_t index = 0; index < chosen.size(); ++index) {
    const Node& node = network.nodes[index];
    if (network.tensors[node.writes[0].value].is_constant) continue;
    const Dim rounds =
        nodes.emplace_back(index, Traffic(network, node)).second.rounds_to_fit(cache);
    if (!std::ranges::count(counts, rounds)) counts.push_back(rounds);
  }
  if (counts.size() == 1) return chosen;

  // The cheapest way through the nodes. Where the count changes, a whole tensor leaves the cache.
  std::vector<double> costs(counts.size(), INFINITY);
  costs[0] = 0;
  const auto cheapest = [&] { return std::ranges::min_element(costs) - costs.begin(); };
  std::vector<std::vector<size_t>> came_from;
  for (const auto& [index, traffic] : nodes) {
    const size_t best = cheapest();
    const double changed = costs[best] + traffic.source;
    came_from.emplace_back();
    for (size_t count = 0; count < counts.size(); ++count) {
      came_from.back().push_back(changed < costs[count] ? best : count);
      costs[count] = std::min(costs[count], changed) + traffic.cost(counts[count], cache);
    }
  }
  costs[0] -= nodes.back().second.result;
  for (size_t step = nodes.size(), count = cheapest(); step-- > 0; count = came_from[step][count])
    chosen[nodes[step].first] = counts[count];
  return chosen;
}

}  // namespace tilednn::graph
