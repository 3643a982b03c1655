// Moves and clears the elements of a block without reading them as numbers.
#pragma once

#include "cpu/kernels/map.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// For elements of so many `bytes`. Returns false, and does nothing, if it has no quick way for
/// these strides.
bool copy_codes(const void* source, const Place& from, void* destination, const Place& to, Dim rows,
                Dim cols, Dim bytes);

/// Fills a block of a tensor with zeros. The converter is null for `Real`.
void clear_block(const Converter*, void* tensor, const Place&, Dim rows, Dim cols);

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
