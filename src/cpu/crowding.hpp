// Notices when other work holds the cores, so that waiting for threads costs more than they save.
#pragma once

#include <algorithm>
#include <chrono>

namespace tilednn::cpu {

/// One caller's account of the time that its threads have saved. A thread that has lost its core
/// keeps the rest waiting for a time slice, which is a thousand short jobs.
class Crowding {
 public:
  using Clock = std::chrono::steady_clock;

  constexpr Crowding() noexcept = default;

  /// Whether the caller should do the next part itself.
  bool favours_caller() {
    if (is_in_debt_) is_in_debt_ = Clock::now() < alone_until_;
    return is_in_debt_;
  }

  /// A job began at `start`, and the caller spent `own` of it on `own_parts` of its `parts`.
  void record(Clock::time_point start, Clock::duration own, int own_parts, int parts) {
    const Clock::time_point end = Clock::now();
    const Clock::duration saved = own * parts / own_parts - (end - start);
    savings_ = std::min(savings_ + std::max(saved, -kMostLoss), kMostSavings);
    if (savings_.count() >= 0) return;
    alone_until_ = end + std::min(-savings_ * kTimesTheLoss, kLongestAlone);
    savings_ = {};
    is_in_debt_ = true;
  }

 private:
  /// Enough that starting the threads, or one stall among many good jobs, changes nothing.
  static constexpr Clock::duration kMostSavings = std::chrono::milliseconds(20);
  /// That one job counts for: a single stall, however long, is no sign of a crowd.
  static constexpr Clock::duration kMostLoss = kMostSavings / 2;
  static constexpr Clock::duration kLongestAlone = std::chrono::milliseconds(100);
  static constexpr int kTimesTheLoss = 16;

  Clock::duration savings_ = kMostSavings;
  Clock::time_point alone_until_{};
  bool is_in_debt_ = false;
};

}  // namespace tilednn::cpu
