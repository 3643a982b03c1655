#include "core/blob.hpp"

#include <endian.h>

#include <cstring>

#include "core/error.hpp"

namespace tilednn {
namespace {

constexpr char kMagic[8] = "tileDNN";
constexpr Dim kVersion = 1;

/// Every field after the magic number is a little-endian 64-bit integer.
enum Word { kVersionWord = 1, kAxes, kType, kKind, kOffset, kBlocks, kWinogradTile, kArrays };
constexpr Dims Layout::* kArrayFields[]{&Layout::dims, &Layout::padded_dims, &Layout::strides,
                                        &Layout::block_sizes, &Layout::block_axes};
constexpr int kChecksum = kArrays + std::size(kArrayFields) * kMaxAxes;
/// A sparse matrix has no blocks, and keeps these in the place of their sizes.
constexpr int kEncoding = kArrays + 3 * kMaxAxes, kStored = kEncoding + 1,
              kIndexTypes = kStored + 1;
static_assert((kChecksum + 1) * sizeof(Dim) == kBlobBytes);

void put(uint8_t* blob, int word, Dim value) {
  const uint64_t stored = htole64(value);
  std::memcpy(blob + word * sizeof stored, &stored, sizeof stored);
}

Dim get(const uint8_t* blob, int word) {
  uint64_t stored;
  std::memcpy(&stored, blob + word * sizeof stored, sizeof stored);
  return le64toh(stored);
}

/// For the fields that are counts or enumerators.
int get_small(const uint8_t* blob, int word) {
  const Dim value = get(blob, word);
  require(value >= 0 && value < dnnl_data_type_max, "field ", word, " of the blob is out of range");
  return static_cast<int>(value);
}

Dim checksum(const uint8_t* blob) {
  return hash_of({reinterpret_cast<const char*>(blob), kChecksum * sizeof(Dim)});
}

}  // namespace

uint64_t hash_of(std::string_view bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  return hash;
}

void write_blob(const Layout& layout, uint8_t* blob) {
  std::memcpy(blob, kMagic, sizeof kMagic);
  put(blob, kVersionWord, kVersion);
  put(blob, kAxes, layout.ndims);
  put(blob, kType, layout.type);
  put(blob, kKind, layout.kind);
  put(blob, kOffset, layout.offset);
  put(blob, kBlocks, layout.blocks);
  put(blob, kWinogradTile, layout.winograd_tile);
  int word = kArrays;
  for (const auto field : kArrayFields)
    for (const Dim value : layout.*field) put(blob, word++, value);
  if (layout.is_sparse()) {
    put(blob, kEncoding, layout.sparsity.encoding);
    put(blob, kStored, layout.sparsity.stored);
    for (const int i : {0, 1}) put(blob, kIndexTypes + i, layout.sparsity.index_types[i]);
  }
  put(blob, kChecksum, checksum(blob));
}

Layout read_blob(const uint8_t* blob) {
  require(std::memcmp(blob, kMagic, sizeof kMagic) == 0, "the blob was not written by tileDNN");
  require(get(blob, kVersionWord) == kVersion, "the blob has version ", get(blob, kVersionWord),
          ", and this library reads version ", kVersion);
  require(get(blob, kChecksum) == checksum(blob), "the blob is damaged: its checksum is wrong");
  Layout layout;
  layout.ndims = get_small(blob, kAxes);
  layout.type = static_cast<dnnl_data_type_t>(get_small(blob, kType));
  layout.kind = static_cast<dnnl_format_kind_t>(get_small(blob, kKind));
  layout.offset = get(blob, kOffset);
  layout.blocks = get_small(blob, kBlocks);
  layout.winograd_tile = get_small(blob, kWinogradTile);
  int word = kArrays;
  for (const auto field : kArrayFields)
    for (Dim& value : layout.*field) value = get(blob, word++);
  if (layout.is_sparse()) {
    const auto type = [&](int word) {
      return static_cast<dnnl_data_type_t>(get_small(blob, word));
    };
    layout.block_sizes = {};
    layout.sparsity = {static_cast<dnnl_sparse_encoding_t>(get_small(blob, kEncoding)),
                       {type(kIndexTypes), type(kIndexTypes + 1)},
                       get(blob, kStored)};
  }
  layout.check();
  return layout;
}

}  // namespace tilednn
