// Makes words of a whole source ahead of its product, for rows that many taps would each convert.
#pragma once

#include "core/plan.hpp"
#include "cpu/words/stager.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// Reads slot 0, and writes slot 1.
class Staging final : public Plan {
 public:
  /// Each of the `groups` along the depth starts a word.
  Staging(const Layout& source, int depth_axis, Dim groups, dnnl_data_type_t type, Recoding);

  /// The result, as a tensor of words: dense, with the depth innermost.
  const Layout& words() const { return words_; }
  Dim plane() const { return stager_.plane(words_.elements()); }

  void run(const Buffers&) const override;

 private:
  struct Axis {
    Dim size, stride;
  };

  void add_axis(Axis);

  Stager stager_;
  SmallVector<Axis, kMaxAxes + 1> axes_;  ///< those that number the rows, outermost first
  Layout words_;
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
