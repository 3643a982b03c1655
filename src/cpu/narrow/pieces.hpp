// Plans whose scratchpad is a thread's own working memory.
#pragma once

#include "core/plan.hpp"
#include "cpu/threads.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// Cuts a convolution of small groups of planar data into pieces that fit in L2: some groups of one
/// image. Each thread turns whole pieces channels-last and back, within its cache. Only for floats.
Planned plan_in_pieces(Operation&);

inline void run_in_arena(const Plan& plan, Buffers buffers) {
  Arena arena;
  buffers.scratchpad = arena.take<std::byte>(Dim(plan.scratchpad_bytes));
  plan.run(buffers);
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
