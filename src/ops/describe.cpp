#include "ops/describe.hpp"

#include <sstream>
#include <utility>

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

template <class Test>
int mask_of(const Layout& layout, Test test) {
  int mask = 0;
  for (int axis = 0; axis < layout.ndims; ++axis) mask |= test(layout.dims[axis]) << axis;
  return mask;
}

int varying_axes(const Layout& layout) {
  return mask_of(layout, [](Dim size) { return size != 1; });
}

int runtime_axes(const Layout& layout) {
  return mask_of(layout, [](Dim size) { return size == kRuntime; });
}

std::string tag_of(const Layout& layout) {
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
    out << "::f0";
    return;
  }
  out << tag_of(layout) << ':';
  Layout from_start = layout;
  from_start.offset = 0;
  if (!is_dense(from_start)) out << Sizes{std::span(layout.strides).first(layout.ndims)};
  out << ":f0";
}

void put_tensors(std::ostream& out, const Operation& op) {
  Separator space{" "};
  const auto put = [&](const char* label, int tensor) {
    const int id = op.has(tensor) ? tensor : gradient_id(tensor);
    if (!op.has(id)) return;
    const Argument& argument = op.arguments[op.slot(id)];
    out << space << label << ':';
    put_layout(out,
               id == DNNL_ARG_BIAS ? channel_bias(op).value_or(argument.layout) : argument.layout,
               argument.was_any);
  };
  if (op.kind == dnnl_eltwise) return put("data", DNNL_ARG_SRC);
  for (const int id : {DNNL_ARG_SRC_0, DNNL_ARG_SRC_1, DNNL_ARG_SRC_2}) put("src", id);
  put("wei", DNNL_ARG_WEIGHTS);
  put("bia", DNNL_ARG_BIAS);
  if (op.kind == dnnl_matmul) {
    if (op.has(DNNL_ARG_BIAS)) out << "_mask" << varying_axes(op.layout(DNNL_ARG_BIAS));
  } else if (op.has(DNNL_ARG_WEIGHTS) && !op.has(DNNL_ARG_BIAS)) {
    out << " bia:undef::undef:::";
  }
  put("dst", DNNL_ARG_DST);
  put("ws", DNNL_ARG_WORKSPACE);
}

void put_post_op(std::ostream& out, const PostOp& post_op) {
  if (post_op.kind == dnnl_sum) {
    const bool typed = post_op.type != dnnl_data_type_undef;
    out << "sum";
    if (post_op.alpha != 1 || typed) out << ':' << post_op.alpha;
    if (typed) out << ':' << post_op.zero_point << ':' << name_of(post_op.type);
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

void put_attributes(std::ostream& out, const Attributes& attributes) {
  Separator space{" "};
  if (attributes.scratchpad_mode == dnnl_scratchpad_mode_user)
    out << space << "attr-scratchpad:user";
  if (attributes.fpmath_mode != dnnl_fpmath_mode_strict || attributes.fpmath_covers_integers)
    out << space << "attr-fpmath:" << name_of(attributes.fpmath_mode)
        << (attributes.fpmath_covers_integers ? ":true" : "");
  if (attributes.accumulation_mode != dnnl_accumulation_mode_strict)
    out << space << "attr-acc-mode:" << name_of(attributes.accumulation_mode);
  if (attributes.deterministic) out << space << "attr-deterministic:1";

  if (!attributes.scales.empty()) out << space << "attr-scales:";
  Separator between_scales{"+"};
  for (const Quantization& scales : attributes.scales) {
    const char* source = scales.id == DNNL_ARG_SRC_0 ? "src0" : "src1";
    out << between_scales
        << (scales.id == DNNL_ARG_DST       ? "dst"
            : scales.id == DNNL_ARG_WEIGHTS ? "wei"
                                            : source)
        << ':' << scales.mask << ':' << name_of(scales.type);
  }

  if (!attributes.post_ops.empty()) out << space << "attr-post-ops:";
  Separator between_post_ops{"+"};
  for (const PostOp& post_op : attributes.post_ops) put_post_op(out << between_post_ops, post_op);
}

void put_auxiliary(std::ostream& out, const Operation& op) {
  if (op.algorithm != dnnl_alg_kind_undef) out << "alg:" << name_of(op.algorithm);
  if (op.kind == dnnl_eltwise) out << " alpha:" << op.alpha << " beta:" << op.beta;
  if (op.kind != dnnl_matmul) return;
  const int src = runtime_axes(op.layout(DNNL_ARG_SRC));
  const int weights = runtime_axes(op.layout(DNNL_ARG_WEIGHTS));
  if (src || weights) out << "runtime_dims_masks:" << src << ':' << weights;
}

/// The letter of an axis that is depth, height or width.
char spatial_letter(const Layout& layout, int axis) { return "whd"[layout.ndims - 1 - axis]; }

void put_window(std::ostream& out, const Operation& op) {
  const Layout &src = op.layout(in_pass(op, DNNL_ARG_SRC)),
               &dst = op.layout(in_pass(op, DNNL_ARG_DST));
  const Window& window = op.window;
  for (int i = 0; i < window.axes; ++i) {
    const char x = spatial_letter(src, 2 + i);
    out << "_i" << x << src.dims[2 + i] << 'o' << x << dst.dims[2 + i] << 'k' << x
        << window.kernel[i] << 's' << x << window.strides[i] << 'd' << x << window.dilations[i]
        << 'p' << x << window.padding_l[i];
  }
}

void put_problem(std::ostream& out, const Operation& op) {
  const Layout &src = op.arguments[0].layout, &dst = op.layout(in_pass(op, DNNL_ARG_DST));
  switch (op.kind) {
    case dnnl_convolution:
    case dnnl_deconvolution:
      if (const Layout& weights = op.layout(in_pass(op, DNNL_ARG_WEIGHTS));
          weights.ndims > src.ndims)
        out << 'g' << weights.dims[0];
      out << "mb" << src.dims[0] << "_ic" << src.dims[1] << "oc" << dst.dims[1];
      return put_window(out, op);
    case dnnl_pooling:
      out << "mb" << src.dims[0] << "ic" << src.dims[1];
      return put_window(out, op);
    case dnnl_inner_product:
      out << "mb" << src.dims[0] << "ic" << src.dims[1];
      for (int axis = 2; axis < src.ndims; ++axis)
        out << 'i' << spatial_letter(src, axis) << src.dims[axis];
      out << "oc" << dst.dims[1];
      return;
    default:
      out << Sizes{(op.has(DNNL_ARG_SRC) ? op.layout(DNNL_ARG_SRC) : src).shape()};
      for (const int id : {DNNL_ARG_WEIGHTS, DNNL_ARG_SRC_1, DNNL_ARG_SRC_2})
        if (op.has(id)) out << ':' << Sizes{op.layout(id).shape()};
  }
}

}  // namespace

std::string describe(const Operation& op, const Operation& declared) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  put_tensors(out << name_of(op.propagation) << ',', op);
  put_attributes(out << ',', declared.attributes);
  put_auxiliary(out << ',', declared);
  put_problem(out << ',', op);
  return out.str();
}

std::optional<Layout> channel_bias(const Operation& op) {
  const int id = in_pass(op, DNNL_ARG_BIAS);
  if (op.kind == dnnl_matmul || op.kind == dnnl_rnn || !op.has(id)) return std::nullopt;
  const Layout& row = op.layout(id);
  Layout bias = Layout::strided({&row.dims[1], 1}, row.type, {&row.strides[1], 1});
  bias.offset = row.offset;
  return bias;
}

}  // namespace tilednn::ops
