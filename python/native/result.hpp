// Where an operation writes: into `out`, or into a new array of the caller's kind.
#pragma once

#include <initializer_list>
#include <optional>

#include "array.hpp"
#include "borrowed.hpp"

namespace tilednn::python {

// An array that the operation reads, if it is there.
struct Read {
  Read(const Array& input) : array(&input) {}
  Read(const std::optional<Array>& input) : array(input ? &*input : nullptr) {}
  const Array* array;
};

// Whether an operation can write over the very elements of its first input.
enum class InPlace { kNo, kYes };

class Result {
 public:
  // `layout` is dense. If `out` is None, the result has that layout and the first input's kind.
  // Else `out` must have its shape, and its type or float32.
  Result(nb::handle out, const Array& layout, std::initializer_list<Read> inputs,
         InPlace in_place = InPlace::kNo, const char* name = "out");

  // What to write. It is a temporary if `out` overlaps an input, or is not addressable.
  const Array& array() const { return array_; }
  // Makes `array` row-major, through a temporary.
  void stage();
  // Call it once `array` is written.
  nb::object finish() const;

 private:
  Array array_;
  std::optional<Borrowed> staged_for_;
  nb::handle foreign_;  // The first input, if the result is still to take its kind.
};

// Call it once, before there is any `Result`.
void import_numpy();

}  // namespace tilednn::python
