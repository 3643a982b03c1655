// The gradient of a convolution's weights sums over the images, so two images share each word. The
// data then look like f32 with half the batch. A few odd images are first cut into halves.
#include <utility>

#include "cpu/device.hpp"
#include "cpu/threads.hpp"
#include "cpu/tile/slices.hpp"
#include "cpu/words/shape.hpp"
#include "ops/adapter.hpp"
#include "ops/program.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

/// With more, the zeros beside the last image cost less than cutting them all.
constexpr Dim kMostHalvedImages = 3;

/// Reads dense images in slot 0, and writes their pairs to slot 1.
class Pairing final : public Plan {
 public:
  explicit Pairing(const Layout& data)
      : join_(kernels().words->join(data.type, dnnl_bf16)),
        images_(data.dims[0]),
        image_(data.elements() / images_) {
    name = "words";
  }

  void run(const Buffers& buffers) const override {
    const Dim words = ceil_div(images_, 2) * image_;
    parallel_ranges(words, words / 2., [&](Range mine) {
      for (Dim pair = mine.begin / image_; pair * image_ < mine.end; ++pair) {
        const Range part = (mine - pair * image_) & Range{0, image_};
        join_(buffers.arguments[0], 2 * pair * image_ + part.begin, image_,
              std::min<Dim>(images_ - 2 * pair, 2),
              {buffers.at<Real>(1) + pair * image_ + part.begin, 0}, part.size());
      }
    });
  }

 private:
  JoinKernel join_;
  Dim images_, image_;
};

/// Dense, and channels-first or channels-last.
bool is_in_images(const Layout& data) {
  return data == data.row_major() || data == data.channels_last();
}

/// Dense, with its channels where `model` has them.
Layout dense_like(const Layout& model, const Dims& dims, dnnl_data_type_t type) {
  const Layout dense = Layout::strided(std::span(dims).first(model.ndims), type);
  return model.strides[1] == 1 ? dense.channels_last() : dense;
}

/// Takes the data of a gradient to pairs, a step at a time.
class Preparation {
 public:
  Preparation(const Operation& op, ops::Program& program)
      : op_(op),
        program_(program),
        src_(ops::View::of(op, DNNL_ARG_SRC)),
        diff_dst_(ops::View::of(op, DNNL_ARG_DIFF_DST)) {}

  /// Where the kernel is one tap, a stride only skips sources.
  void leave_out_skipped_sources() {
    Window& window = op_.window;
    for (int i = 0, axis = 2; i < window.axes; ++i, ++axis) {
      if (window.kernel[i] > 1 || window.padding_l[i] != 0 || window.padding_r[i] > 0) continue;
      src_.layout.strides[axis] *= std::exchange(window.strides[i], 1);
      src_.layout.dims[axis] = src_.layout.padded_dims[axis] = diff_dst_.layout.dims[axis];
      window.padding_r[i] = 0;
    }
  }

  /// Each half has its own copy of the sources and the padding that it meets. The axis has an
  /// even number of outputs: a zero to fill it up would make NaN of an infinite source.
  void halve_images(int axis, bool channels_last) {
    Window& window = op_.window;
    const int i = axis - 2;
    const Dim half = diff_dst_.layout.dims[axis] / 2;
    const Dim stride = window.strides[i],
              reach = (window.kernel[i] - 1) * (window.dilations[i] + 1);
    const Range sources = Range{0, (half - 1) * stride + reach + 1} - window.padding_l[i];
    src_ = halves(src_, axis, {sources, sources + half * stride}, false);
    diff_dst_ = halves(diff_dst_, axis, {Range{0, half}, {half, 2 * half}}, channels_last);
    window.padding_l[i] = window.padding_r[i] = 0;
  }

  /// Returns the gradient of the pairs, and sets its arguments.
  Operation pair(bool channels_last, std::vector<ops::View>& views) {
    src_ = paired(src_, false);
    diff_dst_ = paired(diff_dst_, channels_last);
    for (Argument& argument : op_.arguments) {
      views.push_back(argument.written              ? ops::View::of(op_, argument.id)
                      : argument.id == DNNL_ARG_SRC ? src_
                                                    : diff_dst_);
      argument.layout = views.back().layout;
    }
    return op_;
  }

 private:
  /// Half `h` stands for `spans[h]` along the axis, and is zeros outside the data.
  ops::View halves(const ops::View& data, int axis, std::array<Range, 2> spans,
                   bool channels_last) {
    const Layout& whole = data.layout;
    Dims dims = whole.dims;
    dims[0] *= 2;
    dims[axis] = spans[0].size();
    const Layout dense =
        dense_like(channels_last ? whole.channels_last() : whole, dims, whole.type);
    const bool tile_whole =
        spans[0].begin == 0 && spans[1].begin == dims[axis] && spans[1].end == whole.dims[axis];
    if (tile_whole && axis == 2 && whole == whole.channels_last() && dense == dense.channels_last())
      return data.as(dense);
    const ops::View both = program_.temporary(dense);
    const Range all{0, whole.dims[axis]}, kept[]{spans[0] & all, spans[1] & all};
    if (std::min(kept[0].size(), kept[1].size()) < dims[axis]) program_.add_zeros(both);
    for (const int h : {0, 1}) {
      if (kept[h].empty()) continue;
      const auto part = [&](ops::View view, Dim image, Dim first) {
        Layout& layout = view.layout;
        view.offset +=
            (image * layout.strides[0] + first * layout.strides[axis]) * bits_of(layout.type) / 8;
        layout.strides[0] *= layout.dims[0] / whole.dims[0];
        layout.dims[0] = layout.padded_dims[0] = whole.dims[0];
        layout.dims[axis] = layout.padded_dims[axis] = kept[h].size();
        return view;
      };
      program_.add_reorder(part(data, 0, kept[h].begin),
                           part(both, h, kept[h].begin - spans[h].begin));
    }
    return both;
  }

  ops::View paired(ops::View data, bool channels_last) {
    Dims dims = data.layout.dims;
    const Layout model = channels_last ? data.layout.channels_last() : data.layout;
    if (model != data.layout || !is_in_images(model)) {
      const ops::View dense = program_.temporary(dense_like(model, dims, model.type));
      program_.add_reorder(std::exchange(data, dense), dense);
    }
    dims[0] = ceil_div(dims[0], 2);
    const ops::View pairs = program_.temporary(dense_like(data.layout, dims, kRealType));
    program_.add(std::make_unique<Pairing>(data.layout), {data, pairs});
    return pairs;
  }

  Operation op_;
  ops::Program& program_;
  ops::View src_, diff_dst_;
};

}  // namespace

Planned plan_gradient_in_words(Operation& op) {
  if (auto plan = plan_depthwise_gradient(op)) return {std::move(plan)};
  const Layout &src = op.layout(DNNL_ARG_SRC), &diff_dst = op.layout(DNNL_ARG_DIFF_DST);
  Layout& diff_weights = op.layout(DNNL_ARG_DIFF_WEIGHTS);
  const WordTile* tile = kernels().words->tiles.pairs;
  const bool is_pairs = src.type == dnnl_bf16 || (src.type == dnnl_f32 && may_round(op));
  if (!is_pairs || diff_dst.type != src.type || diff_weights.type == dnnl_f64 || !is_usable(tile))
    return decline("this CPU has no tile for these types");
  const Filters filters(diff_weights, op.window.axes);
  const bool is_first_layer = filters.inputs < 16;
  if (src.elements() == 0 || diff_dst.elements() == 0 || filters.outputs < 16 ||
      (is_first_layer && filters.groups > 1))
    return decline("there are too few channels");
  if (!src.is_plain() || !diff_dst.is_plain()) return decline("the data is blocked");

  op.algorithm = dnnl_convolution_direct;
  auto program = std::make_unique<ops::Program>(device());
  Preparation preparation(op, *program);
  preparation.leave_out_skipped_sources();
  const auto sizes = diff_dst.shape().subspan(2);
  const auto longest =
      std::ranges::max_element(sizes, {}, [](Dim size) { return size % 2 ? 0 : size; });
  if (src.dims[0] % 2 != 0 && src.dims[0] <= kMostHalvedImages && *longest % 2 == 0)
    preparation.halve_images(2 + static_cast<int>(longest - sizes.begin()), is_first_layer);
  std::vector<ops::View> views;
  Operation in_words = preparation.pair(is_first_layer, views);
  // One pass rounds a narrow result and lays it out.
  const bool is_narrow = diff_weights.type != kRealType;
  Layout& sums = in_words.layout(DNNL_ARG_DIFF_WEIGHTS);
  if (is_narrow) sums = Layout::any(sums.shape(), kRealType);
  std::unique_ptr<Plan> plan = plan_gradient_by_taps(in_words, tile);
  if (!plan) plan = plan_thin_gradient(in_words, tile);
  if (!plan) plan = plan_gradient_as_product(in_words, tile);
  if (diff_weights.is_any()) diff_weights = with_type(sums, diff_weights.type);
  ops::View& result = views[op.slot(DNNL_ARG_DIFF_WEIGHTS)];
  if (is_narrow) result = program->temporary(sums);
  program->add(std::move(plan), views);
  if (is_narrow) program->add_reorder(result, ops::View::of(op, DNNL_ARG_DIFF_WEIGHTS));
  program->name = "words";
  return {std::move(program)};
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
