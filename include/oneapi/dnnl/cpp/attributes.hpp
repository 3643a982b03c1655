// Post-ops and attributes. c/attributes.h says what each one does.
#pragma once

#include <vector>

#include "oneapi/dnnl/cpp/primitive.hpp"

namespace dnnl {

struct post_ops : handle<dnnl_post_ops_t> {
  using handle::handle;
  post_ops()
      : handle(dnnl_detail::create("failed to make post-ops", false, dnnl_post_ops_create)) {}
  post_ops(dnnl_post_ops_t ops) : handle(ops) {}

  int len() const { return dnnl_post_ops_len(get()); }
  primitive::kind kind(int index) const {
    dnnl_detail::require(index < len(), "the index is past the last post-op");
    return static_cast<primitive::kind>(dnnl_post_ops_get_kind(get(), index));
  }

  void append_sum(float scale = 1, int32_t zero_point = 0,
                  memory::data_type type = memory::data_type::undef) {
    append_with(dnnl_post_ops_append_sum, scale, zero_point, type);
  }
  void append_eltwise(algorithm alg, float alpha, float beta) {
    append_with(dnnl_post_ops_append_eltwise, alg, alpha, beta);
  }
  void append_binary(algorithm alg, const memory::desc& src1) {
    append_with(dnnl_post_ops_append_binary, alg, src1);
  }
  void append_binary(algorithm alg, const memory::desc& src1, const memory::desc& src2) {
    append_with(dnnl_post_ops_append_binary_v2, alg, src1, src2);
  }
  void append_prelu(int mask) { append_with(dnnl_post_ops_append_prelu, mask); }
  void append_dw(memory::data_type weights_type, memory::data_type bias_type,
                 memory::data_type dst_type, memory::dim kernel, memory::dim stride,
                 memory::dim padding_l) {
    append_with(dnnl_post_ops_append_dw, weights_type, bias_type, dst_type, kernel, stride,
                padding_l);
  }

  void get_params_sum(int index, float& scale, int32_t& zero_point, memory::data_type& type) const {
    dnnl_data_type_t c_type{};
    read_with(dnnl_post_ops_get_params_sum, index, &scale, &zero_point, &c_type);
    type = static_cast<memory::data_type>(c_type);
  }
  void get_params_sum(int index, float& scale, memory::data_type& type) const {
    int32_t zero_point = 0;
    get_params_sum(index, scale, zero_point, type);
  }
  void get_params_sum(int index, float& scale) const {
    memory::data_type type{};
    get_params_sum(index, scale, type);
  }
  void get_params_eltwise(int index, algorithm& alg, float& alpha, float& beta) const {
    dnnl_alg_kind_t c_alg{};
    read_with(dnnl_post_ops_get_params_eltwise, index, &c_alg, &alpha, &beta);
    alg = static_cast<algorithm>(c_alg);
  }
  void get_params_binary(int index, algorithm& alg, memory::desc& src1, memory::desc& src2) const {
    dnnl_alg_kind_t c_alg{};
    const_dnnl_memory_desc_t operands[2] = {};
    read_with(dnnl_post_ops_get_params_binary_v2, index, &c_alg, &operands[0], &operands[1]);
    alg = static_cast<algorithm>(c_alg);
    src1 = dnnl_detail::copy_of(operands[0]);
    src2 = dnnl_detail::copy_of(operands[1]);
  }
  void get_params_binary(int index, algorithm& alg, memory::desc& src1) const {
    memory::desc src2;
    get_params_binary(index, alg, src1, src2);
  }
  void get_params_prelu(int index, int& mask) const {
    read_with(dnnl_post_ops_get_params_prelu, index, &mask);
  }
  void get_params_dw(int index, memory::data_type& weights_type, memory::data_type& bias_type,
                     memory::data_type& dst_type, memory::dim& kernel, memory::dim& stride,
                     memory::dim& padding_l) const {
    dnnl_data_type_t types[3] = {};
    read_with(dnnl_post_ops_get_params_dw, index, &types[0], &types[1], &types[2], &kernel, &stride,
              &padding_l);
    weights_type = static_cast<memory::data_type>(types[0]);
    bias_type = static_cast<memory::data_type>(types[1]);
    dst_type = static_cast<memory::data_type>(types[2]);
  }

 private:
  template <typename Function, typename... Args>
  void append_with(Function function, const Args&... args) {
    dnnl_detail::call("could not append a post-op", function, get(), args...);
  }
  template <typename Function, typename... Args>
  void read_with(Function function, const Args&... args) const {
    dnnl_detail::call("could not read a post-op", function, get(), args...);
  }
};

struct primitive_attr : handle<dnnl_primitive_attr_t> {
  using handle::handle;
  primitive_attr()
      : handle(dnnl_detail::create("could not create attributes", false,
                                   dnnl_primitive_attr_create)) {}
  primitive_attr(dnnl_primitive_attr_t attr) : handle(attr) {}

  void set_post_ops(const post_ops& ops) { set_with(dnnl_primitive_attr_set_post_ops, ops); }
  post_ops get_post_ops() const {
    return dnnl_detail::clone(dnnl_post_ops_clone,
                              get_with<const_dnnl_post_ops_t>(dnnl_primitive_attr_get_post_ops));
  }

  void set_scratchpad_mode(scratchpad_mode mode) {
    set_with(dnnl_primitive_attr_set_scratchpad_mode, mode);
  }
  scratchpad_mode get_scratchpad_mode() const {
    return static_cast<scratchpad_mode>(
        get_with<dnnl_scratchpad_mode_t>(dnnl_primitive_attr_get_scratchpad_mode));
  }

  void set_fpmath_mode(fpmath_mode mode, bool apply_to_int = false) {
    set_with(dnnl_primitive_attr_set_fpmath_mode_v2, mode, apply_to_int);
  }
  fpmath_mode get_fpmath_mode() const {
    return static_cast<fpmath_mode>(
        get_with<dnnl_fpmath_mode_t>(dnnl_primitive_attr_get_fpmath_mode));
  }
  void get_fpmath_mode(fpmath_mode& mode, bool& apply_to_int) const {
    dnnl_fpmath_mode_t c_mode{};
    apply_to_int = get_with<int>(dnnl_primitive_attr_get_fpmath_mode_v2, &c_mode) != 0;
    mode = static_cast<fpmath_mode>(c_mode);
  }

  void set_accumulation_mode(accumulation_mode mode) {
    set_with(dnnl_primitive_attr_set_accumulation_mode, mode);
  }
  accumulation_mode get_accumulation_mode() const {
    return static_cast<accumulation_mode>(
        get_with<dnnl_accumulation_mode_t>(dnnl_primitive_attr_get_accumulation_mode));
  }

  void set_deterministic(bool value) { set_with(dnnl_primitive_attr_set_deterministic, value); }
  bool get_deterministic() const {
    return get_with<int>(dnnl_primitive_attr_get_deterministic) != 0;
  }

  void set_rounding_mode(int arg, rounding_mode mode) {
    set_with(dnnl_primitive_attr_set_rounding, arg, mode);
  }
  rounding_mode get_rounding_mode(int arg) const {
    return static_cast<rounding_mode>(
        get_with<dnnl_rounding_mode_t>(dnnl_primitive_attr_get_rounding, arg));
  }

  void set_scales_mask(int arg, int mask) {
    set_with(dnnl_primitive_attr_set_scales_mask, arg, mask);
  }
  void set_scales(int arg, int mask, const memory::dims& groups,
                  memory::data_type type = memory::data_type::f32, bool is_on_host = false,
                  quantization_mode mode = quantization_mode::static_sazp) {
    set_with(dnnl_primitive_attr_set_scales_v3, arg, mask, groups.size(), groups, type, is_on_host,
             mode);
  }
  void set_host_scale(int arg, memory::data_type type = memory::data_type::f32) {
    set_scales(arg, 0, {}, type, true);
  }

  void set_zero_points_mask(int arg, int mask) {
    set_with(dnnl_primitive_attr_set_zero_points_mask, arg, mask);
  }
  void set_zero_points(int arg, int mask, const memory::dims& groups,
                       memory::data_type type = memory::data_type::s32, bool is_on_host = false) {
    set_with(dnnl_primitive_attr_set_zero_points_v2, arg, mask, groups.size(), groups, type,
             is_on_host);
  }
  void set_host_zero_point(int arg, memory::data_type type = memory::data_type::s32) {
    set_zero_points(arg, 0, {}, type, true);
  }

  void set_precomputed_reductions(int arg, int mask, const memory::dims& groups,
                                  memory::data_type type = memory::data_type::s32) {
    set_with(dnnl_primitive_attr_set_precomputed_reductions, arg, mask, groups.size(), groups,
             type);
  }

  void set_dropout(const memory::desc& mask) { set_with(dnnl_primitive_attr_set_dropout, mask); }
  void set_dropout(const memory::desc& mask, memory::data_type seed_type, bool use_offset,
                   bool use_host_scalars) {
    set_with(dnnl_primitive_attr_set_dropout_v2, mask, seed_type, use_offset, use_host_scalars);
  }
  void get_dropout(memory::desc& mask) const {
    mask =
        dnnl_detail::copy_of(get_with<const_dnnl_memory_desc_t>(dnnl_primitive_attr_get_dropout));
  }
  void get_dropout(memory::desc& mask, memory::data_type& seed_type, bool& use_offset,
                   bool& use_host_scalars) const {
    const_dnnl_memory_desc_t c_mask = nullptr;
    dnnl_data_type_t c_seed_type{};
    int c_use_offset = 0;
    use_host_scalars = get_with<int>(dnnl_primitive_attr_get_dropout_v2, &c_mask, &c_seed_type,
                                     &c_use_offset) != 0;
    mask = dnnl_detail::copy_of(c_mask);
    seed_type = static_cast<memory::data_type>(c_seed_type);
    use_offset = c_use_offset != 0;
  }

  void set_rnn_data_qparams(float scale, float shift) {
    set_with(dnnl_primitive_attr_set_rnn_data_qparams, scale, shift);
  }
  void get_rnn_data_qparams(float& scale, float& shift) const {
    shift = get_with<float>(dnnl_primitive_attr_get_rnn_data_qparams, &scale);
  }

  void set_rnn_weights_qparams(int mask, const std::vector<float>& scales) {
    set_with(dnnl_primitive_attr_set_rnn_weights_qparams, scales.size(), mask, scales);
  }
  void get_rnn_weights_qparams(int& mask, std::vector<float>& scales) const {
    scales = get_scales_with(dnnl_primitive_attr_get_rnn_weights_qparams, mask);
  }

  void set_rnn_weights_projection_qparams(int mask, const std::vector<float>& scales) {
    set_with(dnnl_primitive_attr_set_rnn_weights_projection_qparams, scales.size(), mask, scales);
  }
  void get_rnn_weights_projection_qparams(int& mask, std::vector<float>& scales) const {
    scales = get_scales_with(dnnl_primitive_attr_get_rnn_weights_projection_qparams, mask);
  }

 private:
  template <typename Function, typename... Args>
  void set_with(Function function, const Args&... args) {
    dnnl_detail::call("could not set an attribute", function, get(), args...);
  }
  template <typename Answer, typename Function, typename... Args>
  Answer get_with(Function function, const Args&... args) const {
    return dnnl_detail::ask<Answer>("could not get an attribute", function, get(), args...);
  }
  template <typename Function>
  std::vector<float> get_scales_with(Function function, int& mask) const {
    memory::dim count = 0;
    const float* scales = get_with<const float*>(function, &count, &mask);
    return std::vector<float>(scales, scales + count);
  }
};

}  // namespace dnnl
