// Each data type's element, and its conversion to and from `real`, with the CPU's rules.
#define INLINE static inline __attribute__((always_inline))
// A plain `unroll` lets Clang unroll a helper in part, before inlining shows it the count. The loop
// that remains then indexes its arrays, which puts them and all of `Arguments` in memory. A loop that
// leaves early is not unrolled in full.
#if __clang_major__ >= 4
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL _Pragma("unroll")
#endif

#ifdef DOUBLES
typedef long RealBits;
#define bits_of_real as_long
#define real_of_bits as_double
#define REAL_FRACTION 52
#define REAL_BIAS 1023
#else
typedef int RealBits;
#define bits_of_real as_int
#define real_of_bits as_float
#define REAL_FRACTION 23
#define REAL_BIAS 127
#endif

/// Of two 4-bit elements, the first is the low half of their byte.
INLINE uint nibble_at(const global uchar* from, Index i) { return from[i >> 1] >> 4 * (i & 1) & 15; }

/// Other work-items may be writing the rest of the aligned word, which this leaves as it is.
INLINE void put_nibble(global uchar* to, Index i, uint code) {
  global uchar* byte = to + (i >> 1);
  const uint lag = (size_t)byte & 3, shift = 8 * lag + 4 * (i & 1);
  volatile global uint* word = (volatile global uint*)(byte - lag);
  atomic_and(word, ~(15u << shift));
  atomic_or(word, (code & 15) << shift);
}

#define whole_at(from, i) from[i]
#define put_whole(to, i, code) to[i] = code

/// `decoded` is an expression of `code`, and `encoded` of `x`.
#define TYPE(name, element, part, decoded, encoded)           \
  typedef element name;                                       \
  INLINE real load_##name(const global name* from, Index i) { \
    const element code = part##_at(from, i);                  \
    return decoded;                                           \
  }                                                           \
  INLINE void store_##name(global name* to, Index i, real x) { put_##part(to, i, encoded); }

/// Ties go to even, and NaN to 0.
INLINE int rounded(real x, int least, int most) {
  return isnan(x) ? 0 : clamp(convert_int_sat(rint(x)), least, most);
}

#define INTEGER_TYPE(name, element, part, decoded, least, most)       \
  TYPE(name, element, part, decoded, rounded(x, least, most))         \
  INLINE int load_integer_##name(const global name* from, Index i) {  \
    const element code = part##_at(from, i);                          \
    return decoded;                                                   \
  }

/// A code of a sign, an exponent and a fraction. Magnitudes past the largest take the code
/// `overflow`, and a NaN `nan`.
INLINE uint floating(real x, int exponent, int fraction, int overflow, int nan) {
  const int dropped = REAL_FRACTION - fraction;
  const RealBits one = 1, rebias = (REAL_BIAS + one - (1 << (exponent - 1))) << REAL_FRACTION;
  // Rounding the bits of a NaN could overflow.
  const RealBits bits = (isnan(x) ? 0 : bits_of_real(fabs(x))) - rebias;
  RealBits code = (bits + (bits >> dropped & 1) + (one << (dropped - 1)) - 1) >> dropped;
  // Added to this, a denormal is rounded into the lowest bits.
  const RealBits large = rebias + ((dropped + one) << REAL_FRACTION);
  if (rebias != 0 && bits < one << REAL_FRACTION)
    code = bits_of_real(fabs(x) + real_of_bits(large)) - large;
  return (isnan(x) ? nan : min(code, (RealBits)overflow)) |
         (bits_of_real(x) < 0) << (exponent + fraction);
}

INLINE float from_f16_bits(ushort bits) { return vload_half(0, (const half*)&bits); }

/// Of a type with no infinity. Its exponent goes to the low end of f16's, where denormals line up.
INLINE float from_tiny(uint code, int exponent, int fraction) {
  const uint sign = code >> (exponent + fraction), size = code - (sign << (exponent + fraction));
  return from_f16_bits(sign << 15 | size << (10 - fraction)) * (1 << (16 - (1 << (exponent - 1))));
}

/// A magnitude is rounded down, and one past the range becomes a NaN.
INLINE uint exponent_of(real x) {
  return clamp((int)(bits_of_real(fabs(x)) >> REAL_FRACTION) - REAL_BIAS + 127, 0, 255);
}

TYPE(f32, float, whole, code, x)
#ifdef DOUBLES
TYPE(f64, double, whole, code, x)
#endif
TYPE(bf16, ushort, whole, as_float((uint)code << 16), floating(x, 8, 7, 0x7f80, 0x7fc0))
TYPE(f8_e5m2, uchar, whole, from_f16_bits(code << 8), floating(x, 5, 2, 0x7c, 0x7e))
TYPE(f8_e4m3, uchar, whole, (code & 0x7f) == 0x7f ? NAN : from_tiny(code, 4, 3),
     floating(x, 4, 3, 0x7f, 0x7f))
TYPE(f4_e2m1, uchar, nibble, from_tiny(code, 2, 1), floating(x, 2, 1, 7, 7))
TYPE(f4_e3m0, uchar, nibble, from_tiny(code, 3, 0), floating(x, 3, 0, 7, 7))
TYPE(f16, ushort, whole, from_f16_bits(code), floating(x, 5, 10, 0x7c00, 0x7e00))
TYPE(e8m0, uchar, whole, as_float(code << 23 | (code == 0 || code == 255) << 22), exponent_of(x))
INTEGER_TYPE(s32, int, whole, code, INT_MIN, INT_MAX)
INTEGER_TYPE(s8, char, whole, code, -128, 127)
INTEGER_TYPE(u8, uchar, whole, code, 0, 255)
INTEGER_TYPE(s4, uchar, nibble, (code ^ 8) - 8, -8, 7)
INTEGER_TYPE(u4, uchar, nibble, code, 0, 15)
typedef long s64;
