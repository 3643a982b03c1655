// All that GPU planners and the runtime that serves them know of each other.
#pragma once

#include <string>
#include <vector>

#include "core/plan.hpp"

namespace tilednn::gpu {

struct Facts {
  /// Work-items are the rounds of a loop, as on PoCL: it wants few of them, with wide vectors.
  bool is_cpu;
  bool has_doubles;
  int vector_floats;
  size_t local_bytes;
  size_t parameter_bytes;
};

/// A program of one kernel. Its parameters are a buffer and a `ulong` byte offset for each tensor,
/// then a `global int*` if it has a `complaint`, then one structure of words.
struct Code {
  /// OpenCL C 1.2. It may `#include` the files of `gpu/kernels`, and identifies the program.
  std::string source;
  const char* function;
  /// If the kernel sets its flag, the stream's next wait fails as `invalid_arguments` with this.
  const char* complaint = nullptr;
};

using Extent = std::array<size_t, 3>;

/// The leaf of every GPU plan. Its tensors are its first slots; one that is empty has no address.
struct Launch final : Plan {
  void run(const Buffers&) const override;

  Code code;
  int tensors = 0;
  std::vector<uint32_t> words;  ///< never empty
  Extent groups{}, group{};     ///< how many work-groups, and the work-items of each
};

/// Plans for one device.
class Gpu final : public Device {
 public:
  explicit Gpu(const Facts& facts) : facts(facts) {}
  std::unique_ptr<Plan> plan(Operation&) const override;
  std::unique_ptr<Plan> shortcut(const Operation&) const override;

  const Facts facts;
};

/// `source` with the files that it includes put in place, each once.
std::string with_includes(std::string_view source);

}  // namespace tilednn::gpu

class tilednn::Submission {
 public:
  /// Queues the kernel after those launched before it. Only the submission can decode `addresses`.
  virtual void launch(const gpu::Launch&, void* const* addresses) = 0;
  /// Of a buffer that holds what `host` holds now.
  virtual std::byte* address_of_copy(const void* host, size_t bytes) = 0;

 protected:
  ~Submission() = default;
};

inline void tilednn::gpu::Launch::run(const Buffers& buffers) const {
  buffers.submission->launch(*this, buffers.arguments);
}
