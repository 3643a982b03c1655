// The two ways in which queries pass over keys. Neither holds more scores than a cache does.
#pragma once

#include <functional>
#include <span>

#include "cpu/attention/problem.hpp"
#include "cpu/kernels/words.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::attention {

/// Takes the progress of some queries that have seen all the keys that they were given.
using Done = const std::function<void(const Progress&)>&;

/// The most panels that share one staging of the keys and values.
constexpr int kSharingPanels = 6;

/// Queries on the lanes, a panel at a time. The tile then broadcasts keys and values from where
/// they lie, and the softmax never adds across lanes. `pairs` is null unless it multiplies bf16.
void attend_in_panels(Head&, const WordTile* pairs, std::span<const Range> panels, Range keys,
                      Done);

/// For queries too few to fill the lanes, which all share one pass over the keys and values.
void attend_in_rows(Head&, Range keys, Done);

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::attention
