// An operation on a batch, done for a few of its images at a time.
#pragma once

#include "ops/program.hpp"

namespace tilednn::ops {

/// The size of axis 0, if each index along it can be computed by itself; else 1.
Dim independent_images(const Operation&);
/// Whether the argument has a part for each of those, where others are common to all.
bool has_images(const Operation&, const Argument&);

/// The operation for the first of `rounds` equal shares of its images.
struct Round {
  Round(Operation whole, Dim rounds);

  Operation op;
  /// By slot, the bytes from one round's part to the next's.
  std::vector<ptrdiff_t> advances;
};

/// Plans a sliding operation in rounds, so that what a plan converts is still in cache when it is
/// read. Null if the batch is small, or its images are not independent.
std::unique_ptr<Plan> plan_by_images(const Device&, Operation&);

}  // namespace tilednn::ops
