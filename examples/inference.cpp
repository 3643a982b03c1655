// One residual layer, relu(convolution(x) + bias + x), as a single primitive. The library picks the
// layouts, and the weights are converted once, ahead of all runs.
#include <dnnl.hpp>
#include <iostream>
#include <vector>

using dnnl::memory;
using Tag = memory::format_tag;
constexpr auto kF32 = memory::data_type::f32;
constexpr memory::dim kChannels = 64, kSide = 28;

// The tensor in the layout that a primitive wants: itself if it is so already, else a copy.
memory in_layout(memory tensor, const memory::desc& wanted, const dnnl::stream& stream) {
  if (tensor.get_desc() == wanted) return tensor;
  memory copy(wanted, stream.get_engine());
  dnnl::reorder(tensor, copy).execute(stream, tensor, copy);
  return copy;
}

int main() try {
  const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  dnnl::stream stream(cpu);

  // The program's own buffers: an image of ones, and filters that average their window.
  const memory::dims image_dims{1, kChannels, kSide, kSide},
      filter_dims{kChannels, kChannels, 3, 3};
  std::vector<float> image(kChannels * kSide * kSide, 1.0F);
  std::vector<float> filters(kChannels * kChannels * 9, 1.0F / (kChannels * 9));
  std::vector<float> offsets(kChannels, -1.5F);
  const memory::desc nchw(image_dims, kF32, Tag::nchw);
  const memory bias({{kChannels}, kF32, Tag::x}, cpu, offsets.data());

  // `any` leaves a layout to the library, and `convolution_auto` the algorithm.
  const memory::desc any_image(image_dims, kF32, Tag::any),
      any_filters(filter_dims, kF32, Tag::any);
  dnnl::post_ops chain;
  chain.append_binary(dnnl::algorithm::binary_add, any_image);
  chain.append_eltwise(dnnl::algorithm::eltwise_relu, 0.0F, 0.0F);
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(chain);
  const dnnl::convolution_forward::primitive_desc plan(
      cpu, dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_auto, any_image,
      any_filters, bias.get_desc(), any_image, /*strides=*/{1, 1}, /*padding_l=*/{1, 1},
      /*padding_r=*/{1, 1}, attributes);
  const dnnl::convolution_forward layer(plan);
  const memory weights =
      in_layout({{filter_dims, kF32, Tag::oihw}, cpu, filters.data()}, plan.weights_desc(), stream);

  // The rest is done for each image.
  constexpr int kShortcut = DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | DNNL_ARG_SRC_1;
  const memory src = in_layout({nchw, cpu, image.data()}, plan.src_desc(), stream);
  const memory shortcut =
      in_layout(src, plan.query_md(dnnl::query::exec_arg_md, kShortcut), stream);
  const memory dst(plan.dst_desc(), cpu);
  layer.execute(stream, {{DNNL_ARG_SRC, src},
                         {DNNL_ARG_WEIGHTS, weights},
                         {DNNL_ARG_BIAS, bias},
                         {kShortcut, shortcut},
                         {DNNL_ARG_DST, dst}});
  const memory result = in_layout(dst, nchw, stream);
  stream.wait();

  // A window at the corner holds 4 pixels, one on the edge 6 and one inside 9.
  const auto* values = static_cast<const float*>(result.get_data_handle());
  std::cout << dnnl::version()->hash << " ran " << plan.impl_info_str() << "\ncorner " << values[0]
            << "\nedge " << values[1] << "\ninside " << values[kSide + 1] << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
