#include <algorithm>
#include <cfloat>
#include <cmath>

#include "operations.hpp"
#include "per_axis.hpp"
#include "primitive.hpp"
#include "recording.hpp"
#include "result.hpp"

namespace tilednn::python {
namespace {

constexpr int kMostAxes = 5;  // Of a batch or group normalization.

unsigned flags_for(const Operand& scale, const Operand& shift) {
  return (scale ? unsigned{dnnl_use_scale} : 0U) | (shift ? unsigned{dnnl_use_shift} : 0U);
}

dnnl_data_type_t sum_type(const Array& input) {
  return input.type == dnnl_f64 ? dnnl_f64 : dnnl_f32;
}

// A forward pass in the library's terms.
struct Normalization {
  void run_on(Array input, Array result) {
    const dnnl_data_type_t type = sum_type(input);
    const Operand src(std::move(input)), dst(std::move(result));
    const Operand scale(std::move(weight)), shift(std::move(bias)), means(mean),
        variances(variance);
    const bool reads_statistics = (flags & dnnl_use_global_stats) != 0;
    const Convert statistics = reads_statistics ? Convert::kBefore : Convert::kAfter;
    const auto forward = [&](auto function, const auto&... parameters) {
      run({{DNNL_ARG_SRC, src},
           {DNNL_ARG_SCALE, scale, Convert::kBefore},
           {DNNL_ARG_SHIFT, shift, Convert::kBefore},
           {DNNL_ARG_MEAN, means, statistics},
           {DNNL_ARG_VARIANCE, variances, statistics},
           {DNNL_ARG_DST, dst}},
          {.activation = activation, .epsilon = type == dnnl_f64 ? epsilon : 0}, function,
          variances && !reads_statistics ? dnnl_forward_training : dnnl_forward_inference, src, dst,
          parameters..., static_cast<float>(epsilon), flags | flags_for(scale, shift));
    };
    if (over == "batch") return forward(dnnl_batch_normalization_forward_primitive_desc_create);
    if (over == "layer")
      return forward(dnnl_layer_normalization_forward_primitive_desc_create_v2, means, type);
    require(over == "group", "the statistics must be over batch, layer or group");
    forward(dnnl_group_normalization_forward_primitive_desc_create, groups);
  }

  std::string_view over;
  std::optional<Array> weight, bias;
  double epsilon;
  const Activation* activation = nullptr;
  std::optional<Array> mean{}, variance{};
  unsigned flags = 0;
  dnnl_dim_t groups = 0;
};

// Views a parameter of `input`, which must have `shape`.
std::optional<Array> parameter(nb::handle object, const char* name, const Array& input,
                               Shape shape) {
  std::optional<Array> array = optional_view_of(object, name);
  if (!array) return array;
  require(std::ranges::equal(array->sizes(), shape), *array, " must have shape ", shape, ", for ",
          input);
  require_parameter_type(array, input.type);
  return array;
}

// Checks what the public normalizations have in common. The parameters have `shape`.
Normalization checked(std::string_view over, const Array& input, Shape shape, nb::handle weight,
                      nb::handle bias, nb::handle eps, nb::handle activation) {
  require_floating(input);
  const double least = input.type == dnnl_f64 ? DBL_EPSILON : FLT_EPSILON;
  const double epsilon = eps.is_none() ? least : number_from<double>(eps, "eps");
  require(epsilon >= 0, "`eps` is ", eps, ", and must be 0 or more");
  return {over, parameter(weight, "weight", input, shape), parameter(bias, "bias", input, shape),
          epsilon, optional_activation(activation)};
}

Shape channels_of(const Array& input) {
  require(input.rank >= 2, input, " must be (batch, channels, ...)");
  return input.sizes().subspan(1, 1);
}

// Makes one axis of those from `first` on, in a copy if no stride would do.
void flatten(Array& array, int first) {
  if (first >= array.rank - 1 || merge_axes(array, first, array.rank)) return;
  array = row_major_copy(array);
  merge_axes(array, first, array.rank);
}

// The axes from `first` on become one.
nb::object normalized(Normalization& pass, Array input, int first, nb::handle out) {
  Result result(out, dense_like(input), {input, pass.weight, pass.bias, pass.mean, pass.variance},
                InPlace::kYes);
  Array dst = result.array();
  if (first < dst.rank - 1 && !merge_axes(dst, first, dst.rank)) {
    result.stage();
    dst = result.array();
  }
  for (Array* array : {&input, &dst}) {
    flatten(*array, first);
    raise_to_rank(*array, 2);
  }
  for (std::optional<Array>* vector : {&pass.weight, &pass.bias}) {
    if (*vector) flatten(**vector, 0);
  }
  pass.run_on(std::move(input), std::move(dst));
  return result.finish();
}

// The array itself if it is row-major and of `type`, and else a temporary that is.
Array stand_in(const Array& array, dnnl_data_type_t type) {
  const Array wanted = dense(type, array.sizes());
  const bool is_aligned = reinterpret_cast<std::uintptr_t>(array.data) % bytes_of(type) == 0;
  return is_aligned && array.type == type && array.strides == wanted.strides ? array
                                                                             : allocated(wanted);
}

void copy_unless_same(const Array& from, const Array& to) {
  if (from.data != to.data) convert(from, to);
}

// Sets each element of `to` to `function(that of from, that of other)`, computing in `Real`.
template <typename Real>
void map(const Array& from, const Array& other, const Array& to, auto function) {
  const auto type = sizeof(Real) == sizeof(double) ? dnnl_f64 : dnnl_f32;
  const Array first = stand_in(from, type), result = stand_in(to, type);
  const Array second = &other == &from ? first : stand_in(other, type);
  copy_unless_same(from, first);
  if (&other != &from) copy_unless_same(other, second);
  perform({first, second, result}, [function, count = to.elements()](Pointers at) {
    const auto *a = static_cast<const Real*>(at[0]), *b = static_cast<const Real*>(at[1]);
    std::transform(a, a + count, b, static_cast<Real*>(at[2]), function);
  });
  copy_unless_same(result, to);
}

// The mean and the variance that a batch normalization moves toward those of each batch.
class RunningStatistics {
 public:
  RunningStatistics(const Array& mean, const Array& variance, nb::handle momentum)
      : old_{mean, variance},
        new_{Result(mean.owner, mean, {mean}, InPlace::kYes, mean.name),
             Result(variance.owner, variance, {variance}, InPlace::kYes, variance.name)},
        share_(number_from<double>(momentum, "momentum")) {}

  // Each of the batch's statistics is over `count` values.
  void update(const Array& mean, const Array& variance, double count) const {
    move(0, mean, share_);
    move(1, variance, share_ * count / (count - 1));
  }

 private:
  void move(int which, const Array& value, double factor) const {
    map<double>(old_[which], value, new_[which].array(),
                [kept = 1 - share_, factor](double a, double b) { return kept * a + factor * b; });
    new_[which].finish();
  }

  std::array<Array, 2> old_;
  std::array<Result, 2> new_;
  double share_;
};

}  // namespace

nb::object batch_norm(nb::handle source, nb::handle running_mean, nb::handle running_var,
                      nb::handle weight, nb::handle bias, bool training, nb::handle momentum,
                      nb::handle eps, nb::handle activation, nb::handle out) {
  const Array input = view_of(source, "input");
  const Shape channels = channels_of(input);
  Normalization pass = checked("batch", input, channels, weight, bias, eps, activation);
  const auto mean = parameter(running_mean, "running_mean", input, channels);
  const auto variance = parameter(running_var, "running_var", input, channels);
  require(mean.has_value() == variance.has_value() && (training || mean),
          "`running_mean` and `running_var` are both needed, unless `training` is true and both "
          "are None");
  const dnnl_dim_t count = input.elements() / std::max<dnnl_dim_t>(channels[0], 1);
  require(!training || count != 1, input, " has one value for each channel: too few for training");
  if (!training) {
    pass.flags = dnnl_use_global_stats;
    pass.mean = mean;
    pass.variance = variance;
  }
  if (!training || !mean || !variance || count == 0)
    return normalized(pass, input, kMostAxes - 1, out);

  const RunningStatistics running(*mean, *variance, momentum);
  const Array batch_mean = allocated(dense(dnnl_f64, channels));
  const Array batch_variance = allocated(dense(dnnl_f64, channels));
  pass.mean = batch_mean;
  pass.variance = batch_variance;
  nb::object result = normalized(pass, input, kMostAxes - 1, out);
  running.update(batch_mean, batch_variance, static_cast<double>(count));
  return result;
}

nb::object layer_norm(nb::handle source, nb::handle normalized_shape, nb::handle weight,
                      nb::handle bias, nb::handle eps, bool is_rms, nb::handle activation,
                      nb::handle out) {
  const Array input = view_of(source, "input");
  const Py_ssize_t count = count_of(normalized_shape);
  const int first = input.rank - static_cast<int>(std::max<Py_ssize_t>(count, 1));
  const Shape shape = input.sizes().subspan(std::max(first, 0));
  require(first >= 0 && (count ? nb::tuple(normalized_shape).equal(to_tuple(shape))
                               : normalized_shape.equal(nb::int_(shape[0]))),
          "`normalized_shape` is ", normalized_shape, ", which are not the last sizes of ", input);
  Normalization pass = checked("layer", input, shape, weight, bias, eps, activation);
  if (is_rms) pass.flags = dnnl_rms_norm;
  return normalized(pass, input, first, out);
}

nb::object group_norm(nb::handle source, nb::handle num_groups, nb::handle weight, nb::handle bias,
                      nb::handle eps, nb::handle activation, nb::handle out) {
  const Array input = view_of(source, "input");
  Normalization pass = checked("group", input, channels_of(input), weight, bias, eps, activation);
  pass.groups = number_from<dnnl_dim_t>(num_groups, "num_groups");
  require(pass.groups > 0 && input.shape[1] % pass.groups == 0, "`num_groups` is ", pass.groups,
          ", which does not divide the channels of ", input);
  return normalized(pass, input, kMostAxes - 1, out);
}

void normalize(std::string_view over, nb::handle source, nb::handle weight, nb::handle bias,
               float epsilon, std::array<nb::handle, 3> results,
               std::optional<std::array<nb::handle, 3>> averages) {
  const Array input = view_of(source);
  Array mean = view_of(results[1]), inverse_deviation = view_of(results[2]);
  for (Array* array : {&mean, &inverse_deviation}) {
    if (over == "layer") merge_axes(*array, array->rank - 2, array->rank);
  }
  std::optional<RunningStatistics> running;
  if (averages) running.emplace(view_of((*averages)[0]), view_of((*averages)[1]), (*averages)[2]);
  const Array wide_mean = stand_in(mean, dnnl_f32),
              variance = stand_in(inverse_deviation, dnnl_f32);
  Normalization pass{.over = over,
                     .weight = optional_view_of(weight),
                     .bias = optional_view_of(bias),
                     .epsilon = epsilon,
                     .mean = wide_mean,
                     .variance = variance,
                     .groups = mean.shape[1]};
  pass.run_on(input, view_of(results[0]));
  if (running)
    running->update(wide_mean, variance, static_cast<double>(input.elements()) / mean.elements());
  copy_unless_same(wide_mean, mean);
  map<float>(variance, variance, inverse_deviation,
             [epsilon](float value, float) { return 1 / std::sqrt(value + epsilon); });
}

void batch_norm_backward(nb::handle gradient, nb::handle source, nb::handle weight,
                         nb::handle means, nb::handle spreads, std::optional<float> epsilon,
                         std::array<nb::handle, 3> results) {
  const Array spread = view_of(spreads);
  const Array variances = epsilon ? spread : allocated(dense(dnnl_f32, spread.sizes()));
  if (!epsilon)
    map<float>(spread, spread, variances, [](float value, float) { return 1 / (value * value); });
  const Operand diff_dst(gradient), src(source), scale(weight), mean(means), variance(variances);
  const Operand diff_src(results[0]), diff_scale(results[1]), diff_shift(results[2]);
  const unsigned flags =
      flags_for(diff_scale, diff_shift) | (epsilon ? unsigned{dnnl_use_global_stats} : 0U);
  run({{DNNL_ARG_DIFF_DST, diff_dst},
       {DNNL_ARG_SRC, src},
       {DNNL_ARG_SCALE, scale, Convert::kBefore},
       {DNNL_ARG_MEAN, mean, Convert::kBefore},
       {DNNL_ARG_VARIANCE, variance, Convert::kBefore},
       {DNNL_ARG_DIFF_SRC, diff_src},
       {DNNL_ARG_DIFF_SCALE, diff_scale, Convert::kAfter},
       {DNNL_ARG_DIFF_SHIFT, diff_shift, Convert::kAfter}},
      {}, dnnl_batch_normalization_backward_primitive_desc_create, dnnl_backward, diff_src,
      diff_dst, src, epsilon.value_or(0), flags, /*hint=*/nullptr);
}

nb::object softmax(nb::handle source, nb::handle dim, bool log, nb::handle out) {
  const Array input = view_of(source, "input");
  require_floating(input);
  const int axis = number_from<int>(dim, "dim");
  require(axis >= -input.rank && axis < input.rank, "`dim` is ", axis, ", which is no axis of ",
          input);
  const Result result(out, dense_like(input), {input}, InPlace::kYes);
  const Operand src(input), dst(result.array());
  run({{DNNL_ARG_SRC, src}, {DNNL_ARG_DST, dst}}, {}, dnnl_softmax_forward_primitive_desc_create,
      dnnl_forward_inference, log ? dnnl_softmax_log : dnnl_softmax_accurate, src, dst,
      axis < 0 ? axis + input.rank : axis);
  return result.finish();
}

}  // namespace tilednn::python
