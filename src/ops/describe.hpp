// An operation as the fields of a log line, in oneDNN's format.
#pragma once

#include <string>

#include "core/operation.hpp"

namespace tilednn::ops {

/// "propagation,tensors,attributes,auxiliary,problem". `declared` is the operation as it was made,
/// and `op` the same with any run-time values that are known by now.
std::string describe(const Operation& op, const Operation& declared);

/// A bias per channel, or its gradient, as the caller describes it: with one axis.
std::optional<Layout> channel_bias(const Operation&);

}  // namespace tilednn::ops
