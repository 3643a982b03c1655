// How sums of words become results: the source's zero point, and the steps that an `Ending` takes.
#pragma once

#include "core/plan.hpp"
#include "cpu/kernels/map.hpp"
#include "cpu/kernels/words.hpp"
#include "cpu/threads.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

class PanelSupply;

class Ender {
 public:
  enum class Route {
    kAsTheyAre,      ///< the sums are the results
    kToDestination,  ///< an ending takes every step
    kToEpilogue,     ///< an ending takes the scales and the bias, if it can, and leaves `Real`s
  };

  /// Hides from `op`'s epilogue the arguments that it applies itself. For a tile that has so many
  /// `planes`, it takes away the source's zero point, and the `excess` of its words over its
  /// elements.
  Ender(Operation& op, int channel_axis, dnnl_data_type_t sums, int excess = 0, int planes = 0);

  Route route() const { return route_; }
  bool is_usual() const { return ending_.is_usual; }
  bool sums_integers() const { return sums_integers_; }

  class Task;

 private:
  /// One value, or one for each channel.
  struct Values {
    Slot slot = kNoSlot;
    const Converter* converter = nullptr;
    Dim stride = 0;

    /// Sets `to` to the values of some channels, or to `absent`.
    void read(const Buffers&, Range channels, Real absent, Real* to) const;
    Real only(const Buffers&, Real absent) const;
  };

  Values source_scale_, weights_scales_, bias_, result_scale_, result_shift_;
  Slot zero_point_, destination_;
  dnnl_data_type_t zero_point_type_ = dnnl_s32;
  int excess_;
  uint32_t ones_;  ///< a word of A whose elements are all 1
  bool sums_integers_;
  Route route_ = Route::kToEpilogue;
  Dim result_bytes_;
  Ending ending_;                                               ///< what of it the plan fixes
  Real least_ = -Finish::kInfinity, most_ = Finish::kInfinity;  ///< the destination's range
};

/// One thread's share, a block of columns at a time.
class Ender::Task {
 public:
  Task(const Ender&, const Buffers&, Arena&, Dim most_cols, Dim most_taps = 0, Dim most_depth = 0);

  void start_block(Range channels);

  /// The source's code for 0, if its type can hold that.
  std::byte padding() const { return static_cast<std::byte>(zero_point_ - ender_.excess_); }

  // A zero point takes away its product with the sum of the weights that meet the source.

  /// Sums each tap's columns in the chunk that `supply` has ready.
  void start_chunk(const PanelSupply& supply, Dim taps, Dim depth);
  /// The tile's bias, for those of the chunk's taps that it lists; null if there is no zero point.
  const Real* correction(const Tile&, Dim tap_step);

  /// For sums that may wait at `c`, and whose results belong at `rows` from `first` on in the
  /// destination. Those that are `ahead` of them are fetched. Null if the sums are the results.
  const Ending* aim(Real* c, Rows c_rows, Dim first, Rows rows, Dim ahead);

 private:
  const Ender& ender_;
  const Buffers& buffers_;
  const Dim stride_;
  Ending ending_;
  Range channels_;
  Real *scales_, *bias_;
  Real source_scale_;
  uint32_t zero_point_;
  Real *ones_ = nullptr, *tap_sums_ = nullptr, *correction_ = nullptr;
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
