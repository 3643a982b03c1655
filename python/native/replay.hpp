// A recorded call of a PyTorch operator, to be made again on other tensors of the same layouts.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "recording.hpp"
#include "torch_tensor.hpp"

namespace tilednn::python {

// The tensors of one call: its arguments, and then those that it makes.
struct Tensors {
  static constexpr int kMost = 16;

  void add(nb::handle object, TorchTensor tensor) {
    objects.at(count) = object;
    tensors[count++] = std::move(tensor);
  }
  // `count` if it is not there.
  int index_of(nb::handle object) const;

  int count = 0;
  std::array<nb::handle, kMost> objects;
  std::array<TorchTensor, kMost> tensors;
};

// It holds no Python object, and serves one thread.
class Replay {
 public:
  // `result` is a tensor, or a tuple of tensors and None. There is no replay if the steps touched
  // anything but the very arguments, results and temporaries.
  static std::optional<Replay> of(Recording& recording, Tensors& arguments, nb::handle result);

  nb::object run(Tensors& arguments) const;

 private:
  struct Step {
    std::vector<int> places;  // Of its arrays: among the tensors, and then the temporaries.
    Work work;
  };
  static constexpr int kNone = -1;

  std::array<bool, Tensors::kMost> is_written_{};
  std::vector<TorchTensor::Layout> made_;
  std::vector<std::size_t> temporary_bytes_;
  std::vector<Step> steps_;
  std::vector<int> results_;  // Their places.
  bool is_tuple_ = false;
};

}  // namespace tilednn::python
