// Reductions, softmax and the normalizations.
#include <cfloat>

#include "graph/lowering.hpp"
#include "ops/attention.hpp"

namespace tilednn::graph {
namespace {

/// Keeps the reduced axes, which are the bits of `mask`, with size 1.
Value reduced(Network& net, dnnl_alg_kind_t algorithm, Value src, int mask, dnnl_data_type_t type) {
  Shape shape = net.shape(src);
  for (int axis = 0; axis < shape.size(); ++axis)
    if (mask >> axis & 1) shape[axis] = 1;
  const Value dst = net.tensor(shape, type);
  net.add(
      [=](const Layouts& layouts, const Attributes& attributes) {
        const float p = algorithm == dnnl_reduction_norm_lp_sum ? 2 : 1;
        return ops::reduction(algorithm, forward_data(layouts), p, 0, attributes);
      },
      {{DNNL_ARG_SRC, src}}, {{DNNL_ARG_DST, dst}});
  return dst;
}

int softmax_axis(const Lowering& of) {
  const Dim otherwise = of.algorithm == dnnl_softmax_log ? -1 : 1;
  return axis_in(of.net.rank(of.inputs[0]), of.integer(Attr::axis, otherwise));
}

Value log_sum_exp(const Lowering& of, int axis) {
  Network& net = of.net;
  const Value src = of.inputs[0];
  const dnnl_data_type_t real = real_type(net.type(src));
  const Value largest = reduced(net, dnnl_reduction_max, src, 1 << axis, real);
  // Infinities would give a difference that is not a number.
  const Value shift = net.eltwise(dnnl_eltwise_clip_v2, largest, -FLT_MAX, FLT_MAX);
  const Value terms = net.eltwise(dnnl_eltwise_exp, net.binary(dnnl_binary_sub, src, shift, real));
  const Value sum = reduced(net, dnnl_reduction_sum, terms, 1 << axis, real);
  const Value result = net.binary(dnnl_binary_add, net.eltwise(dnnl_eltwise_log, sum), shift);
  if (!of.is(Attr::mode, "inf_as_zero")) return result;
  // A masked row gets 0, so that exp(src - result) is still its softmax.
  const Value zero = net.scalar(0);
  return net.select(net.binary(dnnl_binary_ne, sum, zero, dnnl_u8), result, zero);
}

/// A normalization in either direction. Its flags follow from its operands.
class Normalization {
 public:
  Normalization(const Lowering& of, dnnl_primitive_kind_t kind)
      : of_(of), net_(of.net), kind_(kind), real_(real_type(net_.type(of.inputs[0]))) {
    if (kind == dnnl_layer_normalization) {
      outer_ = net_.shape(of.inputs[0]);
      require(!outer_.empty(), "a scalar has no axis to normalize");
      const int first = axis_in(outer_.size(), of.integer(Attr::begin_norm_axis, -1));
      row_ = {outer_.begin() + first, outer_.end()};
      statistics_ = {outer_.begin(), outer_.begin() + first};
      inner_ = first == 0 ? Shape{1} : statistics_;
      channels_ = elements_of(row_);
      inner_.push_back(channels_);
    } else {
      outer_ = inner_ = net_.shape(of.channels_first(of.inputs[0]));
      channels_ = outer_[1];
      row_ = statistics_ = {channels_};
      if (outer_.size() > 5)
        inner_ = {outer_[0], channels_, elements_of(std::span(outer_).subspan(2))};
      if (kind == dnnl_group_normalization) statistics_ = {outer_[0], of.integer(Attr::groups)};
      require(statistics_.back() >= 0, "`groups` is ", statistics_.back());
    }
    reads_ = {{DNNL_ARG_SRC, inward(of.inputs[0])}};
  }

  /// Whether `values` has one for each channel, or for each place in a row.
  bool is_vector(Value values) const {
    const Shape shape = net_.shape(values);
    return elements_of(shape) == channels_ &&
           (shape.size() <= 1 || elements_of(broadcast_shape(shape, row_)) == channels_);
  }

  /// Leaves out `kNoValue`.
  void read(int id, Value values) {
    if (values == kNoValue) return;
    const Shape shape = shape_of(id), given = net_.shape(values);
    require(is_statistic(id) ? elements_of(given) == elements_of(shape) : is_vector(values),
            ArgumentName{id}, " is ", Sizes{given}, ", and must be ", Sizes{shape});
    reads_.push_back({id, net_.reshaped(as_type(net_, values, real_), shape)});
    flags_ |= id == DNNL_ARG_SCALE ? dnnl_use_scale : id == DNNL_ARG_SHIFT ? dnnl_use_shift : 0;
  }

  Value write(int id) {
    writes_.push_back({id, net_.tensor(shape_of(id), real_)});
    return net_.reshaped(writes_.back().value, is_statistic(id) ? statistics_ : Shape{channels_});
  }

  /// The result, and the mean and the variance if they are kept.
  Results forward(Value scale, Value shift, bool keeps_statistics, unsigned flags = 0) {
    read(DNNL_ARG_SCALE, scale);
    read(DNNL_ARG_SHIFT, shift);
    Results results{kNoValue};
    if (keeps_statistics) results = {kNoValue, write(DNNL_ARG_MEAN), write(DNNL_ARG_VARIANCE)};
    results[0] =
        add(keeps_statistics ? dnnl_forward_training : dnnl_forward_inference, DNNL_ARG_DST, flags);
    return results;
  }

  /// The gradients of the source, the scale and the shift.
  Results backward(Value scale) {
    require(net_.shape(of_.inputs[1]) == net_.shape(of_.inputs[0]), "the gradient is ",
            Sizes{net_.shape(of_.inputs[1])}, ", and the source ",
            Sizes{net_.shape(of_.inputs[0])});
    reads_.push_back({DNNL_ARG_DIFF_DST, inward(of_.inputs[1])});
    read(DNNL_ARG_MEAN, of_.inputs[2]);
    read(DNNL_ARG_VARIANCE, of_.inputs[3]);
    if (of_.op.outputs.size() == 1) {
      read(DNNL_ARG_SCALE, scale);
      return {add({dnnl_backward_data, nullptr}, DNNL_ARG_DIFF_SRC, 0)};
    }
    if (scale == kNoValue) scale = literal(net_, {channels_}, std::vector<float>(channels_, 1));
    read(DNNL_ARG_SCALE, scale);
    const Value of_scale = net_.reshaped(write(DNNL_ARG_DIFF_SCALE), net_.shape(scale));
    const Value of_shift = net_.reshaped(write(DNNL_ARG_DIFF_SHIFT), net_.shape(scale));
    return {add({dnnl_backward, nullptr}, DNNL_ARG_DIFF_SRC, dnnl_use_shift), of_scale, of_shift};
  }

 private:
  static bool is_statistic(int id) { return id == DNNL_ARG_MEAN || id == DNNL_ARG_VARIANCE; }
  bool is_of_rows() const { return kind_ == dnnl_layer_normalization; }

  Shape shape_of(int id) const {
    return !is_statistic(id) ? Shape{channels_} : statistics_.empty() ? Shape{1} : statistics_;
  }

  Value inward(Value data) const {
    return net_.reshaped(is_of_rows() ? data : of_.channels_first(data), inner_);
  }

  Value add(ops::Pass pass, int result_id, unsigned flags) {
    const Value result = net_.tensor(inner_, of_.type);
    writes_.insert(writes_.begin(), {result_id, result});
    const ops::Normalizing how{of_.real(Attr::epsilon, 1e-5f), flags_ | flags};
    net_.add(
        [pass, how, kind = kind_, real = real_, groups = of_.integer(Attr::groups)](
            const Layouts& layouts, const Attributes& attributes) {
          const ops::Data data =
              pass.is_backward ? backward_data(layouts, DNNL_ARG_SRC) : forward_data(layouts);
          if (kind == dnnl_batch_normalization)
            return ops::batch_normalization(pass, data, how, attributes);
          if (kind == dnnl_group_normalization)
            return ops::group_normalization(pass, data, groups, how, attributes);
          return ops::layer_normalization(pass, data, {layouts(DNNL_ARG_MEAN), real, real}, how,
                                          attributes);
        },
        reads_, writes_);
    const Value outer = net_.reshaped(result, outer_);
    return is_of_rows() ? outer : of_.in_data_format(outer);
  }

  const Lowering& of_;
  Network& net_;
  dnnl_primitive_kind_t kind_;
  dnnl_data_type_t real_;
  Shape outer_, inner_;  ///< of the data: with all its axes, and as the operation takes it
  Shape row_, statistics_;
  Dim channels_;
  unsigned flags_ = 0;
  std::vector<Operand> reads_, writes_;
};

Value affine_input(const Lowering& of, size_t index) {
  return of.integer(Attr::use_affine, true) ? of.optional_input(index) : kNoValue;
}

Results with_own_statistics(const Lowering& of, dnnl_primitive_kind_t kind) {
  return Normalization(of, kind).forward(affine_input(of, 1), affine_input(of, 2),
                                         of.op.outputs.size() > 1);
}

}  // namespace

Results lower_reduction(const Lowering& of) {
  const Shape shape = of.net.shape(of.inputs[0]);
  int mask = 0;
  for (const Dim axis : of.integers(Attr::axes)) mask |= 1 << axis_in(shape.size(), axis);
  const Value result = reduced(of.net, of.algorithm, of.inputs[0], mask, of.type);
  if (of.integer(Attr::keep_dims)) return {result};
  Shape kept;
  for (int axis = 0; axis < shape.size(); ++axis)
    if (!(mask >> axis & 1)) kept.push_back(shape[axis]);
  return {of.net.reshaped(result, kept)};
}

Results lower_bias_gradient(const Lowering& of) {
  const Value data = of.channels_first(of.inputs[0]);
  const Value sums = reduced(of.net, dnnl_reduction_sum, data, ~(1 << 1), of.type);
  return {along(of.net, sums, 0, 1)};
}

Results lower_softmax(const Lowering& of) {
  const int axis = softmax_axis(of);
  const dnnl_alg_kind_t algorithm =
      of.is(Attr::mode, "inf_as_zero") ? ops::kSoftmaxInfAsZero : of.algorithm;
  // The statistics come first, since the caller may let the result overwrite the source.
  const Value statistics = of.op.outputs.size() > 1 ? log_sum_exp(of, axis) : kNoValue;
  const Value src = of.inputs[0], dst = of.net.tensor(of.net.shape(src), of.type);
  of.net.add(
      [=](const Layouts& layouts, const Attributes& attributes) {
        return ops::softmax(dnnl_forward_inference, algorithm, forward_data(layouts), axis,
                            attributes);
      },
      {{DNNL_ARG_SRC, src}}, {{DNNL_ARG_DST, dst}});
  return {dst, statistics};
}

Results lower_softmax_backward(const Lowering& of) {
  const Value gradient = of.net.tensor(of.net.shape(of.inputs[0]), of.type);
  of.net.add(
      [algorithm = of.algorithm, axis = softmax_axis(of)](const Layouts& layouts,
                                                          const Attributes& attributes) {
        return ops::softmax({dnnl_backward_data, nullptr}, algorithm,
                            backward_data(layouts, DNNL_ARG_DST), axis, attributes);
      },
      {{DNNL_ARG_DIFF_DST, of.inputs[0]}, {DNNL_ARG_DST, of.inputs[1]}},
      {{DNNL_ARG_DIFF_SRC, gradient}});
  return {gradient};
}

Results lower_batch_norm_inference(const Lowering& of) {
  Normalization normalization(of, dnnl_batch_normalization);
  normalization.read(DNNL_ARG_MEAN, of.inputs[3]);
  normalization.read(DNNL_ARG_VARIANCE, of.inputs[4]);
  return normalization.forward(of.inputs[1], of.inputs[2], false, dnnl_use_global_stats);
}

Results lower_batch_norm_training(const Lowering& of) {
  Network& net = of.net;
  const Results batch = Normalization(of, dnnl_batch_normalization)
                            .forward(of.optional_input(3), of.optional_input(4), true);
  const float momentum = of.real(Attr::momentum, 0.5f);
  const auto running = [&](int index) {
    const Value before = of.inputs[index], now = batch[index];
    require(net.shape(before) == net.shape(now), "a running statistic is ",
            Sizes{net.shape(before)}, ", and must be ", Sizes{net.shape(now)});
    return net.binary(dnnl_binary_add, net.eltwise(dnnl_eltwise_linear, now, 1 - momentum),
                      net.eltwise(dnnl_eltwise_linear, before, momentum, 0, net.type(now)));
  };
  return {batch[0], running(1), running(2), batch[1], batch[2]};
}

Results lower_batch_norm_backward(const Lowering& of) {
  return Normalization(of, dnnl_batch_normalization).backward(of.optional_input(4));
}

Results lower_group_norm(const Lowering& of) {
  return with_own_statistics(of, dnnl_group_normalization);
}

Results lower_layer_norm(const Lowering& of) {
  return with_own_statistics(of, dnnl_layer_normalization);
}

Results lower_rms_norm(const Lowering& of) {
  Normalization normalization(of, dnnl_layer_normalization);
  const Value scale = of.optional_input(1);
  if (scale == kNoValue || normalization.is_vector(scale))
    return normalization.forward(scale, kNoValue, false, dnnl_rms_norm);
  const Value plain = normalization.forward(kNoValue, kNoValue, false, dnnl_rms_norm)[0];
  const Shape shape = of.net.shape(plain), given = of.net.shape(scale);
  require(broadcast_shape(shape, given) == shape, "the scale is ", Sizes{given},
          ", which does not broadcast to ", Sizes{shape});
  return {of.net.binary(dnnl_binary_mul, plain, scale)};
}

Results lower_layer_norm_backward(const Lowering& of) {
  return Normalization(of, dnnl_layer_normalization).backward(affine_input(of, 4));
}

}  // namespace tilednn::graph
