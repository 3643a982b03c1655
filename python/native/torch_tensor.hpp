// PyTorch's tensors through its stable C interface, which is looked up at run time.
#pragma once

#include <cstdint>
#include <memory>

#include "array.hpp"

namespace tilednn::python {

// `library` is the handle of one that links PyTorch's. Call it before there is any `TorchTensor`.
void import_torch(std::uintptr_t library);

// A dense tensor on the CPU. Make and destroy it only with the GIL. What PyTorch refuses raises
// RuntimeError.
class TorchTensor {
 public:
  struct Layout {
    std::int32_t type = 0;  // PyTorch's number for it.
    std::int64_t rank = 0;
    Dims shape{}, strides{};
  };

  static bool is_one(nb::handle object);

  TorchTensor() = default;
  explicit TorchTensor(nb::handle object);
  explicit TorchTensor(const Layout& layout);  // With new memory.

  std::int32_t type() const;
  Shape shape() const;
  Shape strides() const;
  Layout layout() const;  // It must have at most DNNL_MAX_NDIMS axes.
  // A storage that is shared copy-on-write moves if it is to be written.
  void* data(bool is_written) const;
  nb::object object() const;

 private:
  struct Release {
    void operator()(void* handle) const;
  };
  std::unique_ptr<void, Release> handle_;
};

}  // namespace tilednn::python
