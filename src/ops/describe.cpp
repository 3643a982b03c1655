#include "ops/describe.hpp"

#include <utility>

#include "core/text.hpp"
#include "ops/table.hpp"

namespace tilednn::ops {
namespace {

/// Prints as nothing the first time, and as its text after that.
struct Separator {
  const char* text;
  bool started = false;
};

std::ostream& operator<<(std::ostream& out, Separator& separator) {
  return std::exchange(separator.started, true) ? out << separator.text : out;
}

int varying_axes(const Layout& layout) {
  int mask = 0;
  for (int axis = 0; axis < layout.ndims; ++axis) mask |= (layout.dims[axis] != 1) << axis;
  return mask;
}

std::string tag_of(const Layout& layout) {
  if (layout.ndims == 0) return "undef";
  if (layout.is_any()) return "any";
  if (std::ranges::count(layout.strides, kRuntime)) return "*";
  std::string tag;
  for (const int axis : layout.order())
    tag += static_cast<char>((layout.block_of(axis) > 1 ? 'A' : 'a') + axis);
  for (int i = 0; i < layout.blocks; ++i)
    tag += std::to_string(layout.block_sizes[i]) + static_cast<char>('a' + layout.block_axes[i]);
  return tag;
}

/// Whether the tag alone says where every element is.
bool is_dense(const Layout& layout) {
  if (layout.has_runtime_values() || layout.elements() == 0) return true;
  return layout == Layout::spelled(layout.shape(), layout.type, tag_of(layout));
}

/// "type:flags:kind:tag:strides:extra"
void put_layout(std::ostream& out, const Layout& layout, bool was_any) {
  out << name_of(layout.type) << ':' << (was_any ? "a" : "")
      << (layout.padded_dims != layout.dims ? "p" : "") << (layout.offset ? "0" : "") << ':'
      << name_of(layout.kind) << ':';
  if (layout.kind != dnnl_blocked) {
    if (layout.is_sparse()) out << name_of(layout.sparsity.encoding);
    out << "::f0";
    return;
  }
  out << tag_of(layout) << ':';
  Layout from_start = layout;
  from_start.offset = 0;
  if (!is_dense(from_start)) out << Sizes{std::span(layout.strides).first(layout.ndims)};
  out << ":f0";
}

/// A tensor in a line. Where a pass lacks the tensor, its gradient stands in.
struct Field {
  const char* label;
  int id;
  bool shows_absence = false;
};

std::vector<Field> recurrent_fields() {
  return {{"src_layer", DNNL_ARG_SRC_LAYER},
          {"src_iter", DNNL_ARG_SRC_ITER},
          {"wei_layer", DNNL_ARG_WEIGHTS_LAYER},
          {"wei_iter", DNNL_ARG_WEIGHTS_ITER},
          {"wei_peephole", DNNL_ARG_WEIGHTS_PEEPHOLE},
          {"wei_proj", DNNL_ARG_WEIGHTS_PROJECTION},
          {"bias", DNNL_ARG_BIAS},
          {"dst_layer", DNNL_ARG_DST_LAYER},
          {"dst_iter", DNNL_ARG_DST_ITER}};
}

std::vector<Field> fields_of(const Operation& op) {
  const Field src{"src", DNNL_ARG_SRC}, dst{"dst", DNNL_ARG_DST}, weights{"wei", DNNL_ARG_WEIGHTS};
  const Field diff_src{"diff_src", DNNL_ARG_DIFF_SRC};
  switch (op.kind) {
    case dnnl_eltwise:
    case dnnl_batch_normalization:
    case dnnl_lrn:
    case dnnl_prelu:
      return {{"data", op.has(DNNL_ARG_SRC) ? DNNL_ARG_SRC : DNNL_ARG_DST},
              weights,
              {"diff", DNNL_ARG_DIFF_SRC},
              {"diff_wei", DNNL_ARG_DIFF_WEIGHTS}};
    case dnnl_shuffle:
      return {{"data", DNNL_ARG_SRC}};
    case dnnl_softmax:
      return {src, dst, {"diff_dst", DNNL_ARG_DIFF_DST}};
    case dnnl_group_normalization:
      return {src, dst, diff_src};
    case dnnl_layer_normalization:
      return {src,
              dst,
              {"stats", DNNL_ARG_VARIANCE, true},
              {"scale", DNNL_ARG_SCALE},
              {"shift", DNNL_ARG_SHIFT},
              diff_src,
              {"diff_scale", DNNL_ARG_DIFF_SCALE},
              {"diff_shift", DNNL_ARG_DIFF_SHIFT}};
    case dnnl_convolution:
    case dnnl_deconvolution:
    case dnnl_inner_product:
      return {src,
              weights,
              {"bia", DNNL_ARG_BIAS, true},
              {"src_fused", kBetweenConvolutions},
              {"wei_fused", DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_WEIGHTS},
              {"bia_fused", DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_BIAS},
              dst};
    case dnnl_rnn:
      return recurrent_fields();
    case dnnl_concat:
    case dnnl_sum: {
      std::vector<Field> fields;
      for (const Argument& source : sources_of(op)) fields.push_back({"src", source.id});
      fields.push_back(dst);
      return fields;
    }
    default:
      return {
          src, {"src", DNNL_ARG_SRC_1},   {"src", DNNL_ARG_SRC_2}, weights, {"bia", DNNL_ARG_BIAS},
          dst, {"ws", DNNL_ARG_WORKSPACE}};
  }
}

void put_tensors(std::ostream& out, const Operation& op) {
  Separator space{" "};
  const std::vector<Answer> answers = special_answers(op);
  const auto put = [&](const std::string& label, int id) {
    const Argument& argument = op.arguments[op.slot(id)];
    out << space << label << ':';
    const auto answer = std::ranges::find(answers, id, &Answer::id);
    put_layout(out, answer == answers.end() ? argument.layout : answer->layout, argument.was_any);
    if (op.kind == dnnl_matmul && id == DNNL_ARG_BIAS)
      out << "_mask" << varying_axes(argument.layout);
  };
  const std::vector<Field> fields = fields_of(op);
  for (const auto& [label, id, shows_absence] : fields) {
    const int gradient = id == DNNL_ARG_SHIFT ? DNNL_ARG_DIFF_SHIFT : gradient_id(id);
    if (op.has(id) || op.has(gradient))
      put(label, op.has(id) ? id : gradient);
    else if (shows_absence)
      out << space << label << ":undef::undef:::";
  }
  if (op.kind != dnnl_rnn) return;
  for (const Field& field : fields)
    if (op.has(gradient_id(field.id)))
      put(std::string("diff_") + field.label, gradient_id(field.id));
}

void put_post_op(std::ostream& out, const PostOp& post_op) {
  if (post_op.kind == dnnl_sum) {
    const bool typed = post_op.type != dnnl_data_type_undef;
    out << "sum";
    if (post_op.alpha != 1 || post_op.zero_point || typed) out << ':' << post_op.alpha;
    if (post_op.zero_point || typed) out << ':' << post_op.zero_point;
    if (typed) out << ':' << name_of(post_op.type);
  } else if (post_op.kind == dnnl_convolution) {
    const DepthwisePostOp& depthwise = post_op.depthwise;
    out << "dw:k" << depthwise.kernel << 's' << depthwise.stride << 'p' << depthwise.padding;
  } else if (post_op.kind == dnnl_prelu) {
    out << "prelu:" << post_op.mask;
  } else if (post_op.kind == dnnl_eltwise) {
    out << name_of(post_op.algorithm);
    if (post_op.alpha != 0 || post_op.beta != 0) out << ':' << post_op.alpha;
    if (post_op.beta != 0) out << ':' << post_op.beta;
  } else {
    const Layout& source = post_op.sources[0];
    const int mask = varying_axes(source);
    out << name_of(post_op.algorithm) << ':' << name_of(source.type) << ':' << mask;
    if (mask & (mask - 1)) out << ':' << tag_of(source);
  }
}

std::string scaled_tensor(int id) {
  if (id & DNNL_ARG_ATTR_POST_OP_DW)
    return "attr_post_op_dw_" + scaled_tensor(id & ~DNNL_ARG_ATTR_POST_OP_DW);
  if (id >= DNNL_ARG_MULTIPLE_SRC) return "msrc" + std::to_string(id - DNNL_ARG_MULTIPLE_SRC);
  if (id == DNNL_ARG_DST) return "dst";
  if (id == DNNL_ARG_DIFF_SRC) return "diff_src";
  if (id == DNNL_ARG_DIFF_WEIGHTS) return "diff_wei";
  return id == DNNL_ARG_WEIGHTS ? "wei" : "src" + std::to_string(id - DNNL_ARG_SRC_0);
}

void put_attributes(std::ostream& out, const Attributes& attributes) {
  Separator space{" "};
  if (attributes.scratchpad_mode == dnnl_scratchpad_mode_user)
    out << space << "attr-scratchpad:user";
  if (attributes.fpmath_mode != dnnl_fpmath_mode_strict || attributes.fpmath_covers_integers)
    out << space << "attr-fpmath:" << name_of(attributes.fpmath_mode)
        << (attributes.fpmath_covers_integers ? ":true" : "");
  if (attributes.accumulation_mode != dnnl_accumulation_mode_strict)
    out << space << "attr-acc-mode:" << name_of(attributes.accumulation_mode);
  if (!attributes.stochastically_rounded.empty()) out << space << "attr-rounding-mode:";
  Separator between_results{"+"};
  for (const int id : attributes.stochastically_rounded)
    out << between_results << scaled_tensor(id) << ":stochastic";
  if (attributes.deterministic) out << space << "attr-deterministic:1";

  const auto put_all = [&](const char* label, const std::vector<Quantization>& all) {
    if (!all.empty()) out << space << label;
    Separator between{"+"};
    for (const Quantization& given : all) {
      out << between << scaled_tensor(given.id) << ':' << given.mask << ':' << name_of(given.type);
      if (!given.groups.empty()) out << ':' << Sizes{given.groups};
      if (given.on_host) out << ":host_scalar";
      if (given.mode > dnnl_quantization_mode_static_sazp) out << ':' << name_of(given.mode);
    }
  };
  put_all("attr-scales:", attributes.scales);
  put_all("attr-zero-points:", attributes.zero_points);
  put_all("attr-precomputed-reductions:", attributes.precomputed_reductions);

  if (!attributes.post_ops.empty()) out << space << "attr-post-ops:";
  Separator between_post_ops{"+"};
  for (const PostOp& post_op : attributes.post_ops) put_post_op(out << between_post_ops, post_op);

  if (const auto& dropout = attributes.dropout)
    out << space << "attr-dropout:" << tag_of(dropout->mask) << ':' << name_of(dropout->seed_type)
        << ':' << dropout->has_offset << ':' << dropout->has_host_scalars;
}

}  // namespace

std::string describe(const Operation& op, const Operation& declared) {
  Text out;
  put_tensors(out << name_of(op.propagation) << ',', op);
  put_attributes(out << ',', declared.attributes);
  put_parameters(out << ',', declared);
  put_sizes(out << ',', op);
  return out.str();
}

}  // namespace tilednn::ops
