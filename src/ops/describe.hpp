// An operation as the fields of a log line, in oneDNN's format.
#pragma once

#include <iosfwd>
#include <string>

#include "core/operation.hpp"

namespace tilednn::ops {

/// "propagation,tensors,attributes,auxiliary,problem". `declared` is the operation as it was made,
/// and `op` the same with any run-time values that are known by now.
std::string describe(const Operation& op, const Operation& declared);

/// Its last two fields.
void put_parameters(std::ostream&, const Operation&);
void put_sizes(std::ostream&, const Operation&);

/// Whether the caller never passes this argument.
bool is_internal(const Operation&, int id);
/// Whether this argument has a descriptor that the caller may see. Scales and the slopes of a
/// post-op are given by a mask, and indices are part of their matrix.
bool is_described(const Operation&, int id);

/// A bias per channel, or its gradient, as the caller describes it: with one axis.
std::optional<Layout> channel_bias(const Operation&, int id);

}  // namespace tilednn::ops
