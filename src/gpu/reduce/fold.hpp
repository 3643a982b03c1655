// The reduce family's one mechanism: each row of kept axes folds its terms along the reduced ones.
#pragma once

#include "gpu/indexed.hpp"

namespace tilednn::gpu {

/// The axes of a fold, in any order. They need not be those of a tensor.
struct Domain {
  /// The axes of argument `id`, which leads.
  static Domain of(const Operation&, int id);

  std::vector<Dim> sizes;
  unsigned reduced = 0;  ///< a bit for each axis
  int leader = 0;        ///< the argument in whose order neighbouring work-items read
  StridesOf strides_of;
  /// Other linear functions of an index, which the kernel gets one after another as `positions`.
  std::vector<Strides> positions;
};

/// For a file that ends in `kernels/fold.cl`.
class Fold : public IndexedKernel {
 public:
  Fold(const Gpu&, const Operation&, const char* name, const Domain&);

  struct Passes {
    int total_reals = 1;  ///< the size of the kernel's `Total`, or more; 0 if it folds nothing
    bool maps = false;    ///< it visits each term again, with its row's total
  };
  void add_to(ops::Program&, const char* family, Passes);

 private:
  Dim rows_ = 1, terms_ = 1;
  Dim lanes_;    ///< work-items that share a row
  Dim abreast_;  ///< rows that neighbouring work-items take, before the next lane starts
};

}  // namespace tilednn::gpu
