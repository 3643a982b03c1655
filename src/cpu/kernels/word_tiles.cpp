// The tile's arithmetics on words.
#include "cpu/kernels/words.hpp"

#include "cpu/kernels/dots.hpp"
#include "cpu/kernels/outer.hpp"
#include "cpu/kernels/paired.hpp"
#include "cpu/kernels/word_results.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {
namespace {

/// What all share: how sums of type `Sum` start and finish. The fastest may end their largest
/// blocks in registers.
template <class Sum, bool kIsFastest = false>
struct OnWords {
  static constexpr int kPlanes = 1, kTemporaries = 1;

  static HWY_INLINE Vector part(Vector b, int) { return b; }

  template <class V>
  static HWY_INLINE V add(V x, V y) {
    const hn::Rebind<Sum, hn::DFromV<V>> sums;
    return hn::BitCast(hn::DFromV<V>(), hn::BitCast(sums, x) + hn::BitCast(sums, y));
  }

  template <int kRows, int kVectors>
  static HWY_INLINE void compute_block(const Tile& tile, Dim row, Dim, Dim cols,
                                       const auto& multiply) {
    Vector sums[kRows][kVectors];
    if (const Real* bias = tile.finish.bias) {
      const auto count = [cols](int v) { return v == kVectors - 1 ? cols - v * kLanes : kLanes; };
      FOR_EACH_SUM sums[r][v] = r ? sums[0][v] : load(bias + v * kLanes, count(v));
    } else {
      FOR_EACH_SUM sums[r][v] = hn::Zero(d);
    }
    multiply(sums);
    if constexpr (kIsFastest && kVectors % 2 == 0 && kRows == (kVectors == 2 ? 8 : 6)) {
      if (tile.ending && tile.ending->is_usual && tile.finish.beta == 0 &&
          cols == kVectors * kLanes)
        return end(*tile.ending, sums, row, tile.first_col);
    }
    if constexpr (std::is_same_v<Sum, Real>) {
      if (!tile.ending && cols == kVectors * kLanes) {
        Real* c[kRows];
        TILEDNN_UNROLL for (int r = 0; r < kRows; ++r) c[r] = tile.c + tile.c_rows[row + r];
        if (tile.finish.beta != 0) FOR_EACH_SUM sums[r][v] += hn::LoadU(d, c[r] + v * kLanes);
        FOR_EACH_SUM hn::StoreU(sums[r][v], d, c[r] + v * kLanes);
        return;
      }
    }
    HWY_ALIGN Real block[kRows * kVectors * kLanes];
    FOR_EACH_SUM hn::Store(sums[r][v], d, block + (r * kVectors + v) * kLanes);
    finish(tile, block, row, 0, kRows, cols);
  }

  template <int kRows>
  static HWY_INLINE void finish_dots(const Tile& tile, Dim row, Dim col, int cols,
                                     const hn::Vec<Quad> (&sums)[kRows]) {
    const Quad quad;
    const Real* bias = tile.finish.bias;
    const auto start = bias ? hn::LoadN(quad, bias + col, cols) : hn::Zero(quad);
    HWY_ALIGN Real block[kRows * kLanes];
    TILEDNN_UNROLL for (int r = 0; r < kRows; ++r) {
      hn::Store(hn::ZeroExtendResizeBitCast(d, quad, add(sums[r], start)), d, block + r * kLanes);
    }
    finish(tile, block, row, col, kRows, cols);
  }

 private:
  template <int kRows, int kVectors>
  static HWY_INLINE void end(const Ending& ending, const Vector (&sums)[kRows][kVectors], Dim row,
                             Dim col) {
    const UsualEnding<Sum> usual(ending, col);
    auto* const first = static_cast<typename UsualEnding<Sum>::Code*>(ending.out) + col;
    const Rows rows = ending.out_rows;
    const Dim ahead = ending.ahead;
    TILEDNN_UNROLL for (int r = 0; r < kRows; ++r) {
      auto* const out = first + rows[row + r];
      TILEDNN_UNROLL for (int v = 0; v < kVectors; v += 2) {
        if (v * kLanes * sizeof(*out) % 64 == 0) __builtin_prefetch(out + v * kLanes + ahead, 1, 2);
        usual.store(sums[r], v, out);
      }
    }
  }

  /// For a block in rows of whole vectors. Every shape of tile shares this code.
  static HWY_INLINE void finish(const Tile& tile, Real* block, Dim row, Dim col, Dim rows,
                                Dim cols) {
    if (tile.finish.beta != 0 || !tile.ending) exchange(tile, block, row, col, rows, cols);
    if (const Ending* ending = tile.ending)
      ending->kernel(*ending, block, (cols + kLanes - 1) & -kLanes, row, tile.first_col + col, rows,
                     cols);
  }

  /// Adds the sums of earlier chunks, and stores the totals unless an ending takes them.
  static HWY_NOINLINE void exchange(const Tile& tile, Real* block, Dim row, Dim col, Dim rows,
                                    Dim cols) {
    const bool adds = tile.finish.beta != 0, stores = !tile.ending;
    for (Dim r = row; r < row + rows; ++r) {
      Real* c = tile.c + tile.c_rows[r] + col;
      for (Dim j = 0; j < cols; j += kLanes, block += kLanes) {
        Vector x = hn::Load(d, block);
        if (adds) x = add(load(c + j, cols - j), x);
        stores ? store(x, c + j, cols - j) : hn::Store(x, d, block);
      }
    }
  }
};

/// Exact, where the instruction that multiplies bytes in pairs would saturate.
struct Split : OnWords<int32_t> {
  static constexpr int kPlanes = 2, kTemporaries = 2;
  static constexpr hn::Repartition<int16_t, Floats> kShorts{};

  static HWY_INLINE Vector part(Vector b, int plane) {
    const auto bytes = hn::BitCast(kShorts, b);
    return hn::BitCast(d, hn::ShiftRight<8>(plane ? bytes : hn::ShiftLeft<8>(bytes)));
  }
  static HWY_INLINE Vector add_product(Vector a, Vector b, Vector sum) {
    return add_shorts(a, b, sum);
  }
};

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
struct Sevens : OnWords<int32_t> {
  static constexpr int kTemporaries = 2;

  static HWY_INLINE Vector add_product(Vector a, Vector b, Vector sum) {
    HWY_ALIGN static constexpr auto kOnes = [] {
      std::array<int16_t, 2 * kLanes> ones;
      ones.fill(1);
      return ones;
    }();
    Vector products;
    asm("vpmaddubsw %2, %3, %1; vpmaddwd %4, %1, %1; vpaddd %1, %0, %0"
        : "+v"(sum.raw), "=&v"(products.raw)
        : "v"(b.raw), "v"(a.raw), "m"(kOnes));
    return sum;
  }
};
#endif

template <class Arithmetic, dnnl_cpu_isa_t kNeeds, void (*kPaired)(const Tile&) = nullptr>
constexpr WordTile kTile{{Outer<Arithmetic>::template run<>, nullptr, Dots<Arithmetic>::run,
                          Outer<Arithmetic>::kMaxCols, !kHasCheapMasks, kPaired},
                         kNeeds,
                         Arithmetic::kPlanes};

template <class Sum, auto kAdd>
struct ByInstruction : OnWords<Sum, HWY_TARGET == HWY_AVX3> {
  static HWY_INLINE Vector add_product(Vector a, Vector b, Vector sum) { return kAdd(a, b, sum); }
};

#if HWY_TARGET == HWY_AVX3
using Pairs = ByInstruction<float, add_pairs>;
using Quads = ByInstruction<int32_t, add_quads>;
constexpr const WordTile* kPairs =
    &kTile<Pairs, dnnl_cpu_isa_avx512_core_bf16, Paired<Pairs>::kernel()>;
constexpr const WordTile* kQuads = &kTile<Quads, dnnl_cpu_isa_avx512_core_vnni>;
constexpr const WordTile* kSevens = &kTile<Sevens, dnnl_cpu_isa_default>;
#elif HWY_TARGET == HWY_AVX2
using Quads = ByInstruction<int32_t, add_quads>;
constexpr const WordTile *kPairs = nullptr, *kQuads = &kTile<Quads, dnnl_cpu_isa_avx2_vnni>;
constexpr const WordTile* kSevens = &kTile<Sevens, dnnl_cpu_isa_default>;
#else
constexpr const WordTile *kPairs = nullptr, *kQuads = nullptr, *kSevens = nullptr;
#endif

}  // namespace

extern const WordTiles word_tiles{.pairs = kPairs,
                                  .quads = kQuads,
                                  .sevens = kSevens,
                                  .split = &kTile<Split, dnnl_cpu_isa_default>};

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
