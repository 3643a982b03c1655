// Queries of primitive descriptors.
#include "api/primitive.hpp"
#include "core/names.hpp"

using namespace tilednn;
using namespace tilednn::api;

namespace {

/// The argument that a query of a descriptor means, DNNL_ARG_UNDEF if there is no such one, or
/// nothing if `what` asks for something else.
std::optional<int> argument_of(dnnl_query_t what, int index) {
  const auto pick = [&](std::initializer_list<int> ids) {
    return index >= 0 && index < std::ssize(ids) ? ids.begin()[index] : DNNL_ARG_UNDEF;
  };
  switch (what) {
    case dnnl_query_src_md:
      return pick({DNNL_ARG_SRC_0, DNNL_ARG_SRC_1, DNNL_ARG_SRC_2});
    case dnnl_query_weights_md:
      return pick({DNNL_ARG_WEIGHTS, DNNL_ARG_BIAS});
    case dnnl_query_dst_md:
      return pick({DNNL_ARG_DST});
    case dnnl_query_workspace_md:
      return pick({DNNL_ARG_WORKSPACE});
    case dnnl_query_scratchpad_md:
      return pick({DNNL_ARG_SCRATCHPAD});
    case dnnl_query_diff_src_md:
    case dnnl_query_diff_weights_md:
    case dnnl_query_diff_dst_md:
      return DNNL_ARG_UNDEF;
    case dnnl_query_exec_arg_md:
      return index;
    default:
      return std::nullopt;
  }
}

int count_arguments(const Operation& op, bool written) {
  return std::ranges::count_if(op.arguments, [&](const Argument& argument) {
    return argument.written == written && !(argument.id & DNNL_ARG_ATTR_SCALES);
  });
}

/// Returns false if the primitive has no such property.
bool answer(const Primitive& primitive, dnnl_query_t what, int index, void* result) {
  const auto give = [&]<class T>(T value, bool has = true) {
    if (has) *static_cast<T*>(result) = value;
    return has;
  };
  if (const std::optional<int> id = argument_of(what, index)) return give(&primitive.shown(*id));

  const Operation& op = primitive.operation();
  const bool slides = op.window.axes > 0;
  switch (what) {
    case dnnl_query_engine:
    case dnnl_query_scratchpad_engine:
      return give(&primitive.engine());
    case dnnl_query_reorder_src_engine:
    case dnnl_query_reorder_dst_engine:
      return give(&primitive.engine(), op.kind == dnnl_reorder);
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
      return give(Dim{0});
    case dnnl_query_cache_blob_id:
      return give(static_cast<const uint8_t*>(nullptr));
    case dnnl_query_prop_kind:
      return give(op.propagation, op.propagation != dnnl_prop_kind_undef);
    case dnnl_query_alg_kind:
      return give(op.algorithm, op.algorithm != dnnl_alg_kind_undef);
    case dnnl_query_alpha_f32:
      return give(op.alpha, op.kind == dnnl_eltwise);
    case dnnl_query_beta_f32:
      return give(op.beta, op.kind == dnnl_eltwise);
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
  if (const std::optional<int> id = argument_of(what, index); id && pd)
    lend(md, find(pd)->shown(*id));
  return md;
}

int dnnl_primitive_desc_query_s32(const_dnnl_primitive_desc_t pd, dnnl_query_t what, int index) {
  int value = 0;
  if (what == dnnl_query_num_of_inputs_s32 || what == dnnl_query_num_of_outputs_s32)
    dnnl_primitive_desc_query(pd, what, index, &value);
  return value;
}
