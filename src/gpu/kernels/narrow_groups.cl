// Convolution or deconvolution, an output channel at a time.
#include "gather.cl"

typedef real Element;
INLINE Element fetch(const Arguments* a, const Index* at) { return load_at(src, at); }

#if INTEGERS
typedef uint Total;  // It wraps, as a tile's sum does; an int would overflow.
INLINE Total nothing(void) { return 0; }
INLINE Total add(const Arguments* a, Total sum, Element x, Tap tap) {
  return sum + (uint)(int)x * (uint)(int)tap.weight;
}
INLINE void record(const Arguments* a, Total sum, const Index* at) { finish(a, (int)sum, at); }
#else
typedef Sum Total;
INLINE Total nothing(void) { return (Sum){0}; }
INLINE Total add(const Arguments* a, Total sum, Element x, Tap tap) {
  return plus(sum, x, tap.weight);
}
INLINE void record(const Arguments* a, Total sum, const Index* at) { finish(a, sum.value, at); }
#endif

#define NAME narrow_groups
#include "slide.cl"
