// A layout as bytes that can be stored. docs/compatibility.md gives the format.
#pragma once

#include "core/layout.hpp"

namespace tilednn {

constexpr size_t kBlobBytes = 552;

/// 64-bit FNV-1a, which stored data is checked by.
uint64_t hash_of(std::string_view bytes);

void write_blob(const Layout&, uint8_t* blob);

/// Throws unless `blob` is whole, ours and sound. It reads past the magic number only if that is
/// right, since a blob comes with no length.
Layout read_blob(const uint8_t* blob);

}  // namespace tilednn
