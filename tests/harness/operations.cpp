#include "harness/operations.hpp"

#include <algorithm>

#include "harness/tensor.hpp"

namespace harness {
namespace {

using Attributes = dnnl::primitive_attr;

Dims concatenated(Dims first, const Dims& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Dims broadcast_together(Dims first, const Dims& second) {
  for (size_t axis = 0; axis < first.size(); ++axis)
    if (first[axis] == 1) first[axis] = second[axis];
  return first;
}

std::string describe_window(const Axes& axes, Algorithm algorithm, Propagation propagation) {
  const auto list = [&](auto field) { return join(each(axes, field), ','); };
  return text(name_of(algorithm), propagation == Propagation::forward_training ? " training" : "",
              " kernel=", list(&Axis::kernel), " strides=", list(&Axis::stride),
              " dilation=", list(&Axis::gap), " padding=", list(&Axis::before), '/',
              list(&Axis::after));
}

void add_plain(Random& random, Problem& problem, const std::map<int, Dims>& operands) {
  for (const auto& [arg, dims] : operands) problem.add(random, arg, dense(dims));
}

template <class Primitive>
dnnl::primitive_desc_base create_convolution(const Convolution& shape, const Problem& p,
                                             const Attributes& attributes) {
  const Axes& axes = shape.axes;
  return typename Primitive::primitive_desc(
      cpu(), shape.propagation, shape.algorithm, p.desc(kSrc), p.desc(kWeights), p.desc(kBias),
      p.desc(kDst), each(axes, &Axis::stride), each(axes, &Axis::gap), each(axes, &Axis::before),
      each(axes, &Axis::after), attributes);
}

}  // namespace

Problem convolution_problem(Random& random, const Convolution& shape) {
  const bool backwards = shape.algorithm == Algorithm::deconvolution_direct;
  Problem problem{
      (backwards ? "deconvolution " : "convolution ") +
          describe_window(shape.axes, shape.algorithm, shape.propagation),
      std::bind_front(backwards ? create_convolution<dnnl::deconvolution_forward>
                                : create_convolution<dnnl::convolution_forward>,
                      shape),
      [=](const Problem& p) { return reference::convolution(p, shape.axes, shape.algorithm); }};

  Dims src = each(shape.axes, &Axis::input), dst = each(shape.axes, &Axis::output);
  if (backwards) std::swap(src, dst);
  Dims weights = concatenated({shape.outputs, shape.inputs}, each(shape.axes, &Axis::kernel));
  if (shape.groups > 0) weights.insert(weights.begin(), shape.groups);
  const int64_t groups = std::max<int64_t>(shape.groups, 1);
  add_plain(random, problem,
            {{kSrc, concatenated({shape.batch, groups * shape.inputs}, src)},
             {kWeights, weights},
             {kDst, concatenated({shape.batch, groups * shape.outputs}, dst)}});
  return problem;
}

Problem pooling_problem(Random& random, const Pooling& shape) {
  const Axes& axes = shape.axes;
  Problem problem{"pooling " + describe_window(axes, shape.algorithm, shape.propagation),
                  [=](const Problem& p, const Attributes& attributes) {
                    return dnnl::pooling_forward::primitive_desc(
                        cpu(), shape.propagation, shape.algorithm, p.desc(kSrc), p.desc(kDst),
                        each(axes, &Axis::stride), each(axes, &Axis::kernel),
                        each(axes, &Axis::gap), each(axes, &Axis::before), each(axes, &Axis::after),
                        attributes);
                  },
                  [=](const Problem& p) { return reference::pooling(p, axes, shape.algorithm); }};
  const Dims planes{shape.batch, shape.channels};
  add_plain(random, problem,
            {{kSrc, concatenated(planes, each(axes, &Axis::input))},
             {kDst, concatenated(planes, each(axes, &Axis::output))}});
  return problem;
}

Problem inner_product_problem(Random& random, const Dims& src, int64_t outputs) {
  const auto propagation =
      random.pick({Propagation::forward_inference, Propagation::forward_training});
  Problem problem{
      propagation == Propagation::forward_training ? "inner_product training" : "inner_product",
      [=](const Problem& p, const Attributes& attributes) {
        return dnnl::inner_product_forward::primitive_desc(cpu(), propagation, p.desc(kSrc),
                                                           p.desc(kWeights), p.desc(kBias),
                                                           p.desc(kDst), attributes);
      },
      [](const Problem& p) {
        return reference::convolution(p, {}, Algorithm::convolution_direct);
      }};
  Dims weights = src;
  weights[0] = outputs;
  add_plain(random, problem, {{kSrc, src}, {kWeights, weights}, {kDst, {src[0], outputs}}});
  return problem;
}

Problem matmul_problem(Random& random, const Dims& src, const Dims& weights) {
  Problem problem{"matmul",
                  [](const Problem& p, const Attributes& attributes) {
                    return dnnl::matmul::primitive_desc(cpu(), p.desc(kSrc), p.desc(kWeights),
                                                        p.desc(kBias), p.desc(kDst), attributes);
                  },
                  reference::matmul};
  Dims dst = broadcast_together(src, weights);
  dst.rbegin()[1] = src.rbegin()[1];
  dst.back() = weights.back();
  add_plain(random, problem, {{kSrc, src}, {kWeights, weights}, {kDst, dst}});
  return problem;
}

Problem reorder_problem(Random& random, const Dims& dims) {
  Problem problem{"reorder",
                  [](const Problem& p, const Attributes& attributes) {
                    return dnnl::reorder::primitive_desc(cpu(), p.desc(kSrc), cpu(), p.desc(kDst),
                                                         attributes);
                  },
                  [](const Problem& p) { return reference::operand(p, kSrc); }};
  add_plain(random, problem, {{kSrc, dims}, {kDst, dims}});
  return problem;
}

Problem eltwise_problem(Random& random, const Dims& dims, const PostOp& function) {
  const auto propagation =
      random.pick({Propagation::forward_inference, Propagation::forward_training});
  Problem problem{
      text("eltwise ", name_of(function.algorithm), ':', function.alpha, ':', function.beta),
      [=](const Problem& p, const Attributes& attributes) {
        return dnnl::eltwise_forward::primitive_desc(cpu(), propagation, function.algorithm,
                                                     p.desc(kSrc), p.desc(kDst), function.alpha,
                                                     function.beta, attributes);
      },
      [=](const Problem& p) {
        std::vector<Value> values = reference::operand(p, kSrc);
        for (Value& x : values) x = eltwise(function.algorithm, x, function.alpha, function.beta);
        return values;
      }};
  add_plain(random, problem, {{kSrc, dims}, {kDst, dims}});
  return problem;
}

Problem binary_problem(Random& random, Algorithm algorithm, const Dims& first, const Dims& second) {
  using Descriptor = dnnl::binary::primitive_desc;
  const bool selects = algorithm == Algorithm::binary_select;
  Problem problem{"binary " + name_of(algorithm),
                  [=](const Problem& p, const Attributes& attributes) {
                    const Desc a = p.desc(kSrc), b = p.desc(kSrc1), dst = p.desc(kDst);
                    return selects ? Descriptor(cpu(), algorithm, a, b, p.desc(kCondition), dst,
                                                attributes)
                                   : Descriptor(cpu(), algorithm, a, b, dst, attributes);
                  },
                  [=](const Problem& p) { return reference::binary(p, algorithm); }};
  const Dims dst = broadcast_together(first, second);
  add_plain(random, problem, {{kSrc, first}, {kSrc1, second}, {kDst, dst}});
  if (selects) problem.add(random, kCondition, dense(dst, "", DataType::s8));
  return problem;
}

void add_bias(Random& random, Problem& problem) {
  problem.add(random, kBias, dense({problem.dims(kDst)[1]}));
}

}  // namespace harness
