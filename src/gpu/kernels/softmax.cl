// Softmax, or its `LOGARITHM`. One pass finds both a row's maximum and its sum.
#include "indexed.cl"

typedef real Element;
/// `sum` is of exp(x - peak).
typedef struct {
  real peak, sum;
} Total;

INLINE Element fetch(const Arguments* a, const Index* at) { return load_at(src, at); }
INLINE Total nothing(void) { return (Total){-INFINITY, 0}; }
INLINE Total term(const Arguments* a, Element x, const Index* at) { return (Total){x, 1}; }

/// A NaN spoils the sum, and so its whole row.
INLINE Total merge(Total x, Total y) {
  const real ratio = exp(x.peak == y.peak ? 0 : -fabs(x.peak - y.peak));
  if (x.peak < y.peak) return (Total){y.peak, y.sum + x.sum * ratio};
  return (Total){x.peak, x.sum + y.sum * ratio};
}

INLINE void record(const Arguments* a, Total row, const Index* at) {}

INLINE Total settle(const Arguments* a, Total row) {
  if (INF_AS_ZERO && row.peak == -INFINITY && !isnan(row.sum)) return (Total){0, 0};
  const real sum = isinf(row.peak) ? NAN : row.sum;
  return (Total){row.peak, LOGARITHM ? log(sum) : 1 / sum};
}

INLINE void apply(const Arguments* a, Total row, Element x, const Index* at) {
  finish(a, LOGARITHM ? x - row.peak - row.sum : exp(x - row.peak) * row.sum, at);
}

#define NAME softmax
#include "fold.cl"
