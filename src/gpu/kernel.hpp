// Specialises a file of `gpu/kernels` for an operation, and names what it is passed.
#pragma once

#include <string_view>

#include "gpu/runtime.hpp"
#include "ops/program.hpp"

namespace tilednn::gpu {

using ops::View;
using Strides = std::vector<Dim>;

/// Each name becomes a field of the kernel's `Arguments`; see `kernels/common.cl`. Constants, names
/// and types pick the program, and values do not. A build takes a good part of a second, so a shape
/// should be made of values.
class Kernel {
 public:
  /// Of `kernels/<name>.cl`, whose kernel has that name too. Its `real` is double if the operation
  /// has an f64 tensor, or long integers and a device with doubles.
  Kernel(const Gpu&, const Operation&, const char* name);

  /// A tensor, for `load`, `store` and `a->name`. A large one makes `Index` 64 bits wide.
  void reads(std::string_view name, const View&);
  void writes(std::string_view name, const View&);

  /// An `Index`, or an array of them.
  void value(std::string_view name, Dim);
  void values(std::string_view name, std::span<const Dim>);
  /// The same, but the compiler is shown those that are 0 or 1.
  void stride(std::string_view name, Dim);
  void strides(std::string_view name, std::span<const Dim>);
  /// A `Divisor`, or an array of them, for sizes of 1 or more.
  void divisor(std::string_view name, Dim);
  void divisors(std::string_view name, std::span<const Dim>);
  /// A `real`.
  void real(std::string_view name, double);

  /// A macro.
  void constant(std::string_view name, Dim);
  void constant(std::string_view name, std::string_view text);
  /// Generated code, which comes after `Arguments` and before the kernel's file.
  void append(std::string_view code) { generated_ += code; }
  /// For a kernel that counts further than its tensors and values reach.
  void counts_to(Dim index);
  /// Gives the kernel `a->complains`; see `Code::complaint`.
  void may_complain(const char* complaint) { complaint_ = complaint; }

  /// The type of `real`, for temporaries.
  dnnl_data_type_t real_type() const { return real_type_; }

  /// Ends the description. The kernel sees `group` as `GROUP_X`, `GROUP_Y` and `GROUP_Z`. The
  /// program is named `family` if this is its first step.
  void add_to(ops::Program&, const char* family, Extent groups, Extent group) const;
  /// The same, for a row of at least `items` work-items.
  void add_to(ops::Program& program, const char* family, Dim items, Dim group) const {
    add_to(program, family, {size_t(ceil_div(items, group)), 1, 1}, {size_t(group), 1, 1});
  }

 private:
  struct Tensor {
    std::string name;
    View view;
    bool written;
  };
  struct Field {
    enum Type { kIndex, kStride, kDivisor, kReal } type;
    std::string name;
    bool is_array;
    std::vector<Dim> integers;
    double real = 0;
  };
  class Writer;

  void add(Field::Type, std::string_view name, bool is_array, std::span<const Dim>);

  const Gpu& gpu_;
  const char* name_;
  dnnl_data_type_t real_type_;
  bool is_wide_ = false;
  const char* complaint_ = nullptr;
  std::vector<Tensor> tensors_;
  std::vector<Field> fields_;
  std::string constants_, generated_;
};

/// Joins each of the `axes`, which go outwards and have a `size`, to those inside it if it
/// `continues(inner, outer)` them.
template <class Axis>
std::vector<Axis> joined(const std::vector<Axis>& axes, const auto& continues) {
  std::vector<Axis> result;
  for (const Axis& axis : axes) {
    if (!result.empty() && continues(result.back(), axis))
      result.back().size *= axis.size;
    else
      result.push_back(axis);
  }
  return result;
}

/// A plain layout's strides, with 0 where it broadcasts.
Strides strides_of(const Layout&);

}  // namespace tilednn::gpu
