#include "cpu/words/ender.hpp"

#include <cmath>

#include "core/types.hpp"
#include "cpu/chain.hpp"
#include "cpu/kernels/table.hpp"
#include "cpu/tile/supply.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

int32_t integer_at(const void* data, dnnl_data_type_t type) {
  if (type == dnnl_s32) return *static_cast<const int32_t*>(data);
  Real value;
  kernels().map.converter(type)->load(data, {0, 1, 1}, &value, 1, 1);
  return static_cast<int32_t>(value);
}

}  // namespace

Ender::Ender(Operation& op, int channel_axis, dnnl_data_type_t sums, int excess, int planes)
    : zero_point_(planes ? op.slot(zero_points_id(DNNL_ARG_SRC)) : kNoSlot),
      destination_(op.slot(DNNL_ARG_DST)),
      excess_(excess),
      ones_(planes == 2 ? 0x00010001 : 0x01010101),
      sums_integers_(sums == dnnl_s32),
      result_bytes_(bits_of(op.layout(DNNL_ARG_DST).type) / 8) {
  const Layout& dst = op.layout(DNNL_ARG_DST);
  if (zero_point_ != kNoSlot) zero_point_type_ = op.arguments[zero_point_].layout.type;

  std::vector<ops::Step> steps;
  ops::for_each_step(op, {}, [&](const ops::Step& step) { steps.push_back(step); });
  auto next = steps.begin();
  const auto next_is = [&](dnnl_alg_kind_t algorithm, Slot slot) {
    return next != steps.end() && next->algorithm == algorithm && next->y == slot;
  };
  const auto take = [&](dnnl_alg_kind_t algorithm, int id, bool may_vary) -> Values {
    if (!next_is(algorithm, op.slot(id))) return {};
    const Layout& layout = op.layout(id);
    const bool varies = layout.elements() > 1;
    if (varies && (!may_vary || layout.elements() != layout.dims[channel_axis])) return {};
    return {next++->y, kernels().map.converter(layout.type),
            varies ? layout.strides[channel_axis] : 0};
  };
  source_scale_ = take(dnnl_binary_mul, scales_id(DNNL_ARG_SRC), false);
  weights_scales_ = take(dnnl_binary_mul, scales_id(DNNL_ARG_WEIGHTS), true);
  bias_ = take(dnnl_binary_add, DNNL_ARG_BIAS, true);

  const Ending unfinished{.kernel = kernels().words->ending(sums, kRealType, dnnl_data_type_undef),
                          .low = least_,
                          .high = most_};
  ending_ = unfinished;
  dnnl_data_type_t old = dnnl_data_type_undef;
  if (next_is(dnnl_binary_add, destination_)) {
    old = next->y_type ? next->y_type : dst.type;
    ending_.beta = next++->y_weight;
  }
  if (next != steps.end() && as_clamp(*next, ending_.low, ending_.high)) ++next;
  result_scale_ = take(dnnl_binary_div, scales_id(DNNL_ARG_DST), false);
  result_shift_ = take(dnnl_binary_add, zero_points_id(DNNL_ARG_DST), false);
  ending_.kernel = kernels().words->ending(sums, dst.type, old);

  const bool is_contiguous = dst.strides[channel_axis] == 1 || dst.dims[channel_axis] == 1;
  if (steps.empty() && dst.type == sums && is_contiguous) {
    route_ = Route::kAsTheyAre;
  } else if (next == steps.end() && ending_.kernel && is_contiguous) {
    route_ = Route::kToDestination;
    const bool scales = source_scale_.slot != kNoSlot || weights_scales_.slot != kNoSlot ||
                        result_scale_.slot != kNoSlot || result_shift_.slot != kNoSlot;
    ending_.is_usual =
        !old && (sums_integers_ ? is_integer(dst.type) : dst.type == dnnl_bf16 && !scales);
    if (is_integer(dst.type)) {
      most_ = magnitudes_of(dst.type).largest;
      least_ = most_ - UINT8_MAX;
    }
  } else {
    ending_ = unfinished;
    result_scale_ = result_shift_ = {};
  }
  for (const Slot slot : {source_scale_.slot, weights_scales_.slot, bias_.slot})
    if (slot != kNoSlot) op.arguments[slot].id = DNNL_ARG_UNDEF;
}

void Ender::Values::read(const Buffers& buffers, Range channels, Real absent, Real* to) const {
  const Place place{channels.begin * stride, 0, stride};
  if (converter) return converter->load(buffers.arguments[slot], place, to, 1, channels.size());
  kernels().map.copy(place.in<const Real>(slot == kNoSlot ? &absent : buffers.at<Real>(slot)),
                     {to, 0}, 1, channels.size());
}

Real Ender::Values::only(const Buffers& buffers, Real absent) const {
  if (slot != kNoSlot) read(buffers, {0, 1}, absent, &absent);
  return absent;
}

Ender::Task::Task(const Ender& ender, const Buffers& buffers, Arena& arena, Dim most_cols,
                  Dim most_taps, Dim most_depth)
    : ender_(ender),
      buffers_(buffers),
      stride_(round_up(most_cols, kLineValues) + kLineValues),
      ending_(ender.ending_),
      scales_(arena.take<Real>(2 * stride_)),
      bias_(scales_ + stride_),
      source_scale_(ender.source_scale_.only(buffers, 1)),
      zero_point_(ender.excess_) {
  std::fill_n(scales_, 2 * stride_, 0);
  ending_.scales = scales_;
  ending_.bias = bias_;
  ending_.factor = 1 / ender.result_scale_.only(buffers, 1);
  ending_.shift = ender.result_shift_.only(buffers, -0.0);
  // The clamp moves past the destination's scale and zero point, and so saturates too.
  Real low = ending_.low * ending_.factor + ending_.shift;
  Real high = ending_.high * ending_.factor + ending_.shift;
  if (ending_.factor < 0) std::swap(low, high);
  ending_.low = std::fmin(std::fmax(low, ender.least_), ender.most_);
  ending_.high = std::fmax(std::fmin(high, ender.most_), ender.least_);

  if (ender.zero_point_ != kNoSlot)
    zero_point_ += integer_at(buffers.arguments[ender.zero_point_], ender.zero_point_type_);
  if (zero_point_ == 0) return;
  ones_ = arena.take<Real>(most_depth);
  std::fill_n(ones_, most_depth, std::bit_cast<float>(ender.ones_));
  tap_sums_ = arena.take<Real>(most_taps * stride_);
  correction_ = arena.take<Real>(stride_);
}

void Ender::Task::start_block(Range channels) {
  if (channels.begin == channels_.begin && channels.end == channels_.end) return;
  channels_ = channels;
  ender_.weights_scales_.read(buffers_, channels, 1, scales_);
  if (source_scale_ != 1)
    for (Real& scale : std::span(scales_, channels.size())) scale *= source_scale_;
  ender_.bias_.read(buffers_, channels, -0.0, bias_);
}

void Ender::Task::start_chunk(const PanelSupply& supply, Dim taps, Dim depth) {
  for (Dim t = 0; ones_ && t < taps; ++t) {
    const TileTap tap{0, t * supply.tap_step()};
    Tile tile{.a = ones_,
              .a_step = 1,
              .b_step = supply.step(),
              .taps = &tap,
              .depth = depth,
              .c = tap_sums_ + t * stride_,
              .rows = 1};
    supply.multiply(tile, false);
  }
}

const Real* Ender::Task::correction(const Tile& tile, Dim tap_step) {
  if (!ones_) return nullptr;
  std::fill_n(correction_, stride_, 0);
  for (const TileTap& tap : std::span(tile.taps, tile.tap_count)) {
    kernels().words->add_multiple(tap_sums_ + (tap.b ? tap.b / tap_step : 0) * stride_,
                                  -zero_point_, correction_, channels_.size());
  }
  return correction_;
}

const Ending* Ender::Task::aim(Real* c, Rows c_rows, Dim first, Rows rows, Dim ahead) {
  if (ender_.route_ == Route::kAsTheyAre) return nullptr;
  const bool is_final = ender_.route_ == Route::kToDestination;
  ending_.out = c;
  if (is_final)
    ending_.out = buffers_.at<std::byte>(ender_.destination_) + first * ender_.result_bytes_;
  ending_.ahead = is_final ? ahead : 0;
  ending_.out_rows = is_final ? rows : c_rows;
  return &ending_;
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
