// A partition's plans, and what it takes to run them on a caller's tensors.
#pragma once

#include "api/graph.hpp"
#include "gpu/opencl/stream.hpp"
#include "graph/compile.hpp"

namespace tilednn::api {

constexpr size_t kScratchpadId = SIZE_MAX;

/// It never changes, so any threads may run it at once.
class CompiledPartition : public std::enable_shared_from_this<CompiledPartition> {
 public:
  using Descriptions = std::span<const LogicalTensor* const>;
  using Tensors = std::span<const dnnl_graph_tensor* const>;

  /// An input that the partition does not read, or a repeat of one, only takes up a position.
  CompiledPartition(const graph::Partition&, Descriptions inputs, Descriptions outputs,
                    const Engine&);
  CompiledPartition(const CompiledPartition&) = delete;
  ~CompiledPartition() { cache_.forget(this); }

  const LogicalTensor& port(size_t id) const;
  std::span<const dnnl_graph_inplace_pair_t> in_place() const { return compiled_.in_place; }
  /// What a caller's scratchpad must hold, at any alignment.
  size_t scratchpad_bytes() const;

  /// Tensors go by position. Writes nothing unless each is there and large enough. A null
  /// `scratchpad` means the library's.
  void execute(Stream&, Tensors inputs, Tensors outputs, const dnnl_graph_tensor* scratchpad,
               const gpu::Events& = {}) const;

 private:
  /// A slot of the plans that the caller fills.
  struct Port {
    size_t id, position;  ///< among the inputs or the outputs
    bool is_output, is_constant = false;
    size_t reach = 0;
  };

  /// Prepares the constants, and then runs.
  struct FirstRun final : Plan {
    explicit FirstRun(const graph::Compiled& compiled) : compiled(compiled) {}
    void run(const Buffers&) const override;
    void for_each_leaf(const Visitor&) const override;
    const graph::Compiled& compiled;
  };

  struct Execution;

  void check(const dnnl_graph_tensor*, const Port&) const;
  void log(double start) const;

  const std::shared_ptr<const Engine> engine_;
  ConstantCache& cache_;
  const size_t id_, input_count_, output_count_;
  std::vector<Port> ports_;
  graph::Compiled compiled_;
  std::unordered_map<size_t, LogicalTensor> logical_tensors_;
  FirstRun first_run_{compiled_};
  Block literals_;
  std::unique_ptr<gpu::Executable> executable_;  ///< null on the CPU
};

}  // namespace tilednn::api
