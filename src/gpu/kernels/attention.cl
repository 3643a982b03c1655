// A work-group takes QUERIES queries through all the keys, KEYS at a time, with a running softmax,
// and writes WIDTH of their results. An item has ROWS adjoining queries, and every GROUP_X-th
// vector of their scores and of their results. Factors pass through local memory in CHUNKs.
#include "indexed.cl"

#define ROW (AXES - 2)
#define COLUMN (AXES - 1)
#define QUERIES (GROUP_Y * ROWS)
#define SPAN (GROUP_X * VECTOR)
#define PITCH(count) ((count) + VECTOR)
#define EACH(row, vector, count)              \
  UNROLL for (int row = 0; row < ROWS; ++row) \
    UNROLL for (int vector = 0; vector < (count) / SPAN; ++vector)
#define SHARED(i, count) \
  for (int i = get_local_id(1) * GROUP_X + get_local_id(0); i < (count); i += GROUP_X * GROUP_Y)

typedef JOIN(float, VECTOR) Vector;
typedef union {
  Vector whole;
  real lanes[VECTOR];
} Lanes;
#define VECTOR_ALIGNED __attribute__((aligned(sizeof(Vector))))

/// Element (i, j) of this group's matrix of a tensor, or 0 beyond `rows` or `columns`.
#define element(tensor, i, rows, j, columns)                                                  \
  ((i) < (rows) && (j) < (columns)                                                            \
       ? load(tensor, offset_of(at, a->tensor##_strides, ROW) +                               \
                          (i) * a->tensor##_strides[ROW] + (j) * a->tensor##_strides[COLUMN]) \
       : 0)

/// Adds a chunk of the product of `left`, whose rows are `pitch` apart, and `count` columns.
#define MULTIPLY(sums, left, pitch, right, count)                                              \
  for (int k = 0; k < CHUNK; ++k) {                                                            \
    const local Vector* across = (const local Vector*)(right + k * PITCH(count));              \
    EACH(r, v, count) sums[r][v] += (left)[(own + r) * (pitch) + k] * across[v * GROUP_X + x]; \
  }

/// Whether a key that no query sees would still have a weight.
INLINE bool fill_matters(real fill, const local real* peaks) {
  if (fill == -INFINITY) return false;
  bool is_dwarfed = true;
  for (int i = 0; i < QUERIES; ++i) is_dwarfed &= peaks[i] - fill > 104;
  return !is_dwarfed;
}

#if GROUP_X == 1 && defined(__x86_64__)
__attribute__((min_vector_width(8 * sizeof(Vector))))  // Else Clang halves AVX-512's vectors.
#endif
KERNEL(attention) {
  TAKE_ARGUMENTS;
  local real left[QUERIES * (CHUNK + 1)];
  local real right[CHUNK * PITCH(KEYS > WIDTH ? KEYS : WIDTH)] VECTOR_ALIGNED;
  local real weights[QUERIES * PITCH(KEYS)] VECTOR_ALIGNED;
  local real peaks[QUERIES];
  // The items of a row meet where the queries were staged.
  local real* const meeting = left;
  const int x = get_local_id(0), own = get_local_id(1) * ROWS;
  Index at[AXES];
  unravel(get_group_id(0), a->grid, AXES, at);
  const Index first_query = at[ROW] * QUERIES, first_column = at[COLUMN] * WIDTH;

#ifdef diagonal_type
  const Index diagonal = clamp((Index)a->diagonal[0], -a->queries, a->keys);
#else
  const Index diagonal = CAUSAL ? 0 : a->keys;
#endif
#ifdef fill_type
  const real fill = load(fill, 0);
#else
  const real fill = -INFINITY;
#endif

  Vector results[ROWS][WIDTH / SPAN];
  real peak[ROWS], sum[ROWS];
  EACH(r, v, WIDTH) results[r][v] = 0;
  UNROLL for (int r = 0; r < ROWS; ++r) peak[r] = -INFINITY, sum[r] = 0;
  SHARED(i, QUERIES) peaks[i] = -INFINITY;
  barrier(CLK_LOCAL_MEM_FENCE);

  for (Index first_key = 0; first_key < a->keys && (first_key < first_query + QUERIES + diagonal ||
                                                    fill_matters(fill, peaks));
       first_key += KEYS) {
    Vector scores[ROWS][KEYS / SPAN];
    EACH(r, v, KEYS) scores[r][v] = 0;
    for (Index depth = 0; depth < a->depth; depth += CHUNK) {
      SHARED(i, QUERIES * CHUNK) {
        const int row = i / CHUNK, k = i % CHUNK;
        left[row * (CHUNK + 1) + k] =
            element(query, first_query + row, a->queries, depth + k, a->depth);
      }
      SHARED(i, CHUNK * KEYS) {
        const int k = KEYS_ADJOIN ? i / KEYS : i % CHUNK, j = KEYS_ADJOIN ? i % KEYS : i / CHUNK;
        right[k * PITCH(KEYS) + j] = element(key, depth + k, a->depth, first_key + j, a->keys);
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      MULTIPLY(scores, left, CHUNK + 1, right, KEYS);
      barrier(CLK_LOCAL_MEM_FENCE);
    }

    // The steps are compiled once, so the scores pass through memory.
    local Vector* const line = (local Vector*)(weights + own * PITCH(KEYS)) + x;
    EACH(r, v, KEYS) line[r * PITCH(KEYS) / VECTOR + v * GROUP_X] = scores[r][v] * a->scale;
    _Pragma("nounroll") for (int row = own; row < own + ROWS; ++row) {
      real largest = -INFINITY;
      at[ROW] = min(first_query + row, a->queries - 1);
      for (int i = 0; i < KEYS / GROUP_X; ++i) {
        const int j = i / VECTOR * SPAN + x * VECTOR + i % VECTOR;
        local real* const score = weights + row * PITCH(KEYS) + j;
        at[COLUMN] = first_key + j;
        *score = at[COLUMN] >= a->keys           ? -INFINITY
                 : at[COLUMN] > at[ROW] + diagonal ? fill
                                                   : stepped(a, *score, at);
        largest = fmax(largest, *score);
      }
      meeting[row * (CHUNK + 1) + x] = largest;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    // A NaN is lost to the peak, and spoils the sum instead.
    real shrinkage[ROWS];
    UNROLL for (int r = 0; r < ROWS; ++r) {
      const real before = peak[r];
      for (int i = 0; i < GROUP_X; ++i)
        peak[r] = fmax(peak[r], meeting[(own + r) * (CHUNK + 1) + i]);
      if (x == 0) peaks[own + r] = peak[r];
      const real center = peak[r] == -INFINITY ? 0 : peak[r];
      shrinkage[r] = exp(before - center);
      Lanes added = {0};
      UNROLL for (int v = 0; v < KEYS / SPAN; ++v) {
        local Vector* const some = line + r * PITCH(KEYS) / VECTOR + v * GROUP_X;
        added.whole += *some = exp(*some - center);
      }
      UNROLL for (int i = 1; i < VECTOR; ++i) added.lanes[0] += added.lanes[i];
      sum[r] = sum[r] * shrinkage[r] + added.lanes[0];
    }

    Vector mixed[ROWS][WIDTH / SPAN];
    EACH(r, v, WIDTH) mixed[r][v] = 0;
    for (int key = 0; key < KEYS; key += CHUNK) {
      SHARED(i, CHUNK * WIDTH) {
        const int k = i / WIDTH, j = i % WIDTH;
        right[k * PITCH(WIDTH) + j] =
            element(value, first_key + key + k, a->keys, first_column + j, a->width);
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      MULTIPLY(mixed, weights + key, PITCH(KEYS), right, WIDTH);
      barrier(CLK_LOCAL_MEM_FENCE);
    }
    EACH(r, v, WIDTH) results[r][v] = results[r][v] * shrinkage[r] + mixed[r][v];
  }

  UNROLL for (int r = 0; r < ROWS; ++r) meeting[(own + r) * (CHUNK + 1) + x] = sum[r];
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL for (int r = 0; r < ROWS; ++r) {
    real total = 0;
    for (int i = 0; i < GROUP_X; ++i) total += meeting[(own + r) * (CHUNK + 1) + i];
    if (INF_AS_ZERO && total == 0) total = 1;
    at[ROW] = first_query + own + r;
#ifdef log_sums_type
    if (at[ROW] < a->queries && first_column == 0 && x == 0)
      store_at(log_sums, at, total == 0 ? NAN : (peak[r] == -INFINITY ? 0 : peak[r]) + log(total));
#endif
    UNROLL for (int v = 0; v < WIDTH / SPAN; ++v) {
      const Lanes some = {results[r][v] / total};
      for (int i = 0; i < VECTOR; ++i) {
        at[COLUMN] = first_column + v * SPAN + x * VECTOR + i;
        if (at[ROW] < a->queries && at[COLUMN] < a->width) store_at(dst, at, some.lanes[i]);
      }
    }
  }
}
