// Queries of primitive descriptors.
#include "api/primitive.hpp"
#include "core/names.hpp"
#include "gpu/opencl/programs.hpp"
#include "ops/describe.hpp"

using namespace tilednn;
using namespace tilednn::api;

namespace {

using Ids = SmallVector<int>;

/// The arguments that a query of sources, weights or destinations counts through.
Ids listed(const Operation& op, dnnl_query_t what) {
  const bool normalizes = op.normalizes();
  const bool reads_statistics = op.is_backward() || op.flags & dnnl_use_global_stats;
  const auto weights = [&](int first) {
    Ids ids;
    for (int id = first; id <= first + DNNL_ARG_BIAS - DNNL_ARG_WEIGHTS; ++id)
      if (id == first || op.has(id)) ids.push_back(id);
    return ids;
  };
  switch (what) {
    case dnnl_query_src_md:
      if (!normalizes) return {DNNL_ARG_SRC_0, DNNL_ARG_SRC_1, DNNL_ARG_SRC_2, DNNL_ARG_SRC_3};
      return reads_statistics ? Ids{DNNL_ARG_SRC, DNNL_ARG_MEAN, DNNL_ARG_VARIANCE}
                              : Ids{DNNL_ARG_SRC};
    case dnnl_query_dst_md:
      if (!normalizes) return {DNNL_ARG_DST_0, DNNL_ARG_DST_1, DNNL_ARG_DST_2};
      return reads_statistics ? Ids{DNNL_ARG_DST}
                              : Ids{DNNL_ARG_DST, DNNL_ARG_MEAN, DNNL_ARG_VARIANCE};
    case dnnl_query_weights_md:
      return normalizes ? Ids{DNNL_ARG_SCALE, DNNL_ARG_SHIFT} : weights(DNNL_ARG_WEIGHTS);
    case dnnl_query_diff_weights_md:
      return normalizes ? Ids{DNNL_ARG_DIFF_SCALE, DNNL_ARG_DIFF_SHIFT}
                        : weights(DNNL_ARG_DIFF_WEIGHTS);
    case dnnl_query_diff_src_md:
      return {DNNL_ARG_DIFF_SRC_0, DNNL_ARG_DIFF_SRC_1, DNNL_ARG_DIFF_SRC_2, DNNL_ARG_DIFF_SRC_3};
    case dnnl_query_diff_dst_md:
      return {DNNL_ARG_DIFF_DST_0, DNNL_ARG_DIFF_DST_1, DNNL_ARG_DIFF_DST_2};
    default:
      return {what == dnnl_query_workspace_md ? DNNL_ARG_WORKSPACE : DNNL_ARG_SCRATCHPAD};
  }
}

/// The argument that a query of a descriptor means, DNNL_ARG_UNDEF if there is no such one, or
/// nothing if `what` asks for something else.
std::optional<int> argument_of(const Operation& op, dnnl_query_t what, int index) {
  if (what == dnnl_query_exec_arg_md) return index;
  if (what < dnnl_query_src_md || what > dnnl_query_scratchpad_md) return std::nullopt;
  if (index < 0) return DNNL_ARG_UNDEF;
  if (what == dnnl_query_src_md && op.has(DNNL_ARG_MULTIPLE_SRC))
    return index < std::ssize(op.arguments) ? DNNL_ARG_MULTIPLE_SRC + index : DNNL_ARG_UNDEF;
  const Ids ids = listed(op, what);
  return index < ids.size() ? ids[index] : DNNL_ARG_UNDEF;
}

int count_arguments(const Operation& op, bool written) {
  return std::ranges::count_if(op.arguments, [&](const Argument& argument) {
    const int id = argument.id;
    const bool is_slopes = id % DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE == DNNL_ARG_WEIGHTS;
    return argument.written == written && !ops::is_internal(op, id) &&
           (ops::is_described(op, id) || (is_slopes && !(id >> kBufferShift)));
  });
}

/// Returns false if the primitive has no such property.
bool answer(const Primitive& primitive, dnnl_query_t what, int index, void* result) {
  const auto give = [&]<class T>(T value, bool has = true) {
    if (has) *static_cast<T*>(result) = value;
    return has;
  };
  const Operation& op = primitive.operation();
  if (const auto id = argument_of(op, what, index)) return give(&primitive.shown(*id));

  gpu::Executable* executable = primitive.executable();
  const bool slides = op.window.axes > 0;
  switch (what) {
    case dnnl_query_engine:
    case dnnl_query_scratchpad_engine:
      return give(&primitive.engine());
    case dnnl_query_reorder_src_engine:
      return give(&primitive.engine(DNNL_ARG_SRC), op.kind == dnnl_reorder);
    case dnnl_query_reorder_dst_engine:
      return give(&primitive.engine(DNNL_ARG_DST), op.kind == dnnl_reorder);
    case dnnl_query_primitive_kind:
      return give(op.kind);
    case dnnl_query_num_of_inputs_s32:
    case dnnl_query_num_of_outputs_s32:
      return give(count_arguments(op, what == dnnl_query_num_of_outputs_s32));
    case dnnl_query_memory_consumption_s64:
      return give(static_cast<Dim>(op.attributes.scratchpad_mode == dnnl_scratchpad_mode_library
                                       ? primitive.scratchpad_bytes()
                                       : 0));
    case dnnl_query_impl_info_str:
      return give(primitive.name());
    case dnnl_query_cache_blob_id_size_s64:
      return give(executable ? static_cast<Dim>(executable->blob_id().size()) : 0);
    case dnnl_query_cache_blob_id:
      return give(executable ? executable->blob_id().data() : nullptr);
    case dnnl_query_prop_kind:
      return give(op.propagation, op.propagation != dnnl_prop_kind_undef);
    case dnnl_query_alg_kind:
      return give(op.algorithm, op.algorithm != dnnl_alg_kind_undef && !op.is(dnnl_rnn));
    case dnnl_query_alpha_f32:
      return give(static_cast<float>(op.alpha), op.is(dnnl_eltwise, dnnl_lrn, dnnl_rnn));
    case dnnl_query_beta_f32:
      return give(static_cast<float>(op.beta), op.is(dnnl_eltwise, dnnl_lrn));
    case dnnl_query_epsilon_f32:
      return give(static_cast<float>(op.epsilon), op.normalizes() || op.is(dnnl_reduction));
    case dnnl_query_flags:
      return give(op.flags, op.normalizes());
    case dnnl_query_axis_s32:
      return give(op.axis, op.is(dnnl_softmax, dnnl_shuffle));
    case dnnl_query_local_size_s64:
      return give(op.size, op.is(dnnl_lrn));
    case dnnl_query_group_size_s64:
      return give(op.size, op.is(dnnl_shuffle, dnnl_group_normalization));
    case dnnl_query_k_f32:
      return give(static_cast<float>(op.p), op.is(dnnl_lrn));
    case dnnl_query_p_f32:
      return give(static_cast<float>(op.p), op.is(dnnl_reduction));
    case dnnl_query_factors:
      return give(op.factors.data(), op.is(dnnl_resampling));
    case dnnl_query_cell_kind:
      return give(op.algorithm, op.is(dnnl_rnn));
    case dnnl_query_direction:
      return give(op.direction, op.is(dnnl_rnn));
    case dnnl_query_activation_kind:
      return give(op.activation, op.is(dnnl_rnn));
    case dnnl_query_strides:
      return give(op.window.strides.data(), slides);
    case dnnl_query_dilations:
      return give(op.window.dilations.data(), slides);
    case dnnl_query_padding_l:
      return give(op.window.padding_l.data(), slides);
    case dnnl_query_padding_r:
      return give(op.window.padding_r.data(), slides);
    case dnnl_query_kernel:
      return give(op.window.kernel.data(), op.kind == dnnl_pooling);
    default:
      return false;
  }
}

}  // namespace

dnnl_status_t dnnl_primitive_desc_query(const_dnnl_primitive_desc_t pd, dnnl_query_t what,
                                        int index, void* result) {
  return guard({"primitive"}, [&] {
    require(result, "`result` is null");
    if (!answer(OBJECT(pd), what, index, result))
      fail(dnnl_unimplemented, name_of(find(pd)->operation().kind), " has no answer to query ",
           what);
  });
}

const_dnnl_memory_desc_t dnnl_primitive_desc_query_md(const_dnnl_primitive_desc_t pd,
                                                      dnnl_query_t what, int index) {
  const_dnnl_memory_desc_t md = nullptr;
  if (!pd) return md;
  if (const auto id = argument_of(find(pd)->operation(), what, index))
    lend(md, find(pd)->shown(*id));
  return md;
}

int dnnl_primitive_desc_query_s32(const_dnnl_primitive_desc_t pd, dnnl_query_t what, int index) {
  int value = 0;
  if (what == dnnl_query_num_of_inputs_s32 || what == dnnl_query_num_of_outputs_s32)
    dnnl_primitive_desc_query(pd, what, index, &value);
  return value;
}
