// A convolution with layouts of the library's choice, reorders and a post-op, through the C++ API.
#include <dnnl.hpp>

#include "client.h"

using dnnl::memory;
using Tag = memory::format_tag;

int main() {
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  dnnl::stream stream(engine);
  fill_inputs();

  const auto f32 = memory::data_type::f32;
  const memory::dims src_dims{1, kInputs, kSide, kSide}, dst_dims{1, kOutputs, kSide, kSide};
  const memory::dims weights_dims{kOutputs, kInputs, 3, 3};
  memory user_src({src_dims, f32, Tag::nchw}, engine, src);
  memory user_weights({weights_dims, f32, Tag::oihw}, engine, weights);
  memory user_bias({{kOutputs}, f32, Tag::x}, engine, bias);
  memory user_dst({dst_dims, f32, Tag::nchw}, engine, dst);

  dnnl::post_ops relu;
  relu.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
  dnnl::primitive_attr attr;
  attr.set_post_ops(relu);
  const dnnl::convolution_forward::primitive_desc pd(
      engine, dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct,
      {src_dims, f32, Tag::any}, {weights_dims, f32, Tag::any}, user_bias.get_desc(),
      {dst_dims, f32, Tag::any}, {1, 1}, {1, 1}, {1, 1}, attr);

  memory own_src(pd.src_desc(), engine), own_weights(pd.weights_desc(), engine),
      own_dst(pd.dst_desc(), engine);
  dnnl::reorder(user_src, own_src).execute(stream, user_src, own_src);
  dnnl::reorder(user_weights, own_weights).execute(stream, user_weights, own_weights);
  dnnl::convolution_forward(pd).execute(stream, {{DNNL_ARG_SRC, own_src},
                                                 {DNNL_ARG_WEIGHTS, own_weights},
                                                 {DNNL_ARG_BIAS, user_bias},
                                                 {DNNL_ARG_DST, own_dst}});
  dnnl::reorder(own_dst, user_dst).execute(stream, own_dst, user_dst);
  stream.wait();

  check_result();
  report();
}
