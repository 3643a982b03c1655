// Notes the work that a call does on its arrays, so that it can be done again on others.
#pragma once

#include <functional>
#include <initializer_list>
#include <span>
#include <utility>
#include <vector>

#include "array.hpp"

namespace tilednn::python {

using Pointers = std::span<void* const>;
// It is given where each array starts, and knows all else. It runs without the GIL.
using Work = std::function<void(Pointers)>;

// While it lives, it gathers the work of its thread.
class Recording {
 public:
  struct Step {
    std::vector<Array> arrays;
    Work work;
  };

  Recording() : outer_(std::exchange(current_, this)) {}
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() { current_ = outer_; }

  static Recording* current() { return current_; }

  std::vector<Step> steps;
  bool is_complete = true;  // False once there has been work that no step holds.

 private:
  static inline thread_local Recording* current_ = nullptr;
  Recording* outer_;
};

// Does `work` now, and notes it if there is a recording.
inline void perform(std::initializer_list<Array> arrays, Work work) {
  std::vector<void*> pointers;
  for (const Array& array : arrays) pointers.push_back(array.data);
  {
    const nb::gil_scoped_release unlocked;
    work(pointers);
  }
  if (Recording* recording = Recording::current())
    recording->steps.push_back({arrays, std::move(work)});
}

// For work that is done otherwise than by `perform` or `run`.
inline void rule_out_replay() {
  if (Recording* recording = Recording::current()) recording->is_complete = false;
}

}  // namespace tilednn::python
