// Squares: tiles that share their loads along both the height and the width, for small depthwise
// kernels. So few loads are left that a square can take all its channels in the order of memory.
#include <bit>

#include "cpu/kernels/window_loops.hpp"

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `index`
#define TILEDNN_FOR(index, count) TILEDNN_UNROLL for (int index = 0; (index) < (count); ++(index))
#define TILEDNN_FOR_SQUARE TILEDNN_FOR(row, kRows) TILEDNN_FOR(col, kCols)
#define TILEDNN_FOR_TAPS TILEDNN_FOR(y, kTaps) TILEDNN_FOR(x, kTaps)

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {
namespace {

constexpr int kCols = kRegisters / 8;
using Scales = Real[SweepKernels::kSquareRows][kCols];

/// How outputs and sources meet along either axis, from an output that is a multiple of a stride.
struct Shape {
  int kernel, stride;
  bool transposed = false;

  /// Memory keeps up with only so many rows at once.
  constexpr int rows() const { return SweepKernels::kSquareRows / (transposed ? 1 : stride); }
  /// How far the first source lags behind that output.
  constexpr int lag() const { return transposed ? (kernel - 1) / stride : 0; }
  constexpr Dim source_of(Dim output) const {
    return transposed ? output / stride : output * stride;
  }
  constexpr Dim sources(Dim outputs) const {
    return source_of(outputs - 1) + (transposed ? lag() + 1 : kernel);
  }
  constexpr int tap(int output, int source) const {
    return transposed ? output - (source - lag()) * stride : source - output * stride;
  }
  constexpr bool meet(int output, int source) const {
    return tap(output, source) >= 0 && tap(output, source) < kernel;
  }
};

/// A square along one axis: a bit for each output that it has, and each source that is not padding.
struct Side {
  uint32_t outputs, sources;
  Offsets step;
};

HWY_INLINE uint32_t bits(Range range) {
  return range.empty() ? 0 : (1u << range.end) - (1u << range.begin);
}

HWY_INLINE void add_to(Real* total, Vector sum) { hn::StoreU(hn::LoadU(d, total) + sum, d, total); }

/// Calls `visit(pointer, row, col)` where both have their bit.
template <int kHeight, int kWidth>
HWY_INLINE void for_each_present(auto* first, uint32_t rows, uint32_t cols, Dim row_step,
                                 Dim col_step, const auto& visit) {
  TILEDNN_FOR(row, kHeight) {
    asm("" : "+r"(first), "+r"(cols));  // Or GCC makes a copy of the code for each pattern.
    if (rows >> row & 1) [[likely]] {
      TILEDNN_FOR(col, kWidth)
      if (cols >> col & 1) [[likely]]
        visit(first + col * col_step, row, col);
    }
    first += row_step;
  }
}

/// One vector of channels.
template <Shape kShape, bool kWhole>
struct Square {
  static constexpr int kTaps = kShape.kernel, kRows = kShape.rows();
  using Outputs = Vector[kRows][kCols];
  using Taps = Vector[kTaps][kTaps];

  const Sweep& sweep;
  Side down, along;
  Offsets at;
  int lanes;

  HWY_INLINE Vector read(const Real* from) const {
    return kWhole ? in_register(hn::LoadU(d, from)) : load_where(hn::FirstN(d, lanes), from, 0);
  }

  HWY_INLINE void for_each_output(const auto& visit) const {
    for_each_present<kRows, kCols>(sweep.out + at.out, down.outputs, along.outputs, down.step.out,
                                   along.step.out, visit);
  }

  /// Calls `visit(source, output, y, x)` for each product in one plane, whose tap is (y, x).
  HWY_INLINE void for_each_product(const Tap& plane, Outputs& outputs, const auto& visit) const {
    for_each_present<kShape.sources(kRows), kShape.sources(kCols)>(
        sweep.source + (at.source + plane.source), down.sources, along.sources, down.step.source,
        along.step.source, [&](const Real* from, int y, int x) HWY_ATTR {
          const Vector source = read(from);
          TILEDNN_FOR_SQUARE {
            if (kShape.meet(row, y) && kShape.meet(col, x))
              visit(source, outputs[row][col], kShape.tap(row, y), kShape.tap(col, x));
          }
        });
  }

  HWY_INLINE void write(const Outputs& values) const {
    for_each_output([&](Real* to, int row, int col)
                        HWY_ATTR { store(values[row][col], to, kWhole ? kLanes : lanes); });
  }

  HWY_INLINE Dim weight_of(const Tap& plane, int y, int x) const {
    return at.weight + plane.weight + y * down.step.weight + x * along.step.weight;
  }

  HWY_INLINE void average(const Scales& scales) const {
    Outputs sums;
    clear(sums);
    // The units that multiply take their share of the additions.
    const Vector one = in_register(hn::Set(d, 1));
    for (const Tap& plane : sweep.taps)
      for_each_product(plane, sums, [&](Vector source, Vector& sum, int y, int x) HWY_ATTR {
        sum = (y + x) % 2 ? hn::MulAdd(source, one, sum) : sum + source;
      });
    TILEDNN_FOR_SQUARE sums[row][col] *= hn::Set(d, scales[row][col]);
    write(sums);
  }

  HWY_INLINE void convolve() const {
    const Finish& finish = sweep.finish;
    Outputs sums;
    const Vector bias = finish.bias ? read(finish.bias + at.bias) : hn::Zero(d);
    TILEDNN_FOR_SQUARE sums[row][col] = bias;
    for (const Tap& plane : sweep.taps) {
      const auto weight = [&](int y, int x) HWY_ATTR {
        return hn::LoadU(d, sweep.weights + weight_of(plane, y, x));
      };
      constexpr bool kHolds = kTaps * kTaps < kRegisters;
      Taps weights;
      TILEDNN_FOR_TAPS weights[y][x] = kHolds ? weight(y, x) : hn::Zero(d);
      for_each_product(plane, sums, [&](Vector source, Vector& sum, int y, int x) HWY_ATTR {
        sum = hn::MulAdd(source, kHolds ? weights[y][x] : weight(y, x), sum);
      });
    }
    if (finish.beta != 0) {
      for_each_output([&](const Real* from, int row, int col) HWY_ATTR {
        sums[row][col] = hn::MulAdd(read(from), hn::Set(d, finish.beta), sums[row][col]);
      });
    }
    if (finish.clamps()) {
      const Vector low = hn::Set(d, finish.low), high = hn::Set(d, finish.high);
      TILEDNN_FOR_SQUARE sums[row][col] = clamp(sums[row][col], low, high);
    }
    write(sums);
  }

  HWY_INLINE void add_gradients() const {
    Outputs gradients;
    clear(gradients);
    for_each_output([&](const Real* from, int row, int col)
                        HWY_ATTR { gradients[row][col] = read(from); });
    if (sweep.bias_totals) {
      Vector sum = hn::Zero(d);
      TILEDNN_FOR_SQUARE sum += gradients[row][col];
      add_to(sweep.bias_totals + at.bias, sum);
    }
    const bool is_short = down.outputs != bits({0, kRows}) || along.outputs != bits({0, kCols});
    for (const Tap& plane : sweep.taps) {
      Taps sums;
      clear(sums);
      for_each_product(plane, gradients,
                       [&](Vector source, Vector gradient, int y, int x)
                           HWY_ATTR { sums[y][x] = hn::MulAdd(source, gradient, sums[y][x]); });
      if (is_short && has_nan(sums)) [[unlikely]] {
        add_one_by_one(*this, plane);
        continue;
      }
      TILEDNN_FOR_TAPS add_to(sweep.totals + weight_of(plane, y, x), sums[y][x]);
    }
  }

  static HWY_INLINE bool has_nan(const Taps& sums) {
    Vector all = hn::Zero(d);
    TILEDNN_FOR_TAPS all += sums[y][x];
    return !hn::AllFalse(d, hn::IsNaN(all));
  }

  /// An output that a square lacks has a gradient of 0, which makes a NaN of an infinite source.
  static HWY_NOINLINE void add_one_by_one(const Square square, const Tap& plane) {
    const auto& [sweep, down, along, at, lanes] = square;
    for (int i = 0; i < kRows * kCols * kTaps * kTaps; ++i) {
      const int tap = i % (kTaps * kTaps), row = i / (kTaps * kTaps) / kCols;
      const int col = i / (kTaps * kTaps) % kCols;
      const int y = row * kShape.stride + tap / kTaps, x = col * kShape.stride + tap % kTaps;
      if (!(down.outputs >> row & along.outputs >> col & down.sources >> y & along.sources >> x &
            1))
        continue;
      const Dim source = at.source + plane.source + y * down.step.source + x * along.step.source;
      const Dim out = at.out + row * down.step.out + col * along.step.out;
      add_to(sweep.totals + square.weight_of(plane, tap / kTaps, tap % kTaps),
             square.read(sweep.source + source) * square.read(sweep.out + out));
    }
  }
};

/// Calls `visit(side, offsets)` for each square along an axis.
template <Shape kShape, int kSize>
HWY_INLINE void for_each_side(const Loop& loop, Range inside, Offsets origin, const auto& visit) {
  const Dim begin = loop.range.begin - (kShape.transposed ? loop.range.begin % kShape.stride : 0);
  for (Dim first = begin; first < loop.range.end; first += kSize) {
    const Range outputs = (loop.range - first) & Range{0, kSize};
    const Dim source = kShape.source_of(first);
    visit(Side{bits(outputs), bits((inside - source) & Range{0, kShape.sources(outputs.end)}),
               loop.step},
          origin + Offsets{source * loop.step.source, first * loop.step.out});
  }
}

/// One over the number of each output's taps that are not padding.
template <Shape kShape>
HWY_NOINLINE void count_taps(uint32_t rows, uint32_t cols, Dim planes, Scales& scales) {
  const auto count = [](uint32_t sources, int output) {
    return std::popcount(sources >> output * kShape.stride & bits({0, kShape.kernel}));
  };
  for (int row = 0; row < kShape.rows(); ++row)
    for (int col = 0; col < kCols; ++col)
      scales[row][col] = Real{1} / std::max<Dim>(planes * count(rows, row) * count(cols, col), 1);
}

/// A vector's share of a later square's new pixels, in the order of memory. Moves `next` past it.
template <Shape kShape>
HWY_INLINE void prefetch(const Sweep& sweep, Offsets& next) {
  constexpr int kOutputs = kCols * kLanes, kSources = kShape.source_of(kOutputs);
  const auto fetch = [](const Real* first, Dim step, int rows, int values) {
    TILEDNN_FOR(row, rows)
    TILEDNN_FOR(line, (values + kLineValues - 1) / kLineValues)
    __builtin_prefetch(first + row * step + line * kLineValues, 0, 2);
  };
  fetch(sweep.source + next.source, sweep.rows.step.source, kShape.source_of(kShape.rows()),
        kSources);
  fetch(sweep.out + next.out, sweep.rows.step.out, kShape.rows(), kOutputs);
  next = next + Offsets{kSources, kOutputs};
}

template <Reduction kReduction, Shape kShape>
HWY_FLATTEN void sweep_squares(const Sweep& given) {
  constexpr int kRows = kShape.rows();
  const Sweep sweep = given;
  const Loop& vectors = sweep.vectors;
  const Dim whole = std::min(vectors.range.end, sweep.line.outputs / kLanes);
  constexpr bool kAverages = kReduction == Reduction::kAverage;
  const bool counts = kAverages && sweep.divisor == 0;
  Scales scales;
  if (kAverages && !counts) std::fill_n(&scales[0][0], kRows * kCols, 1 / sweep.divisor);
  std::pair<uint32_t, uint32_t> counted{~0u, ~0u};
  const Offsets ahead = sweep.ahead.empty() ? Offsets{} : Offsets{sweep.ahead[0], sweep.out_ahead};

  const auto run = [&](const auto& square) HWY_ATTR {
    if constexpr (kReduction == Reduction::kWeightsGradient)
      square.add_gradients();
    else if constexpr (kAverages)
      square.average(scales);
    else
      square.convolve();
  };
  const auto take_channels = [&](Side down, Side along, Offsets at) HWY_ATTR {
    if (counts && counted != std::pair{down.sources, along.sources}) {
      counted = {down.sources, along.sources};
      count_taps<kShape>(down.sources, along.sources, std::ssize(sweep.taps), scales);
    }
    Offsets next = at + ahead;
    for (Dim v = vectors.range.begin; v < whole; ++v, at = at + vectors.step) {
      if (ahead.out != 0) prefetch<kShape>(sweep, next);
      run(Square<kShape, true>{sweep, down, along, at, kLanes});
    }
    if (whole < vectors.range.end)
      run(Square<kShape, false>{sweep, down, along, at, lanes_of(sweep, whole)});
  };
  for (Dim image = sweep.groups.range.begin; image < sweep.groups.range.end; ++image) {
    for (Dim plane = sweep.planes.range.begin; plane < sweep.planes.range.end; ++plane) {
      const Offsets origin =
          sweep.origin + sweep.groups.step * image + sweep.planes.step * plane + vectors.start();
      for_each_side<kShape, kRows>(
          sweep.rows, sweep.segments[0].inside, origin, [&](Side down, Offsets row) HWY_ATTR {
            for_each_side<kShape, kCols>(sweep.slide, sweep.segments[1].inside, row,
                                         [&](Side along, Offsets at)
                                             HWY_ATTR { take_channels(down, along, at); });
          });
    }
  }
}

struct Entry {
  Reduction reduction;
  Shape shape;
  SweepKernel kernel;
};

template <Reduction kReduction, Shape kShape>
constexpr Entry kEntry{
    kReduction, kShape, {sweep_squares<kReduction, kShape>, kCols, 1, kShape.kernel}};

/// Where outputs share fewer sources than in these, other kernels are as fast.
template <bool kIsBuilt>
std::span<const Entry> entries() {
  if constexpr (!kIsBuilt) {
    return {};
  } else {
    static constexpr std::array kEntries{kEntry<Reduction::kWeightedSum, Shape{3, 1}>,
                                         kEntry<Reduction::kWeightedSum, Shape{3, 2}>,
                                         kEntry<Reduction::kWeightedSum, Shape{4, 2, true}>,
                                         kEntry<Reduction::kWeightsGradient, Shape{3, 1}>,
                                         kEntry<Reduction::kWeightsGradient, Shape{3, 2}>,
                                         kEntry<Reduction::kAverage, Shape{3, 1}>};
    return kEntries;
  }
}

}  // namespace

const SweepKernel* find_squares(Reduction reduction, Dim kernel, Dim stride, bool transposed) {
  for (const Entry& entry : entries<kHasLargeTiles<false>>())
    if (entry.reduction == reduction && entry.shape.kernel == kernel &&
        entry.shape.stride == stride && entry.shape.transposed == (transposed && stride > 1))
      return &entry.kernel;
  return nullptr;
}

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
