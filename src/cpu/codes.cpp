#include "cpu/codes.hpp"

#include <cstring>
#include <optional>

#include "cpu/kernels/narrow.hpp"
#include "cpu/kernels/pass.hpp"
#include "cpu/kernels/table.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

constexpr Real kZeros[kLineValues]{};

/// A block with contiguous columns, as one of `Real`, if its rows are whole and aligned ones.
std::optional<Grid<Real>> as_words(const void* tensor, const Place& place, Dim cols, Dim bytes) {
  const std::byte* start = static_cast<const std::byte*>(tensor) + place.offset * bytes;
  const uintptr_t sizes = (cols | place.row_stride) * bytes | reinterpret_cast<uintptr_t>(start);
  if (place.col_stride != 1 || sizes % sizeof(Real) != 0) return {};
  return Grid<Real>{reinterpret_cast<Real*>(const_cast<std::byte*>(start)),
                    place.row_stride * bytes / Dim{sizeof(Real)}};
}

}  // namespace

bool copy_codes(const void* source, const Place& from, void* destination, const Place& to, Dim rows,
                Dim cols, Dim bytes) {
  if (to.col_stride != 1) return false;
  const Kernels& table = kernels();
  const auto* first = static_cast<const std::byte*>(source) + from.offset * bytes;
  auto* out = static_cast<std::byte*>(destination) + to.offset * bytes;
  if (from.col_stride == 1) {
    const auto words = as_words(source, from, cols, bytes);
    const auto out_words = as_words(destination, to, cols, bytes);
    if (rows > 1 && words && out_words && first != out) {
      table.map.copy(*words, *out_words, rows, cols * bytes / sizeof(Real));
      return true;
    }
    for (Dim row = 0; row < rows; ++row)
      std::memmove(out + row * to.row_stride * bytes, first + row * from.row_stride * bytes,
                   cols * bytes);
    return true;
  }
  if (bytes != 2 || from.row_stride != 1 || !table.narrow || 2 * std::min(rows, cols) < table.lanes)
    return false;
  table.narrow->transpose_halves(reinterpret_cast<const uint16_t*>(first), from.col_stride,
                                 reinterpret_cast<uint16_t*>(out), to.row_stride, cols, rows);
  return true;
}

void clear_block(const Converter* converter, void* tensor, const Place& place, Dim rows, Dim cols) {
  const MapKernels& map = kernels().map;
  if (!converter) return map.copy({kZeros, 0, 0}, place.in(static_cast<Real*>(tensor)), rows, cols);
  // Zero has no bit set in any type that a pass takes.
  if (converter->type != Held::kNone) {
    const Dim bytes = converter->bits / 8;
    if (const auto words = as_words(tensor, place, cols, bytes))
      return map.copy({kZeros, 0, 0}, *words, rows, cols * bytes / sizeof(Real));
  }
  if (converter->type != Held::kNone && place.col_stride == 1) {
    const void* first = static_cast<std::byte*>(tensor) + place.offset * converter->bits / 8;
    return map.evaluate(
        {{kZeros}, {first, place.row_stride, 1, 0, converter->type}, {}, rows, cols});
  }
  for (Dim row = 0; row < rows; ++row) {
    Range{0, cols}.in_pieces(kLineValues, [&](Range some) {
      const Dim offset = place.offset + row * place.row_stride + some.begin * place.col_stride;
      converter->store(kZeros, tensor, {offset, 0, place.col_stride}, 1, some.size());
    });
  }
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
