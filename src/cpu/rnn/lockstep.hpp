// Many short parallel loops, each waiting for the one before, at the cost of waking threads once.
#pragma once

#include <atomic>
#include <thread>
#include <vector>

#include "cpu/threads.hpp"

namespace tilednn::cpu {

/// Calls `job(phase, part)`, which must not throw, for all parts of one phase after another.
///
/// A thread keeps its part from phase to phase, and so its data in its cache. But it never waits
/// long for a part that nobody has begun: it does that too. So the threads need not run at once.
void in_lockstep(Dim phases, int parts, const auto& job) {
  if (parts == 1) {
    for (Dim phase = 0; phase < phases; ++phase) job(phase, 0);
    return;
  }
  if (phases == 1) return parallel_for(parts, [&](int part) { job(0, part); });
  struct alignas(128) Counter {
    std::atomic<Dim> value = 0;
  };
  std::vector<Counter> begun(parts);  // phases of each part
  Counter finished;                   // parts of all phases
  const auto try_part = [&](Dim phase, int part) {
    Dim expected = phase;
    if (!begun[part].value.compare_exchange_strong(expected, phase + 1)) return false;
    job(phase, part);
    ++finished.value;
    return true;
  };
  parallel_for(parts, [&](int mine) {
    constexpr int kPatience = 1 << 16;  // looks, of about a cycle each
    bool stands_in = false;
    for (Dim phase = 0; phase < phases; ++phase) {
      const auto is_over = [&] { return finished.value >= (phase + 1) * parts; };
      try_part(phase, mine);
      if (phase + 1 == phases) return;  // The loop's own end waits for the others.
      for (int looks = stands_in ? 0 : kPatience; looks > 0 && !is_over();) --looks;
      stands_in = false;
      for (int part = 0; part < parts && !is_over(); ++part) stands_in |= try_part(phase, part);
      while (!is_over()) std::this_thread::yield();
    }
  });
}

}  // namespace tilednn::cpu
