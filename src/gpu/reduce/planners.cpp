// Reduction, softmax, normalization and PReLU's gradient, each as one fold or two.
#include "gpu/planners.hpp"

#include "gpu/reduce/fold.hpp"
#include "ops/attention.hpp"
#include "ops/reductions.hpp"

namespace tilednn::gpu {
namespace {

/// The source's axes. Groups take the place of channels, and a last axis counts within a group.
Domain normalization_domain(const Operation& op) {
  Domain domain = Domain::of(op, DNNL_ARG_SRC);
  const int axes = op.layout(DNNL_ARG_SRC).ndims;
  const bool has_groups = op.kind == dnnl_group_normalization;
  const int channels = op.kind == dnnl_layer_normalization ? axes - 1 : 1;
  const Dim group = has_groups ? domain.sizes[channels] / op.size : 1;
  domain.sizes[channels] /= group;
  domain.sizes.push_back(group);

  domain.strides_of = [=, kind = op.kind](const Argument& argument) {
    const bool is_statistic = argument.id == DNNL_ARG_MEAN || argument.id == DNNL_ARG_VARIANCE;
    const bool is_by_channel =
        is_statistic ? kind == dnnl_batch_normalization : argument.layout.ndims == 1;
    Strides strides = strides_of(argument.layout);
    if (is_by_channel) strides.insert(strides.begin(), channels, 0);
    strides.resize(axes + 1);
    if (is_statistic) return strides;
    strides[axes] = strides[channels];
    strides[channels] *= group;
    return strides;
  };
  return domain;
}

Fold start_normalization(const Gpu& gpu, const Operation& op, const Domain& domain) {
  Fold fold(gpu, op, op.is_backward() ? "normalization_gradient" : "normalization", domain);
  fold.constant("CENTERED", !(op.flags & dnnl_rms_norm));
  fold.constant("GIVEN", (op.flags & dnnl_use_global_stats) != 0);
  fold.real("epsilon", op.epsilon);
  fold.argument("src", DNNL_ARG_SRC);
  fold.argument("diff_dst", DNNL_ARG_DIFF_DST);
  fold.argument("mean", DNNL_ARG_MEAN);
  fold.argument("variance", DNNL_ARG_VARIANCE);
  fold.argument("passed", DNNL_ARG_WORKSPACE);
  return fold;
}

void write_parameters(Fold& fold) {
  fold.argument("diff_scale", DNNL_ARG_DIFF_SCALE);
  fold.argument("diff_shift", DNNL_ARG_DIFF_SHIFT);
}

void add_normalization_gradient(ops::Program& program, const Gpu& gpu, const Operation& op) {
  const Domain domain = normalization_domain(op);
  const bool rows_are_channels = op.kind == dnnl_batch_normalization;
  const bool has_parameters = op.has(DNNL_ARG_DIFF_SCALE) || op.has(DNNL_ARG_DIFF_SHIFT);
  // First, since the source's gradient may overwrite the destination's.
  if (has_parameters && !rows_are_channels) {
    const int axes = op.layout(DNNL_ARG_SRC).ndims;
    Domain by_channel = domain;
    by_channel.reduced = ~(1u << axes | 1u << (op.kind == dnnl_group_normalization ? 1 : axes - 1));
    Fold fold = start_normalization(gpu, op, by_channel);
    fold.constant("ROWS_ARE_CHANNELS", 1);
    write_parameters(fold);
    fold.add_to(program, "reduce", {2});
  }

  Fold fold = start_normalization(gpu, op, domain);
  fold.constant("ROWS_ARE_CHANNELS", rows_are_channels);
  if (rows_are_channels) write_parameters(fold);
  fold.argument("scale", DNNL_ARG_SCALE);
  fold.argument("diff_src", DNNL_ARG_DIFF_SRC);
  fold.argument("diff_addend", DNNL_ARG_DIFF_SRC_1);
  const bool folds = !(op.flags & dnnl_use_global_stats) || (has_parameters && rows_are_channels);
  fold.add_to(program, "reduce", {folds ? 2 : 0, true});
}

}  // namespace

void add_reduction(ops::Program& program, const Gpu& gpu, Operation& op) {
  Fold fold(gpu, op, "reduction", Domain::of(op, DNNL_ARG_SRC));
  fold.constant("MAXIMUM", op.algorithm == dnnl_reduction_max);
  fold.constant("MINIMUM", op.algorithm == dnnl_reduction_min);
  fold.constant("PRODUCT", op.algorithm == dnnl_reduction_mul);
  fold.constant("MEAN", op.algorithm == dnnl_reduction_mean);
  if (const std::optional<ops::Norm> norm = ops::norm_of(op)) {
    const auto if_simple = [](double power) { return power == 1 ? 1 : power == 2 ? 2 : 0; };
    fold.constant("POWER", if_simple(op.p));
    fold.constant("DEGREE", if_simple(norm->degree));
    fold.real("power", op.p);
    fold.real("root", 1 / norm->degree);
    fold.real("least", norm->least);
    fold.real("addend", norm->addend);
  }
  fold.argument("src", DNNL_ARG_SRC);
  fold.epilogue();
  fold.add_to(program, "reduce", {});
}

void add_softmax(ops::Program& program, const Gpu& gpu, Operation& op) {
  const bool is_backward = op.is_backward();
  const int given = is_backward ? DNNL_ARG_DIFF_DST : DNNL_ARG_SRC;
  Fold fold(gpu, op, is_backward ? "softmax_gradient" : "softmax", Domain::of(op, given));
  fold.constant("LOGARITHM", op.algorithm == dnnl_softmax_log);
  fold.constant("INF_AS_ZERO", op.algorithm == ops::kSoftmaxInfAsZero);
  fold.argument(is_backward ? "diff_dst" : "src", given);
  if (is_backward) fold.argument("result", DNNL_ARG_DST);
  fold.epilogue();
  fold.add_to(program, "reduce", {2, true});
}

void add_normalization(ops::Program& program, const Gpu& gpu, Operation& op) {
  if (op.is_backward()) return add_normalization_gradient(program, gpu, op);
  Fold fold = start_normalization(gpu, op, normalization_domain(op));
  fold.constant("RELU", (op.flags & (dnnl_fuse_norm_relu | dnnl_fuse_norm_add_relu)) != 0);
  fold.argument("scale", DNNL_ARG_SCALE);
  fold.argument("shift", DNNL_ARG_SHIFT);
  fold.argument("addend", DNNL_ARG_SRC_1);
  fold.epilogue();
  fold.add_to(program, "reduce", {op.flags & dnnl_use_global_stats ? 0 : 3, true});
}

void add_prelu_gradient(ops::Program& program, const Gpu& gpu, Operation& op) {
  Fold fold(gpu, op, "slopes_gradient", Domain::of(op, DNNL_ARG_SRC));
  fold.argument("src", DNNL_ARG_SRC);
  fold.argument("slopes", DNNL_ARG_WEIGHTS);
  fold.argument("diff_dst", DNNL_ARG_DIFF_DST);
  fold.argument("diff_src", DNNL_ARG_DIFF_SRC);
  fold.argument("diff_slopes", DNNL_ARG_DIFF_WEIGHTS);
  fold.add_to(program, "reduce", {});
}

}  // namespace tilednn::gpu
