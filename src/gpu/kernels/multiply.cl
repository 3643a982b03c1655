// The tile's inner product, by fused multiply-adds. It alone knows which item holds which sum.
//
// An item has ITEM_ROWS adjoining rows, and every ITEMS_X-th vector of columns. So neighbours read
// the same rows and adjoining vectors, and never meet in a bank of local memory.
#include "panels.cl"

#define ITEM_ROWS (TILE_ROWS / ITEMS_Y)
#define ITEM_VECTORS (TILE_COLUMNS / ITEMS_X / VECTOR)

typedef struct {
  Vector at[ITEM_ROWS][ITEM_VECTORS];
} Sums;

/// The part of a tile that lies inside the product.
typedef struct {
  int rows, columns;
} Edges;

#define EACH_SUM(edges, row, vector, rows_step, vectors_step)                               \
  EACH for (int row = 0; row < UP_TO(edges.rows, ITEM_ROWS); row += rows_step)              \
    EACH for (int vector = 0; vector < UP_TO(CEIL_DIV(edges.columns, VECTOR), ITEM_VECTORS); \
              vector += vectors_step)

INLINE void clear(Sums* sums, Edges edges) {
  EACH_SUM(edges, row, vector, 1, 1) sums->at[row][vector] = 0;
}

/// Adds the products of `depth` terms, or of a whole step if the rest of the panels is zero.
INLINE void multiply(Sums* sums, Edges edges, const local Term* rows, const local Term* columns,
                     int depth) {
  rows += item() / ITEMS_X * ITEM_ROWS;
  columns += item() % ITEMS_X * VECTOR;
  EACH_SUM(edges, row, vector, BLOCK_ROWS, BLOCK_VECTORS) {
    Vector block[BLOCK_ROWS][BLOCK_VECTORS];
    UNROLL for (int r = 0; r < BLOCK_ROWS; ++r)
      UNROLL for (int v = 0; v < BLOCK_VECTORS; ++v) block[r][v] = sums->at[row + r][vector + v];
    EACH for (int k = 0; k < UP_TO(depth, TILE_DEPTH); ++k) {
      const local Vector* across = (const local Vector*)(columns + k * PITCH(COLUMNS));
      UNROLL for (int r = 0; r < BLOCK_ROWS; ++r) {
        const Vector factor = rows[k * PITCH(ROWS) + row + r];
        UNROLL for (int v = 0; v < BLOCK_VECTORS; ++v)
          block[r][v] += factor * across[(vector + v) * ITEMS_X];
      }
    }
    UNROLL for (int r = 0; r < BLOCK_ROWS; ++r)
      UNROLL for (int v = 0; v < BLOCK_VECTORS; ++v) sums->at[row + r][vector + v] = block[r][v];
  }
}

/// Rare, so `to` is volatile: it stays in memory, and leaves the registers to `from`.
INLINE void add_to(volatile Sums* to, const Sums* from, Edges edges, bool is_first) {
  EACH_SUM(edges, row, vector, 1, 1)
    to->at[row][vector] = from->at[row][vector] + (is_first ? 0 : to->at[row][vector]);
}

INLINE void add_from(Sums* to, const volatile Sums* from, Edges edges) {
  EACH_SUM(edges, row, vector, 1, 1) to->at[row][vector] += from->at[row][vector];
}

/// The sums leave in ITEM_ROWS rounds, through a stage of ITEMS_Y x TILE_COLUMNS.
#define STAGE (ITEMS_Y * TILE_COLUMNS)
INLINE int staged_row(int round, int stage_row) { return stage_row * ITEM_ROWS + round; }

INLINE void stage(const Sums* sums, Edges edges, int round, local Term* to) {
  local Vector* own = (local Vector*)(to + item() / ITEMS_X * TILE_COLUMNS) + item() % ITEMS_X;
  EACH for (int v = 0; v < UP_TO(CEIL_DIV(edges.columns, VECTOR), ITEM_VECTORS); ++v) {
    // Registers cannot be indexed, so a group picks the row from them all.
    Vector picked = sums->at[ALONE ? round : 0][v];
    UNROLL for (int row = 1; row < (ALONE ? 0 : ITEM_ROWS); ++row) {
      const Vector sum = sums->at[row][v];
      picked = row == round ? sum : picked;
    }
    own[v * ITEMS_X] = picked;
  }
}
