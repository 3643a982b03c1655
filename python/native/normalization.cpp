#include "operations.hpp"
#include "primitive.hpp"

namespace tilednn::python {
namespace {

unsigned flags_for(const Operand& scale, const Operand& shift) {
  return (scale ? unsigned{dnnl_use_scale} : 0U) | (shift ? unsigned{dnnl_use_shift} : 0U);
}

}  // namespace

void normalize(std::string_view over, nb::handle source, nb::handle weight, nb::handle bias,
               float epsilon, nb::handle result, nb::handle means, nb::handle variances) {
  const Operand src(source), scale(weight), shift(bias), dst(result), mean(means),
      variance(variances);
  const unsigned flags = flags_for(scale, shift);
  const auto plan = [&] {
    if (over == "batch")
      return describe(dnnl_batch_normalization_forward_primitive_desc_create, dnnl_forward_training,
                      src, dst, epsilon, flags);
    if (over == "layer")
      return describe(dnnl_layer_normalization_forward_primitive_desc_create, dnnl_forward_training,
                      src, dst, mean, epsilon, flags);
    require(over == "group", "the statistics must be over batch, layer or group");
    return describe(dnnl_group_normalization_forward_primitive_desc_create, dnnl_forward_training,
                    src, dst, view_of(means).shape[1], epsilon, flags);
  };
  execute(plan(), {{DNNL_ARG_SRC, src},
                   {DNNL_ARG_SCALE, scale},
                   {DNNL_ARG_SHIFT, shift},
                   {DNNL_ARG_MEAN, mean},
                   {DNNL_ARG_VARIANCE, variance},
                   {DNNL_ARG_DST, dst}});
}

void batch_norm_backward(nb::handle gradient, nb::handle source, nb::handle weight,
                         nb::handle means, nb::handle variances,
                         std::array<nb::handle, 3> results) {
  const Operand diff_dst(gradient), src(source), scale(weight), mean(means), variance(variances);
  const Operand diff_src(results[0]), diff_scale(results[1]), diff_shift(results[2]);
  const unsigned flags = flags_for(diff_scale, diff_shift);
  const PrimitiveDesc hint = describe(dnnl_batch_normalization_forward_primitive_desc_create,
                                      dnnl_forward_training, src, src, 0.0F, flags);
  execute(describe(dnnl_batch_normalization_backward_primitive_desc_create, dnnl_backward, diff_src,
                   diff_dst, src, 0.0F, flags, hint.get()),
          {{DNNL_ARG_DIFF_DST, diff_dst},
           {DNNL_ARG_SRC, src},
           {DNNL_ARG_SCALE, scale},
           {DNNL_ARG_MEAN, mean},
           {DNNL_ARG_VARIANCE, variance},
           {DNNL_ARG_DIFF_SRC, diff_src},
           {DNNL_ARG_DIFF_SCALE, diff_scale},
           {DNNL_ARG_DIFF_SHIFT, diff_shift}});
}

void softmax(nb::handle source, int axis, nb::handle result) {
  const Operand src(source), dst(result);
  execute(describe(dnnl_softmax_forward_primitive_desc_create, dnnl_forward_inference,
                   dnnl_softmax_accurate, src, dst, axis),
          {{DNNL_ARG_SRC, src}, {DNNL_ARG_DST, dst}});
}

}  // namespace tilednn::python
