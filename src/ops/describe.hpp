// An operation as its caller sees it: in queries, and as the fields of a log line in oneDNN's
// format.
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

struct Answer {
  int id;
  Layout layout;
};
/// The descriptors that queries report otherwise than the table has them.
std::vector<Answer> special_answers(const Operation&);

}  // namespace tilednn::ops
