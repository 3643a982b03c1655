// Depthwise and small-group convolution of narrow types: rows are widened into L1, and sums are
// finished and narrowed in registers.
#include <hwy/cache_control.h>

#include "cpu/kernels/narrow_codes.hpp"
#include "cpu/kernels/window_loops.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

namespace {

constexpr int kMaxTaps = kRegisters > 16 ? 5 : 3;

template <class E>
HWY_FLATTEN void stage(const Staging& given, Real* to) {
  const Staging job = given;
  const auto [channels, step] = job.vectors;
  const auto* first = static_cast<const typename E::Code*>(job.source) +
                      (job.offset + job.inside.begin * job.pixel_step);
  for (Dim channel = 0; channel < channels; channel += step, to += job.vector_size) {
    const auto convert = [&](const auto& read) HWY_ATTR {
      const auto* from = first + channel;
      HWY_UNROLL(4)
      for (Dim i = job.inside.begin; i < job.inside.end; ++i, from += job.pixel_step)
        hn::Store(read(from), d, to + i * kLanes);
    };
    const Vector zero_point =
        job.zero_points ? hn::LoadU(d, job.zero_points + channel) : hn::Zero(d);
    if (const Dim count = channels - channel; count < kLanes) {
      convert([&](auto* from) HWY_ATTR { return load_elements<E>(from, 0, count) - zero_point; });
    } else if (job.zero_points) {
      convert([&](auto* from) HWY_ATTR { return load_elements<E>(from, 0) - zero_point; });
    } else {
      convert([&](auto* from) HWY_ATTR { return load_elements<E>(from, 0); });
    }
    const Vector zero = in_register(hn::Zero(d));  // or these loops become calls
    for (Dim i = 0; i < job.inside.begin; ++i) hn::Store(zero, d, to + i * kLanes);
    for (Dim i = job.inside.end; i < job.positions; ++i) hn::Store(zero, d, to + i * kLanes);
  }
}

template <class E>
HWY_NOINLINE void store_some_lanes(const Strip& job, const Real* values, Dim offset, Dim lanes) {
  for (int p = 0; p < job.outputs; ++p)
    store_elements<E>(hn::Load(d, values + p * kLanes), job.out, offset + p * job.pixel_step,
                      lanes);
}

#define TILEDNN_FOR_SUMS TILEDNN_UNROLL for (int p = 0; p < kOutputs; ++p)

template <int kOutputs, bool kPermutes>
struct Tile {
  Vector sums[kOutputs];

  template <int kTaps>
  HWY_INLINE void add_row(const Real* staged, const Real* weight, Dim tap_step, auto pattern) {
    Vector weights[kTaps];
    TILEDNN_UNROLL
    for (int k = 0; k < kTaps; ++k) weights[k] = hn::Load(d, weight + k * tap_step);
    TILEDNN_UNROLL
    for (int j = 0; j < kOutputs + kTaps - 1; ++j) {
      Vector x = hn::Load(d, staged + j * kLanes);
      x = in_register(kPermutes ? hn::TableLookupLanes(x, pattern) : x);
      TILEDNN_UNROLL
      for (int k = 0; k < kTaps; ++k)
        if (j - k >= 0 && j - k < kOutputs) sums[j - k] = hn::MulAdd(x, weights[k], sums[j - k]);
    }
  }

  template <int kTaps>
  HWY_INLINE void add(const Strip& job, auto segment, const Real* staged, const Real* weights) {
    for (; segment != job.segments.end() && segment->taps == kTaps; ++segment) {
      const auto pattern = hn::IndicesFromVec(
          d, kPermutes ? hn::LoadU(di, job.patterns + segment->pattern) : hn::Zero(di));
      const Real *sources = staged + segment->source, *own = weights + segment->weight;
      for (const Strip::Row& row : job.rows)
        add_row<kTaps>(sources + row.source, own + row.weight, job.tap_step, pattern);
    }
    if constexpr (kTaps > 1) add<kTaps - 1>(job, segment, staged, weights);
  }

  HWY_INLINE void compute(const Strip& job, Dim source, const Real* weights, Dim channel) {
    const auto factor = [&](int which)
                            HWY_ATTR { return hn::LoadU(d, job.factors[which] + channel); };
    const Vector start = job.has[Strip::kScale] ? hn::Zero(d) : factor(Strip::kBias);
    TILEDNN_FOR_SUMS sums[p] = start;
    add<kMaxTaps>(job, job.segments.begin(), job.staged + source, weights);

    if (job.has[Strip::kScale])
      TILEDNN_FOR_SUMS sums[p] = hn::MulAdd(sums[p], factor(Strip::kScale), factor(Strip::kBias));
    const Vector low = hn::Set(d, job.low), high = hn::Set(d, job.high);
    if (job.high != Finish::kInfinity) {
      TILEDNN_FOR_SUMS sums[p] = clamp(sums[p], low, high);
    } else if (job.low != -Finish::kInfinity) {
      TILEDNN_FOR_SUMS sums[p] = HWY_ARCH_X86 ? hn::Max(low, sums[p]) : clamp(sums[p], low, high);
    }
    if (job.has[Strip::kDivisor]) TILEDNN_FOR_SUMS sums[p] /= factor(Strip::kDivisor);
    if (job.has[Strip::kAddend]) TILEDNN_FOR_SUMS sums[p] += factor(Strip::kAddend);
  }

  template <dnnl_data_type_t kType, dnnl_data_type_t... kOthers>
  HWY_INLINE void store_as(const Strip& job, Dim offset, Dim lanes) const {
    if constexpr (sizeof...(kOthers) > 0)
      if (job.type != kType) return store_as<kOthers...>(job, offset, lanes);
    using E = Element<kType>;
    if (lanes < kLanes) [[unlikely]] {
      HWY_ALIGN Real values[kOutputs * kLanes];
      TILEDNN_FOR_SUMS hn::Store(sums[p], d, values + p * kLanes);
      return store_some_lanes<E>(job, values, offset, lanes);
    }
    const int outputs = job.outputs;
    Stepper out(static_cast<typename E::Code*>(job.out) + offset, job.pixel_step);
    TILEDNN_FOR_SUMS {
      if (p == outputs) break;
      store_result<E>(sums[p], out(p, 0));
    }
  }

  static HWY_FLATTEN void run(const Strip& job) {
    const auto [channels, step] = job.vectors;
    const Real* weights = job.weights;
    auto line = job.lines.begin();
    for (Dim channel = 0, source = 0; channel < channels; channel += step) {
      for (Dim i = std::min(job.lines_per_vector, job.lines.end() - line); i > 0; --i)
        hwy::Prefetch(job.ahead + *line++);
      Tile tile;
      tile.compute(job, source, weights, channel);
      tile.template store_as<dnnl_bf16, dnnl_u8, dnnl_s8, dnnl_f32, dnnl_f16>(
          job, job.offset + channel, std::min(step, channels - channel));
      source += job.vector_size;
      weights += job.vector_weights;
    }
  }
};

template <int kOutputs>
constexpr StripKernel kStrip{kOutputs, Tile<kOutputs, false>::run, Tile<kOutputs, true>::run};

template <dnnl_data_type_t kType>
constexpr NarrowKernels::OfType kOfType{
    kType,           stage<Element<kType>>, roll<kType>, pool_average<kType>, pool_maximum<kType>,
    map_codes<kType>};

constexpr bool kHasRoom = kRegisters > 16;

}  // namespace

extern const NarrowKernels narrow_kernels{
    {kOfType<dnnl_bf16>, kOfType<dnnl_f16>, kOfType<dnnl_s8>, kOfType<dnnl_u8>},
    transpose_halves,
    {kStrip<(kHasRoom ? 8 : 7)>, kStrip<(kHasRoom ? 11 : 8)>, kStrip<(kHasRoom ? 14 : 10)>},
    kMaxTaps,
    kMasksBytes};

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
