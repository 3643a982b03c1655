// Loads blocks of other types as `Real`, and stores them back.
#include <utility>

#include "cpu/kernels/runs.hpp"
#include "cpu/kernels/sweep.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {
namespace {

/// Loads 16-bit elements that are a few apart, two vectors at a time, by permuting all that lie
/// between them. Returns whether that paid.
template <class E>
HWY_INLINE bool load_spaced(const uint16_t* from, Dim stride, Real* to, Dim count) {
  constexpr Dim kPair = 2 * kLanes;
  if (stride < 2 || stride > kPair || count < kLanes) return false;
  const auto all_lanes = [](Dim value) HWY_ATTR { return hn::Set(bf16_pair, value); };
  const auto sources = hn::Iota(bf16_pair, 0) * all_lanes(stride);
  const auto order = hn::IndicesFromVec(bf16_pair, sources & all_lanes(kPair - 1));
  for (Dim i = 0; i < count; i += kPair, from += kPair * stride) {
    const Dim reach = std::min(kPair * stride, (count - i - 1) * stride + 1);
    auto codes = hn::Zero(bf16_pair);
    for (Dim first = 0; first < reach; first += kPair) {
      const auto some = reach - first >= kPair ? hn::LoadU(bf16_pair, from + first)
                                               : hn::LoadN(bf16_pair, from + first, reach - first);
      codes = hn::IfThenElse(sources >= all_lanes(first), hn::TableLookupLanes(some, order), codes);
    }
    store(E::decode(hn::LowerHalf(codes)), to + i, count - i);
    if (i + kLanes < count)
      store(E::decode(hn::UpperHalf(Lanes<typename E::Code>(), codes)), to + i + kLanes,
            count - i - kLanes);
  }
  return true;
}

// Whole vectors of neighbours have loops of their own, and everything else shares these.

template <class E>
HWY_NOINLINE void load_rest(const void* tensor, Dim index, Dim stride, Real* to, Dim count) {
  if (stride == 0) {
    const Vector value = E::decode(hn::Set(Lanes<typename E::Code>(), code_at<E>(tensor, index)));
    for (Dim i = 0; i < count; i += kLanes) store_compactly(value, to + i, count - i);
    return;
  }
  if constexpr (kTakesBf16 && E::kBits == 16)
    if (load_spaced<E>(static_cast<const uint16_t*>(tensor) + index, stride, to, count)) return;
  for (Dim i = 0; i < count; i += kLanes)
    store_compactly(load_elements<E>(tensor, index + i * stride, count - i, stride), to + i,
                    count - i);
}

template <class E>
HWY_NOINLINE void store_rest(const Real* from, void* tensor, Dim index, Dim stride, Dim count) {
  for (Dim i = 0; i < count; i += kLanes)
    store_elements<E>(load_compactly(from + i, count - i), tensor, index + i * stride, count - i,
                      stride);
}

template <class E>
HWY_INLINE Dim in_whole_vectors(Dim index, Dim stride, Dim count) {
  return stride == 1 && (E::kBits > 4 || index % 2 == 0) ? count & -kLanes : 0;
}

bool is_transposed(const Place& place, Dim rows) {
  return place.col_stride > 1 && place.row_stride == 1 && rows > 1;
}

/// Cuts a block whose columns are contiguous into pieces, and calls
/// `visit(place, buffer, rows, cols, offset)`: `place` has the piece's transpose in the tensor, and
/// `offset` is that of the piece in the dense block.
HWY_INLINE void in_transposed_pieces(const Place& place, Dim rows, Dim cols, const auto& visit) {
  HWY_ALIGN Real buffer[kPiece];
  const Dim height = std::min(rows, kPiece / std::min<Dim>(cols, 32));
  Range{0, rows}.in_pieces(height, [&](Range down) HWY_ATTR {
    Range{0, cols}.in_pieces(kPiece / height, [&](Range across) HWY_ATTR {
      visit(Place{place.offset + down.begin + across.begin * place.col_stride, place.col_stride, 1},
            buffer, down.size(), across.size(), down.begin * cols + across.begin);
    });
  });
}

[[gnu::noinline]] void load_transposed(decltype(Converter::load) load_rows, const void* tensor,
                                       const Place& place, Real* to, Dim rows, Dim cols) {
  in_transposed_pieces(place, rows, cols, [&](Place at, Real* buffer, Dim m, Dim n, Dim offset) {
    load_rows(tensor, at, buffer, n, m);
    copy({buffer, 1, m}, {to + offset, cols}, m, n);
  });
}

[[gnu::noinline]] void store_transposed(decltype(Converter::store) store_rows, const Real* from,
                                        void* tensor, const Place& place, Dim rows, Dim cols) {
  in_transposed_pieces(place, rows, cols, [&](Place at, Real* buffer, Dim m, Dim n, Dim offset) {
    copy({from + offset, 1, cols}, {buffer, m}, n, m);
    store_rows(buffer, tensor, at, n, m);
  });
}

template <class E>
void load_block(const void* tensor, const Place& place, Real* to, Dim rows, Dim cols) {
  const auto [offset, row_stride, stride] = place;
  if (cols > 0 && is_transposed(place, rows))
    return load_transposed(load_block<E>, tensor, place, to, rows, cols);
  if (row_stride == cols * stride) cols *= std::exchange(rows, 1);
  for (Dim row = 0, index = offset; row < rows; ++row, index += row_stride, to += cols) {
    const Dim whole = in_whole_vectors<E>(index, stride, cols);
    HWY_UNROLL(2)
    for (Dim col = 0; col < whole; col += kLanes)
      hn::StoreU(load_elements<E>(tensor, index + col), d, to + col);
    if (whole < cols) load_rest<E>(tensor, index + whole, stride, to + whole, cols - whole);
  }
}

template <class E>
HWY_FLATTEN void store_block(const Real* from, void* tensor, const Place& place, Dim rows,
                             Dim cols) {
  const auto [offset, row_stride, stride] = place;
  if (cols > 0 && is_transposed(place, rows))
    return store_transposed(store_block<E>, from, tensor, place, rows, cols);
  constexpr int kRun = kRunOf<E>;
  const Storing how = storing(kRun == 2, false);
  if (row_stride == cols * stride) cols *= std::exchange(rows, 1);
  for (Dim row = 0, index = offset; row < rows; ++row, index += row_stride, from += cols) {
    const Dim whole = in_whole_vectors<E>(index, stride, cols);
    Dim col = 0;
    for (; kRun > 1 && col + kRun * kLanes <= whole; col += kRun * kLanes) {
      Vector values[kRun];
      TILEDNN_UNROLL
      for (int i = 0; i < kRun; ++i) values[i] = hn::LoadU(d, from + col + i * kLanes);
      store_runs<E, kRun>(values, static_cast<typename E::Code*>(tensor) + index + col, how);
    }
    for (; col < whole; col += kLanes)
      store_elements<E>(hn::LoadU(d, from + col), tensor, index + col);
    if (whole < cols) store_rest<E>(from + whole, tensor, index + whole, stride, cols - whole);
  }
}

constexpr Held held_as(dnnl_data_type_t type) {
  constexpr std::pair<dnnl_data_type_t, Held> kHeld[]{{dnnl_bf16, Held::kBf16},
                                                      {dnnl_f16, Held::kF16},
                                                      {dnnl_s8, Held::kS8},
                                                      {dnnl_u8, Held::kU8},
                                                      {dnnl_s32, Held::kS32}};
  for (const auto& [its_type, held] : kHeld)
    if (its_type == type && std::is_same_v<Real, float>) return held;
  return Held::kNone;
}

template <dnnl_data_type_t... kTypes>
const Converter* converter_among(dnnl_data_type_t type) {
  static constexpr std::pair<dnnl_data_type_t, Converter> kAll[]{
      {kTypes,
       {load_block<Element<kTypes>>, store_block<Element<kTypes>>, held_as(kTypes),
        Element<kTypes>::kBits}}...};
  for (const auto& [its_type, converter] : kAll)
    if (its_type == type) return &converter;
  return nullptr;
}

}  // namespace

const Converter* converter(dnnl_data_type_t type) {
  if (type == dnnl_f32 && std::is_same_v<Real, float>) return nullptr;
  return converter_among<dnnl_f32, dnnl_bf16, dnnl_f16, dnnl_s8, dnnl_u8, dnnl_s32, dnnl_s4,
                         dnnl_u4, dnnl_f8_e5m2, dnnl_f8_e4m3, dnnl_f4_e2m1, dnnl_f4_e3m0,
                         dnnl_e8m0>(type);
}

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
