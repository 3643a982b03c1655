// Loads blocks of other types as `Real`, and stores them back.
#include <utility>

#include "cpu/kernels/sweep.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {
namespace {

template <class T>
using Lanes = hn::Rebind<T, Floats>;

template <class V>
HWY_INLINE Vector to_real(V values) {
  using T = hn::TFromV<V>;
  if constexpr (sizeof(T) < sizeof(int32_t)) {
    return to_real(hn::PromoteTo(Lanes<int32_t>(), values));
  } else if constexpr (sizeof(T) < sizeof(Real)) {
    return hn::PromoteTo(d, values);
  } else {
    return hn::ConvertTo(d, values);
  }
}

/// To an integer type, it rounds ties to even and saturates, and a NaN becomes 0.
template <class T, class V>
HWY_INLINE hn::Vec<Lanes<T>> from_real(V values) {
  if constexpr (sizeof(T) < sizeof(int32_t)) {
    return hn::DemoteTo(Lanes<T>(), from_real<int32_t>(values));
  } else {
    if constexpr (std::is_integral_v<T>)
      values = hn::IfThenZeroElse(hn::IsNaN(values), hn::Round(values));
    if constexpr (sizeof(T) < sizeof(Real)) {
      return hn::DemoteTo(Lanes<T>(), values);
    } else {
      return hn::ConvertTo(Lanes<T>(), values);
    }
  }
}

template <class T>
struct Converted {
  Grid<const T> from;

  HWY_INLINE Vector operator()(Dim row, Dim col, Dim count) const {
    const Lanes<T> lanes;
    if (from.col_stride == 1)
      return to_real(count >= kLanes ? hn::LoadU(lanes, &from(row, col))
                                     : hn::LoadN(lanes, &from(row, col), count));
    T gathered[kLanes]{};
    for (Dim i = 0; i < count; ++i) gathered[i] = from(row, col + i);
    return to_real(hn::LoadU(lanes, gathered));
  }
};

template <class T>
void load_block(const void* data, const Place& place, Real* to, Dim rows, Dim cols) {
  const Grid<const T> from = place.in(static_cast<const T*>(data));
  if (from.col_stride != 1 && from.row_stride == 1 && rows > 1) {
    Real transposed[kPiece];
    load_block<T>(data, {place.offset, from.col_stride, 1}, transposed, cols, rows);
    return copy({transposed, 1, rows}, {to, cols}, rows, cols);
  }
  if (from.row_stride == cols * from.col_stride) cols *= std::exchange(rows, 1);
  sweep<1>({to, cols}, rows, cols, Converted<T>{from});
}

template <class T>
void store_block(const Real* from, void* data, const Place& place, Dim rows, Dim cols) {
  const Grid<T> to = place.in(static_cast<T*>(data));
  const Lanes<T> lanes;
  if (to.row_stride == cols * to.col_stride) cols *= std::exchange(rows, 1);
  for (Dim row = 0; row < rows; ++row, from += cols) {
    for (Dim col = 0; col < cols; col += kLanes) {
      const Dim count = std::min<Dim>(cols - col, kLanes);
      const auto values = from_real<T>(load(from + col, count));
      if (to.col_stride == 1) {
        count == kLanes ? hn::StoreU(values, lanes, &to(row, col))
                        : hn::StoreN(values, lanes, &to(row, col), count);
        continue;
      }
      T spilled[kLanes];
      hn::StoreU(values, lanes, spilled);
      for (Dim i = 0; i < count; ++i) to(row, col + i) = spilled[i];
    }
  }
}

template <class T>
const Converter* converter_for() {
  if constexpr (std::is_same_v<T, Real>) {
    return nullptr;
  } else {
    static constexpr Converter kConverter{load_block<T>, store_block<T>};
    return &kConverter;
  }
}

}  // namespace

const Converter* converter(dnnl_data_type_t type) {
  switch (type) {
    case dnnl_f32:
      return converter_for<float>();
    case dnnl_s32:
      return converter_for<int32_t>();
    case dnnl_s8:
      return converter_for<int8_t>();
    case dnnl_u8:
      return converter_for<uint8_t>();
    default:
      return nullptr;
  }
}

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
