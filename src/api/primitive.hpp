// An operation and its plan. It never changes, so a primitive descriptor, its clones and its
// primitives are all handles to one object.
#pragma once

#include <atomic>
#include <string>

#include "api/boundary.hpp"
#include "ops/describe.hpp"

namespace tilednn::api {

class Primitive {
 public:
  using Given = std::span<const dnnl_exec_arg_t>;

  /// Plans `operation()`, which is built in place.
  template <class Describe>
  Primitive(const Engine& engine, const Describe& operation) : engine_(engine), op_(operation()) {
    prepare();
  }

  /// Counts one more handle, and one fewer.
  const Primitive& share() const;
  void release() const;

  /// Writes nothing unless every argument is there and large enough.
  /// `declared` is the operation before run-time values were known.
  void execute(Stream&, Given, const Operation& declared) const;

  const Engine& engine() const { return engine_; }
  const Operation& operation() const { return op_; }
  const char* name() const { return name_.data(); }
  size_t scratchpad_bytes() const { return plan_ ? plan_->scratchpad_bytes : 0; }
  /// What queries report for an argument: empty if there is none.
  const Layout& shown(int id) const;
  /// The fields of its log lines.
  std::string log_fields(const Operation& declared) const;

  double planning_milliseconds = 0;  ///< measured only for the log

 private:
  /// What an execution checks and adds, for one slot.
  struct Need {
    int id, buffer;
    size_t reach, offset;  ///< in bytes
  };

  void prepare();
  void* address(const Need&, Given) const;
  std::byte* user_scratchpad(Given) const;
  void run(Buffers&, Scratchpads&) const;
  /// Also for run-time values, the log, a queue, and more arguments than `Buffers` holds.
  void execute_in_general(Stream&, Given, const Operation& declared) const;
  struct Execution;

  std::unique_ptr<Plan> plan_;  ///< null if the operation has run-time values
  std::vector<Need> needs_;
  const Engine& engine_;
  Operation op_;
  std::vector<ops::Answer> special_answers_;
  std::optional<Layout> user_scratchpad_;
  std::array<char, 64> name_;
  mutable std::atomic<int> handles_ = 1;
};

}  // namespace tilednn::api
