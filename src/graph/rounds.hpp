// Takes a few images through several layers before the next few, so that each layer's result is
// still in cache for its reader.
#pragma once

#include "graph/network.hpp"

namespace tilednn::graph {

/// For each node of a sorted network, in how many rounds it should take its batch. `cache_bytes`
/// is what a round may read and write; 0 asks for none.
std::vector<Dim> choose_rounds(const Network&, Dim cache_bytes);

}  // namespace tilednn::graph
