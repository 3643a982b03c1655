// Chains of post-ops.
#include "api/boundary.hpp"
#include "core/names.hpp"
#include "ops/operations.hpp"

using namespace tilednn;
using namespace tilednn::api;

namespace {

void append(dnnl_post_ops_t post_ops, PostOp&& post_op) {
  PostOps& chain = OBJECT(post_ops);
  if (std::ssize(chain) == kMaxPostOps)
    fail(dnnl_out_of_memory, "a chain holds at most ", kMaxPostOps, " post-ops");
  chain.push_back(std::move(post_op));
}

const PostOp& entry(const_dnnl_post_ops_t post_ops, int index, dnnl_primitive_kind_t kind) {
  OBJECT(post_ops);
  require(dnnl_post_ops_get_kind(post_ops, index) == kind, "the chain has no ", name_of(kind),
          " at index ", index);
  return (*find(post_ops))[index];
}

}  // namespace

dnnl_status_t dnnl_post_ops_create(dnnl_post_ops_t* post_ops) {
  return guard({"attr"}, [&] { create(AT(post_ops)); });
}

dnnl_status_t dnnl_post_ops_clone(dnnl_post_ops_t* post_ops, const_dnnl_post_ops_t original) {
  return guard({"attr"}, [&] { create(AT(post_ops), OBJECT(original)); });
}

dnnl_status_t dnnl_post_ops_destroy(dnnl_post_ops_t post_ops) { return destroy(post_ops); }

int dnnl_post_ops_len(const_dnnl_post_ops_t post_ops) {
  return post_ops ? find(post_ops)->size() : 0;
}

dnnl_primitive_kind_t dnnl_post_ops_get_kind(const_dnnl_post_ops_t post_ops, int index) {
  const bool exists = index >= 0 && index < dnnl_post_ops_len(post_ops);
  return exists ? (*find(post_ops))[index].kind : dnnl_undefined_primitive;
}

dnnl_status_t dnnl_post_ops_append_sum(dnnl_post_ops_t post_ops, float scale, int32_t zero_point,
                                       dnnl_data_type_t type) {
  return guard({"attr"}, [&] {
    append(post_ops, {.kind = dnnl_sum, .alpha = scale, .zero_point = zero_point, .type = type});
  });
}

dnnl_status_t dnnl_post_ops_get_params_sum(const_dnnl_post_ops_t post_ops, int index, float* scale,
                                           int32_t* zero_point, dnnl_data_type_t* type) {
  return guard({"attr"}, [&] {
    const PostOp& sum = entry(post_ops, index, dnnl_sum);
    tell(scale, sum.alpha);
    tell(zero_point, sum.zero_point);
    tell(type, sum.type);
  });
}

dnnl_status_t dnnl_post_ops_append_eltwise(dnnl_post_ops_t post_ops, dnnl_alg_kind_t algorithm,
                                           float alpha, float beta) {
  return guard({"attr"}, [&] {
    ops::check_eltwise(algorithm, alpha, beta);
    append(post_ops, {dnnl_eltwise, algorithm, alpha, beta});
  });
}

dnnl_status_t dnnl_post_ops_get_params_eltwise(const_dnnl_post_ops_t post_ops, int index,
                                               dnnl_alg_kind_t* algorithm, float* alpha,
                                               float* beta) {
  return guard({"attr"}, [&] {
    const PostOp& eltwise = entry(post_ops, index, dnnl_eltwise);
    tell(algorithm, eltwise.algorithm);
    tell(alpha, eltwise.alpha);
    tell(beta, eltwise.beta);
  });
}

dnnl_status_t dnnl_post_ops_append_binary_v2(dnnl_post_ops_t post_ops, dnnl_alg_kind_t algorithm,
                                             const_dnnl_memory_desc_t src1,
                                             const_dnnl_memory_desc_t src2) {
  return guard({"attr"}, [&] {
    ops::check_binary(algorithm, optional_layout(src2));
    require(OBJECT(src1).ndims > 0, "`src1` is an empty descriptor");
    PostOp binary{.kind = dnnl_binary, .algorithm = algorithm, .sources{*find(src1)}};
    if (algorithm == dnnl_binary_select) binary.sources.push_back(*find(src2));
    append(post_ops, std::move(binary));
  });
}

dnnl_status_t dnnl_post_ops_append_binary(dnnl_post_ops_t post_ops, dnnl_alg_kind_t algorithm,
                                          const_dnnl_memory_desc_t src1) {
  return dnnl_post_ops_append_binary_v2(post_ops, algorithm, src1, nullptr);
}

dnnl_status_t dnnl_post_ops_get_params_binary_v2(const_dnnl_post_ops_t post_ops, int index,
                                                 dnnl_alg_kind_t* algorithm,
                                                 const_dnnl_memory_desc_t* src1,
                                                 const_dnnl_memory_desc_t* src2) {
  return guard({"attr"}, [&] {
    const PostOp& binary = entry(post_ops, index, dnnl_binary);
    tell(algorithm, binary.algorithm);
    if (src1) lend(*src1, binary.sources[0]);
    if (src2) lend(*src2, binary.sources.size() > 1 ? binary.sources[1] : kNoLayout);
  });
}

dnnl_status_t dnnl_post_ops_get_params_binary(const_dnnl_post_ops_t post_ops, int index,
                                              dnnl_alg_kind_t* algorithm,
                                              const_dnnl_memory_desc_t* src1) {
  return dnnl_post_ops_get_params_binary_v2(post_ops, index, algorithm, src1, nullptr);
}

dnnl_status_t dnnl_post_ops_append_prelu(dnnl_post_ops_t post_ops, int mask) {
  return guard({"attr"}, [&] {
    require(mask >= 0, "`mask` is negative");
    append(post_ops, {.kind = dnnl_prelu, .mask = mask});
  });
}

dnnl_status_t dnnl_post_ops_get_params_prelu(const_dnnl_post_ops_t post_ops, int index, int* mask) {
  return guard({"attr"}, [&] { tell(mask, entry(post_ops, index, dnnl_prelu).mask); });
}

dnnl_status_t dnnl_post_ops_append_dw(dnnl_post_ops_t post_ops, dnnl_data_type_t weights_type,
                                      dnnl_data_type_t bias_type, dnnl_data_type_t dst_type,
                                      dnnl_dim_t kernel, dnnl_dim_t stride, dnnl_dim_t padding_l) {
  return guard({"attr"}, [&] {
    require(bits_of(weights_type) && bits_of(dst_type), "`weights_type` or `dst_type` is no type");
    require(stride > 0 && padding_l >= 0 && padding_l < kernel,
            "`stride` must be positive, and `padding_l` from 0 to below `kernel`");
    append(post_ops, {.kind = dnnl_convolution,
                      .depthwise{weights_type, bias_type, dst_type, kernel, stride, padding_l}});
  });
}

dnnl_status_t dnnl_post_ops_get_params_dw(const_dnnl_post_ops_t post_ops, int index,
                                          dnnl_data_type_t* weights_type,
                                          dnnl_data_type_t* bias_type, dnnl_data_type_t* dst_type,
                                          dnnl_dim_t* kernel, dnnl_dim_t* stride,
                                          dnnl_dim_t* padding_l) {
  return guard({"attr"}, [&] {
    const DepthwisePostOp& depthwise = entry(post_ops, index, dnnl_convolution).depthwise;
    tell(weights_type, depthwise.weights_type);
    tell(bias_type, depthwise.bias_type);
    tell(dst_type, depthwise.dst_type);
    tell(kernel, depthwise.kernel);
    tell(stride, depthwise.stride);
    tell(padding_l, depthwise.padding);
  });
}
