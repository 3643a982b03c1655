// Facts about data types.
#pragma once

#include <iterator>

#include "oneapi/dnnl/dnnl_types.h"

namespace tilednn {

/// The smallest positive value of a type, and its largest finite one.
struct Magnitudes {
  double smallest = 0x1p-149, largest = 0x1.fffffep127;
};

struct TypeFacts {
  int bits = 0;
  double epsilon = 1;     ///< from 1 to the next value; 0 for integers, whose spacing is even
  Magnitudes magnitudes;  ///< f32's for the types that are wider, or are not numbers
};

/// In the order of `dnnl_data_type_t`.
inline constexpr TypeFacts kTypeFacts[]{
    {},                                    // undef
    {16, 0x1p-10, {0x1p-24, 65504}},       // f16
    {16, 0x1p-7, {0x1p-133, 0x1.fep127}},  // bf16
    {32, 0x1p-23},                         // f32
    {32, 0, {1, INT32_MAX}},               // s32
    {8, 0, {1, 127}},                      // s8
    {8, 0, {1, 255}},                      // u8
    {64, 0x1p-52},                         // f64
    {8},                                   // boolean
    {8, 0x1p-2, {0x1p-16, 57344}},         // f8_e5m2
    {8, 0x1p-3, {0x1p-9, 448}},            // f8_e4m3
    {4, 0, {1, 7}},                        // s4
    {4, 0, {1, 15}},                       // u4
    {8, 1, {0x1p-127, 0x1p127}},           // e8m0
    {4, 0x1p-1, {0.5, 6}},                 // f4_e2m1
    {4, 1, {0.25, 16}},                    // f4_e3m0
    {64},                                  // s64
};

constexpr const TypeFacts& facts_of(dnnl_data_type_t type) {
  return kTypeFacts[static_cast<size_t>(type) < std::size(kTypeFacts) ? type : 0];
}

/// The size of an element; 0 if `type` names none.
constexpr int bits_of(dnnl_data_type_t type) { return facts_of(type).bits; }
constexpr Magnitudes magnitudes_of(dnnl_data_type_t type) { return facts_of(type).magnitudes; }
constexpr bool is_integer(dnnl_data_type_t type) { return facts_of(type).epsilon == 0; }

/// Whether tensors of this type can be computed with.
constexpr bool is_number(dnnl_data_type_t type) {
  return bits_of(type) > 0 && type != dnnl_boolean && type != dnnl_s64;
}

/// The type of intermediate results and statistics, for data of this one.
constexpr dnnl_data_type_t real_type(dnnl_data_type_t of) {
  return of == dnnl_f64 ? dnnl_f64 : dnnl_f32;
}

}  // namespace tilednn
