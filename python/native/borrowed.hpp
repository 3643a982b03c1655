// An array as its owner lays it out, which may be more freely than the library allows.
#pragma once

#include <utility>

#include "array.hpp"

namespace tilednn::python {

class Borrowed {
 public:
  // Raises TypeError unless `object` is an array on the CPU, of a type that an operation takes.
  Borrowed(nb::handle object, const char* name);
  explicit Borrowed(Array array);

  // The strides hold only if `is_addressable`.
  const Array& array() const { return array_; }
  // False for strides that are negative or not whole elements, windows that overlap, and swapped
  // bytes. The first element may lie anywhere, as do weights that are mapped from a file.
  bool is_addressable() const { return is_addressable_; }
  // Raises ValueError if it is read-only, or broadcast.
  void require_writable() const;
  bool may_overlap(const Array& other) const;

  // The array itself if it is addressable, and else a copy.
  Array readable() && { return is_addressable_ ? std::move(array_) : copy(); }
  Array copy() const;  // Row-major.
  // `source` has the same shape and type.
  void fill_from(const Array& source) const { copy_between(Borrowed(source), *this); }

 private:
  bool borrow_by_exchange();
  bool borrow_buffer();
  bool borrow_by_dlpack();
  void adopt(const nb::dlpack::dltensor& tensor, bool strides_are_in_bytes);
  void derive_strides();
  std::pair<const char*, const char*> bounds() const;
  static void copy_between(const Borrowed& from, const Borrowed& to);

  Array array_;
  Dims byte_strides_{};
  bool is_addressable_ = true;
  bool is_swapped_ = false;
  bool is_read_only_ = false;
};

}  // namespace tilednn::python
