// An operation and its plan. It never changes, so a primitive descriptor, its clones and its
// primitives are all handles to one object.
#pragma once

#include <atomic>
#include <string>

#include "api/boundary.hpp"
#include "oneapi/dnnl/c/opencl.h"
#include "ops/describe.hpp"

namespace tilednn::gpu {
class Executable;
class Execution;
class Stream;
struct Events;
}  // namespace tilednn::gpu

namespace tilednn::api {

/// The engine that plans a reorder from one engine to another.
const Engine& reordering_engine(const Engine& from, const Engine& to);

/// Sets `size` if `place` is null, and else fills it.
void give_blob(std::span<const uint8_t> blob, size_t& size, uint8_t* place);

/// With no scratchpad. It points into `addresses`.
Buffers buffers_at(std::span<void* const> addresses);

/// Checks a caller's.
gpu::Events events_of(_cl_event* const* deps, int ndeps, _cl_event** return_event);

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
  /// Also for run-time values, the log, a queue, a GPU, and more arguments than `Buffers` holds.
  void execute_in_general(Stream&, Given, const Operation& declared, const gpu::Events&) const;

  /// The primitive's own, or that of one of its arguments.
  const Engine& engine(int id = DNNL_ARG_UNDEF) const;
  /// Null on the CPU.
  gpu::Executable* executable() const { return executable_.get(); }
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

  static const Memory* memory_of(Given given, int id) {
    for (const dnnl_exec_arg_t& argument : given)
      if (argument.arg == id) return find(argument.memory);
    return nullptr;
  }
  [[noreturn, gnu::cold]] static void reject(int id, int buffer, const Memory*, size_t reach);
  /// The start of an argument's buffer on the host, of which `reach > 0` bytes will be touched.
  static std::byte* buffer_of(Given, int id, int buffer, size_t reach);
  /// Visits each need with the arguments of its id, quickly even if there are thousands.
  void with_each_need(Given, const std::function<void(const Need&, Given)>&) const;

  void prepare();
  void* address(const Need&, Given) const;
  std::byte* user_scratchpad(Given) const;
  void run(Buffers&, Scratchpads&) const;
  struct Execution;

  void execute_on_gpu(Stream&, Given, const Operation& declared, const gpu::Events&) const;
  void submit(gpu::Stream&, Given, const gpu::Events&) const;
  std::byte* address_on_gpu(gpu::Execution&, const Need&, Given) const;

  std::unique_ptr<Plan> plan_;  ///< null if the operation has run-time values
  std::vector<Need> needs_;
  bool is_simple_ =
      false;  ///< planned, on the CPU, and with no more arguments than `Buffers` holds
  std::shared_ptr<gpu::Executable> executable_;
  const Engine& engine_;
  Operation op_;
  std::vector<ops::Answer> special_answers_;
  std::optional<Layout> user_scratchpad_;
  std::array<char, 64> name_;
  mutable std::atomic<int> handles_ = 1;
};

}  // namespace tilednn::api
