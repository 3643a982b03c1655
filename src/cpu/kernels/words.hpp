// The tile in narrow types. A word is the 32 bits of a `Real`, and holds two bf16 or four bytes
// that are neighbours along the depth. Sums of integers are s32, in the bits of a `Real` too.
#pragma once

#include <span>

#include "cpu/kernels/tile.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// Turns finished sums into results of any type, in one pass:
/// `out = clamp((sum * scale + bias + beta * out) * factor + shift, low, high)`.
struct Ending {
  /// For the block of a tile at `row` and `col`, whose `rows` of sums are whole vectors apart.
  using Kernel = void (*)(const Ending&, const Real* sums, Dim step, Dim row, Dim col, Dim rows,
                          Dim cols);

  Kernel kernel;
  /// Whether `beta` is 0, and s32 sums become bytes, or f32 sums become bf16 with no scales.
  bool is_usual;
  const Real *scales, *bias;  ///< by column, and readable for a vector past the last
  Real beta, factor, shift;
  Real low, high;  ///< within the range of an integer `out`
  void* out;       ///< at column 0
  Rows out_rows;   ///< in elements
  Dim ahead;       ///< from a result to one that is written some time later, and so is fetched
};

/// A's words and B's are multiplied element by element, and the products all added. Of a `Finish`
/// these tiles take only a `bias` by column, which is of the sums' type, and a `beta` of 0 or 1.
/// They have no `by_rows`.
struct WordTile : TileKernels {
  dnnl_cpu_isa_t needs;
  /// 2 if A's bytes are s16: the even ones of each word, and `a_plane` further on the odd ones.
  int planes;
};

/// Each is null if this instruction set has no such tile.
struct WordTiles {
  const WordTile* amx;    ///< the place for one; there is none
  const WordTile* pairs;  ///< bf16 times bf16; denormals count as zeros
  const WordTile* quads;  ///< u8 times s8
  /// u8 below 128 times s8, for a CPU without `quads`. It reads the panels that `split` reads.
  const WordTile* sevens;
  const WordTile* split;  ///< s16 times s8, which every CPU has
};

/// Makes words of `depth` rows of elements: word (k, j) of `to` takes column `j` of the rows from
/// `k * n` on, where `n` elements fill a word, and zeros for rows past the last.
using JoinKernel = void (*)(const void* tensor, Dim first, Dim row_stride, Dim depth, Grid<Real> to,
                            Dim cols);

/// Row `r` is `count` runs of `bytes`, which start `pitch` apart from `first + r * step` on.
struct Runs {
  const uint8_t* first;
  Dim step, pitch, count, bytes;
};

/// For two vectors of channels-last bf16 and each tap, adds to the `totals` at `tap.b` the products
/// of each pixel's gradient and the source at `tap.a` from it. Offsets count elements.
struct Correlation {
  struct Line {
    Dim pixels, source, gradient;
  };

  const uint16_t *source, *gradient;
  Dim source_step, gradient_step;
  std::span<const Line> lines;
  std::span<const TileTap> taps;
  Real* totals;
  Dim skipped;  ///< the first channels, whose totals are left alone
};

struct StripKernels;

struct WordKernels {
  const WordTiles& tiles;
  /// Null if there are none. `dots` asks for the instructions of `pairs` or of `quads`.
  const StripKernels* (*strips)(dnnl_data_type_t source, bool dots);

  /// `old` is what a sum reads the destination as, or undefined. Null if there is no such kernel.
  Ending::Kernel (*ending)(dnnl_data_type_t sums, dnnl_data_type_t out, dnnl_data_type_t old);

  /// From bf16 or bytes as they are, or from f32, which is rounded to `to`.
  JoinKernel (*join)(dnnl_data_type_t from, dnnl_data_type_t to);
  /// Copies `rows` of `bytes` to dense rows of whole words, whose spare bytes become zeros.
  void (*pad)(const uint8_t* from, Dim row_stride, Real* to, Dim rows, Dim bytes);
  /// The same for rows of runs. It reads and writes up to a cache line too far.
  void (*gather)(const Runs&, Real* to, Dim rows);
  /// As `pad`, for rows of `count` f32, which become bf16. One row may be rounded in place.
  void (*round)(const Real* from, Dim row_stride, Real* to, Dim rows, Dim count);
  /// Adds 128 to each s8, which makes it a u8. `to` may be `from`, here and below.
  void (*flip)(const Real* from, Real* to, Dim words);
  /// Widens bytes to the two planes of s16.
  void (*widen)(const Real* from, bool is_signed, Real* to, Dim plane, Dim words);
  bool (*has_8_bits)(const uint8_t* bytes, Dim count);
  /// `to += from * factor` in s32, for whole vectors.
  void (*add_multiple)(const Real* from, uint32_t factor, Real* to, Dim count);

  void (*correlate)(const Correlation&);
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
