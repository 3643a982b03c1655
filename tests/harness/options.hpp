// Draws what a caller may choose for any shape: layouts, scales, post-ops and scratchpad mode.
#pragma once

#include "harness/problem.hpp"

namespace harness {

// An eltwise function with parameters that it accepts.
PostOp random_function(Random& random, Algorithm algorithm);
// Often none. Their operands broadcast from `dims`, by default the destination's.
void add_post_ops(Random& random, Problem& problem, const std::vector<PostOp::Kind>& kinds,
                  Dims dims = {});

// Gives every operand a layout; those in `may_be_any` are sometimes left to the library.
void draw_layouts(Random& random, Problem& problem, const std::vector<int>& may_be_any);
// The same, for those that are `any` now.
void redraw_layouts(Random& random, Problem& problem);
// The problem in f64, on values that f32 cannot hold.
Problem in_doubles(Random& random, Problem problem);
// Scales and post-ops, for operations with weights. `channel_mask` names their output channels.
void draw_attributes(Random& random, Problem& problem, int channel_mask);

}  // namespace harness
