// Trains convolution -> ReLU -> inner product to tell a horizontal line from a vertical one in a
// noisy image, by gradient descent on the squared error.
#include <algorithm>
#include <dnnl.hpp>
#include <iostream>
#include <random>

using dnnl::algorithm;
using dnnl::memory;
using Tag = memory::format_tag;
constexpr memory::dim kBatch = 32, kSide = 8, kFeatures = 16;
constexpr int kSteps = 200;
constexpr float kLearningRate = 0.01F;

// Values, and the loss's gradient with respect to them, in one layout.
struct Tensor {
  Tensor(const dnnl::engine& cpu, const memory::dims& dims, Tag tag)
      : desc(dims, memory::data_type::f32, tag), value(desc, cpu), gradient(desc, cpu) {}
  float* values() const { return static_cast<float*>(value.get_data_handle()); }
  float* gradients() const { return static_cast<float*>(gradient.get_data_handle()); }
  size_t size() const { return desc.get_size() / sizeof(float); }

  memory::desc desc;
  memory value, gradient;
};

void randomize(const Tensor& tensor, std::mt19937& random) {
  std::normal_distribution<float> normal(0.0F, 0.1F);
  std::generate_n(tensor.values(), tensor.size(), [&] { return normal(random); });
}

// Even images get a horizontal line, and odd ones a vertical line.
void draw(const Tensor& images, std::mt19937& random) {
  randomize(images, random);
  for (memory::dim n = 0; n < kBatch; ++n) {
    float* image = images.values() + n * kSide * kSide;
    const auto place = static_cast<memory::dim>(random() % kSide);
    for (memory::dim i = 0; i < kSide; ++i)
      image[n % 2 == 0 ? place * kSide + i : i * kSide + place] += 1.0F;
  }
}

// Against targets of +1 for even images and -1 for odd ones. Sets the scores' gradient.
float mean_squared_error(const Tensor& scores) {
  float loss = 0;
  for (memory::dim n = 0; n < kBatch; ++n) {
    const float error = scores.values()[n] - (n % 2 == 0 ? 1.0F : -1.0F);
    loss += error * error / kBatch;
    scores.gradients()[n] = 2 * error / kBatch;
  }
  return loss;
}

int main() try {
  const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  dnnl::stream stream(cpu);
  const Tensor images(cpu, {kBatch, 1, kSide, kSide}, Tag::nhwc);
  const Tensor filters(cpu, {kFeatures, 1, 3, 3}, Tag::hwio);
  const Tensor features(cpu, {kBatch, kFeatures, kSide, kSide}, Tag::nhwc);
  const Tensor readout(cpu, {1, kFeatures, kSide, kSide}, Tag::ohwi);
  const Tensor scores(cpu, {kBatch, 1}, Tag::nc);

  // Each backward pass is planned with its forward pass as a hint.
  constexpr auto kTraining = dnnl::prop_kind::forward_training;
  constexpr auto kRelu = algorithm::eltwise_relu_use_dst_for_bwd;  // So it can run in place.
  const memory::dims ones{1, 1};                                   // The strides and the padding.
  const dnnl::convolution_forward::primitive_desc convolve_plan(
      cpu, kTraining, algorithm::convolution_auto, images.desc, filters.desc, features.desc, ones,
      ones, ones);
  const dnnl::eltwise_forward::primitive_desc relu_plan(cpu, kTraining, kRelu, features.desc,
                                                        features.desc, 0.0F);
  const dnnl::inner_product_forward::primitive_desc score_plan(cpu, kTraining, features.desc,
                                                               readout.desc, scores.desc);
  const dnnl::convolution_forward convolve(convolve_plan);
  const dnnl::eltwise_forward relu(relu_plan);
  const dnnl::inner_product_forward score(score_plan);
  const dnnl::inner_product_backward_weights readout_gradient(
      {cpu, features.desc, readout.desc, scores.desc, score_plan});
  const dnnl::inner_product_backward_data features_gradient(
      {cpu, features.desc, readout.desc, scores.desc, score_plan});
  const dnnl::eltwise_backward relu_gradient(
      {cpu, kRelu, features.desc, features.desc, features.desc, 0.0F, relu_plan});
  const dnnl::convolution_backward_weights filters_gradient(
      {cpu, algorithm::convolution_auto, images.desc, filters.desc, features.desc, ones, ones, ones,
       convolve_plan});

  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): every run is to be the same.
  randomize(filters, random);
  randomize(readout, random);
  for (int step = 0; step <= kSteps; ++step) {
    draw(images, random);
    convolve.execute(stream, {{DNNL_ARG_SRC, images.value},
                              {DNNL_ARG_WEIGHTS, filters.value},
                              {DNNL_ARG_DST, features.value}});
    relu.execute(stream, {{DNNL_ARG_SRC, features.value}, {DNNL_ARG_DST, features.value}});
    score.execute(stream, {{DNNL_ARG_SRC, features.value},
                           {DNNL_ARG_WEIGHTS, readout.value},
                           {DNNL_ARG_DST, scores.value}});
    stream.wait();
    const float loss = mean_squared_error(scores);
    if (step % 20 == 0) std::cout << "step " << step << ": loss " << loss << '\n';

    readout_gradient.execute(stream, {{DNNL_ARG_SRC, features.value},
                                      {DNNL_ARG_DIFF_DST, scores.gradient},
                                      {DNNL_ARG_DIFF_WEIGHTS, readout.gradient}});
    features_gradient.execute(stream, {{DNNL_ARG_DIFF_DST, scores.gradient},
                                       {DNNL_ARG_WEIGHTS, readout.value},
                                       {DNNL_ARG_DIFF_SRC, features.gradient}});
    relu_gradient.execute(stream, {{DNNL_ARG_DST, features.value},
                                   {DNNL_ARG_DIFF_DST, features.gradient},
                                   {DNNL_ARG_DIFF_SRC, features.gradient}});
    filters_gradient.execute(stream, {{DNNL_ARG_SRC, images.value},
                                      {DNNL_ARG_DIFF_DST, features.gradient},
                                      {DNNL_ARG_DIFF_WEIGHTS, filters.gradient}});
    stream.wait();
    for (const Tensor* weights : {&filters, &readout}) {
      for (size_t i = 0; i < weights->size(); ++i)
        weights->values()[i] -= kLearningRate * weights->gradients()[i];
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
