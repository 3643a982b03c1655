// What every operation's primitive_desc has in common: its queries, and how it is made.
//
// Each operation's constructors end in `attr` and `allow_empty`. With `allow_empty`, a problem that
// the library refuses gives an empty handle, not an error.
#pragma once

#include <vector>

#include "oneapi/dnnl/cpp/attributes.hpp"

namespace dnnl {

struct primitive_desc_base : handle<dnnl_primitive_desc_t> {
  using handle::handle;
  primitive_desc_base() = default;

  primitive::kind get_kind() const {
    return static_cast<primitive::kind>(
        query_required<dnnl_primitive_kind_t>(query::primitive_kind));
  }
  const char* impl_info_str() const { return query_required<const char*>(query::impl_info_str); }
  engine get_engine() const { return query_engine(query::engine); }
  engine scratchpad_engine() const { return query_engine(query::scratchpad_engine); }
  primitive_attr get_primitive_attr() const {
    return dnnl_detail::clone(dnnl_primitive_attr_clone,
                              dnnl_detail::ask<const_dnnl_primitive_attr_t>(
                                  "could not get attributes", dnnl_primitive_desc_get_attr, *this));
  }
  std::vector<uint8_t> get_cache_blob_id() const {
    const auto size = query_required<memory::dim>(query::cache_blob_id_size_s64);
    const auto* id = query_required<const uint8_t*>(query::cache_blob_id);
    return std::vector<uint8_t>(id, id + size);
  }

  // A parameter that the operation lacks is zero, `undef` or an empty array; a lacking axis is -1.
  prop_kind get_prop_kind() const {
    return static_cast<prop_kind>(query_value<dnnl_prop_kind_t>(query::prop_kind));
  }
  rnn_direction get_direction() const {
    return static_cast<rnn_direction>(query_value<dnnl_rnn_direction_t>(query::direction));
  }
  template <typename T = unsigned>
  T get_flags() const {
    return static_cast<T>(query_value<unsigned>(query::flags));
  }
  algorithm get_algorithm() const { return query_alg(query::alg_kind); }
  algorithm get_cell_kind() const { return query_alg(query::cell_kind); }
  algorithm get_activation_kind() const { return query_alg(query::activation_kind); }
  memory::dims get_strides() const { return query_dims(query::strides); }
  memory::dims get_dilations() const { return query_dims(query::dilations); }
  memory::dims get_padding_l() const { return query_dims(query::padding_l); }
  memory::dims get_padding_r() const { return query_dims(query::padding_r); }
  memory::dims get_kernel() const { return query_dims(query::kernel); }
  std::vector<float> get_factors() const { return query_spatial<float>(query::factors); }
  float get_alpha() const { return query_f32(query::alpha_f32); }
  float get_beta() const { return query_f32(query::beta_f32); }
  float get_epsilon() const { return query_f32(query::epsilon_f32); }
  float get_k() const { return query_f32(query::k_f32); }
  float get_p() const { return query_f32(query::p_f32); }
  int get_axis() const { return query_value(query::axis_s32, -1); }
  memory::dim get_local_size() const { return query_s64(query::local_size_s64); }
  memory::dim get_group_size() const { return query_s64(query::group_size_s64); }
  memory::dim query_s64(query what) const { return query_value<memory::dim>(what); }

  // A tensor that the operation lacks has the zero descriptor.
  memory::desc query_md(query what, int index = 0) const {
    dnnl_detail::require(
        (what >= query::src_md && what <= query::scratchpad_md) || what == query::exec_arg_md,
        "the query does not ask for a memory descriptor");
    return dnnl_detail::copy_of(dnnl_primitive_desc_query_md(get(), convert_to_c(what), index));
  }
  memory::desc src_desc(int index = 0) const { return query_md(query::src_md, index); }
  memory::desc dst_desc(int index = 0) const { return query_md(query::dst_md, index); }
  memory::desc weights_desc(int index = 0) const { return query_md(query::weights_md, index); }
  memory::desc diff_src_desc(int index = 0) const { return query_md(query::diff_src_md, index); }
  memory::desc diff_dst_desc(int index = 0) const { return query_md(query::diff_dst_md, index); }
  memory::desc diff_weights_desc(int index = 0) const {
    return query_md(query::diff_weights_md, index);
  }
  memory::desc workspace_desc() const { return query_md(query::workspace_md); }
  memory::desc scratchpad_desc() const { return query_md(query::scratchpad_md); }

 protected:
  using base = primitive_desc_base;

  // Copies a C descriptor, which must be of this kind and go in one of these directions.
  primitive_desc_base(dnnl_primitive_desc_t pd, primitive::kind kind,
                      prop_kind prop = prop_kind::undef, prop_kind other_prop = prop_kind::undef) {
    if (!pd) return;
    reset_with_clone(pd);
    dnnl_detail::require(get_kind() == kind, "the descriptor is of another kind of primitive");
    const prop_kind actual = get_prop_kind();
    dnnl_detail::require(actual == prop || (actual == other_prop && actual != prop_kind::undef),
                         "the descriptor has another propagation kind");
  }

  // Becomes the descriptor that one of the C API's _primitive_desc_create functions makes.
  template <typename Function, typename... Args>
  void plan_with(Function function, bool allow_empty, const Args&... args) {
    reset(dnnl_detail::create("could not create a primitive descriptor", allow_empty, function,
                              args...));
  }
  void reset_with_clone(const_dnnl_primitive_desc_t pd) {
    reset(dnnl_detail::clone(dnnl_primitive_desc_clone, pd));
  }

  static const primitive_attr& default_attr() {
    static const primitive_attr attr;
    return attr;
  }
  static const_dnnl_memory_desc_t optional_arg(const memory::desc* md) {
    return md ? md->get() : nullptr;
  }
  template <typename T>
  static const T* optional_arg(const std::vector<T>* values) {
    return values ? values->data() : nullptr;
  }

  float query_f32(query what) const { return query_value<float>(what); }
  algorithm query_alg(query what) const {
    return static_cast<algorithm>(query_value<dnnl_alg_kind_t>(what));
  }
  memory::dims query_dims(query what) const { return query_spatial<memory::dim>(what); }
  engine query_engine(query what) const {
    return engine(query_required<dnnl_engine_t>(what), true);
  }

 private:
  template <typename T>
  T query_required(query what) const {
    return dnnl_detail::ask<T>("could not query a primitive descriptor", dnnl_primitive_desc_query,
                               get(), what, 0);
  }
  template <typename T>
  T query_value(query what, T fallback = T{}) const {
    T value{};
    return dnnl_primitive_desc_query(get(), convert_to_c(what), 0, static_cast<void*>(&value)) ==
                   dnnl_success
               ? value
               : fallback;
  }
  template <typename T>
  std::vector<T> query_spatial(query what) const {
    const T* values = query_value<const T*>(what);
    if (!values) return {};
    const prop_kind prop = get_prop_kind();
    const bool forward =
        prop == prop_kind::forward_training || prop == prop_kind::forward_inference;
    const int axes = (forward ? dst_desc() : diff_dst_desc()).get_ndims() - 2;
    return std::vector<T>(values, values + (axes > 0 ? axes : 0));
  }
};

struct primitive_desc : primitive_desc_base {
  using primitive_desc_base::primitive_desc_base;
  primitive_desc() = default;

  // Moves on to another plan for the same operation, if there is one.
  bool next_impl() {
    const dnnl_status_t status = dnnl_primitive_desc_next_impl(get());
    if (status == dnnl_last_impl_reached) return false;
    error::wrap_c_api(status, "could not move to the next implementation");
    return true;
  }
};

inline primitive::primitive(const primitive_desc& pd) : primitive(pd.get()) {}
inline primitive::primitive(const primitive_desc& pd, const std::vector<uint8_t>& cache_blob)
    : primitive(pd.get(), cache_blob) {}

}  // namespace dnnl

namespace dnnl_detail {

using dnnl::algorithm;
using dnnl::engine;
using dnnl::memory;
using dnnl::primitive;
using dnnl::primitive_attr;
using dnnl::prop_kind;

// A descriptor of one kind, which can also be made from a C descriptor of that kind.
template <primitive::kind Kind, prop_kind Prop = prop_kind::undef, prop_kind OtherProp = Prop>
struct operation : dnnl::primitive_desc {
  operation() = default;
  operation(dnnl_primitive_desc_t pd) : primitive_desc(pd, Kind, Prop, OtherProp) {}
};

template <primitive::kind Kind>
using forward_operation =
    operation<Kind, prop_kind::forward_training, prop_kind::forward_inference>;

template <primitive::kind Kind>
using backward_operation = operation<Kind, prop_kind::backward_data>;

// The array for a C function. It must have an entry for each spatial axis of `data`.
template <typename T>
const T* spatial(const char* name, const std::vector<T>& values, const memory::desc& data) {
  return dnnl_detail::per_axis(name, values, data.get_ndims() - 2);
}

// How a window slides over `data`, as the C API takes it. Dilations are optional.
struct window {
  window(const memory::desc& data, const memory::dims& steps, const memory::dims* gaps,
         const memory::dims& before, const memory::dims& after)
      : strides(spatial("strides", steps, data)),
        dilations(gaps ? spatial("dilations", *gaps, data) : nullptr),
        padding_l(spatial("padding_l", before, data)),
        padding_r(spatial("padding_r", after, data)) {}

  const memory::dim* strides;
  const memory::dim* dilations;
  const memory::dim* padding_l;
  const memory::dim* padding_r;
};

}  // namespace dnnl_detail
