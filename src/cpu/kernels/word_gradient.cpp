// The gradient of depthwise weights. A word holds two channels, which a shift and a mask widen.
#include <array>
#include <utility>

#include "cpu/kernels/elements.hpp"
#include "cpu/kernels/words.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {
namespace {

constexpr int kMostTaps = kRegisters == 32 ? 9 : 5;

struct Channels {
  Vector even, odd;
};

HWY_INLINE Channels load_channels(const uint16_t* from) {
  const auto words =
      hn::BitCast(Lanes<uint32_t>(), hn::LoadU(hn::Repartition<uint16_t, Floats>(), from));
  return {hn::BitCast(d, hn::ShiftLeft<16>(words)),
          hn::BitCast(d, words & all<uint32_t>(0xffff0000))};
}

template <int kTaps>
void sum_taps(const Correlation& job, const TileTap* taps, Channels* results) {
  Channels sums[kTaps];
  Dim offsets[kTaps];
  TILEDNN_UNROLL for (int k = 0; k < kTaps; ++k) {
    sums[k] = {hn::Zero(d), hn::Zero(d)};
    offsets[k] = taps[k].a - taps[0].a;
  }
  const Dim source_step = job.source_step, gradient_step = job.gradient_step;
  for (const Correlation::Line& line : job.lines) {
    const uint16_t* source = job.source + (line.source + taps[0].a);
    const uint16_t* gradient = job.gradient + line.gradient;
    for (Dim left = line.pixels; left > 0;
         --left, source += source_step, gradient += gradient_step) {
      asm("" : "+r"(source));  // or each tap gets a pointer of its own
      const Channels g = load_channels(gradient);
      TILEDNN_UNROLL for (int k = 0; k < kTaps; ++k) {
        const Channels x = load_channels(source + offsets[k]);
        sums[k] = {hn::MulAdd(x.even, g.even, sums[k].even), hn::MulAdd(x.odd, g.odd, sums[k].odd)};
      }
    }
  }
  TILEDNN_UNROLL for (int k = 0; k < kTaps; ++k) results[k] = sums[k];
}

void add_to_totals(const Channels& sums, Dim skipped, Real* totals) {
  HWY_ALIGN Real values[2 * kLanes];
  hn::Store(hn::InterleaveWholeLower(d, sums.even, sums.odd), d, values);
  hn::Store(hn::InterleaveWholeUpper(d, sums.even, sums.odd), d, values + kLanes);
  for (Dim i = skipped, count; (count = 2 * kLanes - i) > 0; i += kLanes)
    store(load(totals + i, count) + load(values + i, count), totals + i, count);
}

}  // namespace

void correlate(const Correlation& job) {
  static constexpr auto kByTaps = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    return std::array{sum_taps<kIndex + 1>...};
  }(std::make_integer_sequence<int, kMostTaps>());
  const Dim count = std::ssize(job.taps), passes = ceil_div(count, kMostTaps);
  Channels sums[kMostTaps];
  for (Dim pass = 0; pass < passes; ++pass) {
    const Range taps = Range{0, count}.piece(pass, passes);
    kByTaps[taps.size() - 1](job, &job.taps[taps.begin], sums);
    for (Dim k = 0; k < taps.size(); ++k)
      add_to_totals(sums[k], job.skipped, job.totals + job.taps[taps.begin + k].b);
  }
}

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
