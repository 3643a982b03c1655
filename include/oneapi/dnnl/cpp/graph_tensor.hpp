// The graph API's tensors, with and without data, and the allocators behind them.
#pragma once

#include "oneapi/dnnl/dnnl_common.hpp"
#include "oneapi/dnnl/dnnl_graph.h"

namespace dnnl {
namespace graph {

using engine = dnnl::engine;
using stream = dnnl::stream;
using fpmath_mode = dnnl::fpmath_mode;

template <typename T>
struct graph_handle_traits : handle_traits<T> {};

#define TILEDNN_OWN(name)                                                                 \
  template <>                                                                             \
  struct graph_handle_traits<dnnl_graph_##name##_t>                                       \
      : dnnl_detail::destroyed_by<dnnl_graph_##name##_t, dnnl_graph_##name##_destroy> {}; \
  using name##_handle = handle<dnnl_graph_##name##_t, graph_handle_traits<dnnl_graph_##name##_t>>
TILEDNN_OWN(allocator);
TILEDNN_OWN(tensor);
TILEDNN_OWN(op);
TILEDNN_OWN(graph);
TILEDNN_OWN(partition);
TILEDNN_OWN(compiled_partition);
#undef TILEDNN_OWN

class allocator : public allocator_handle {
 public:
  using allocator_handle::handle;
  allocator() : allocator(nullptr, nullptr) {}
  allocator(dnnl_graph_host_allocate_f allocate, dnnl_graph_host_deallocate_f deallocate)
      : handle(dnnl_detail::create("failed to make an allocator", false,
                                   dnnl_graph_allocator_create, allocate, deallocate)) {}
};

inline engine make_engine_with_allocator(engine::kind kind, size_t index, const allocator& alloc) {
  return engine(dnnl_detail::create("failed to make an engine", false,
                                    dnnl_graph_make_engine_with_allocator, kind, index, alloc));
}

class logical_tensor {
 public:
  using dim = dnnl_dim_t;
  using dims = std::vector<dim>;

  enum class data_type {
    undef = dnnl_data_type_undef,
    f16 = dnnl_f16,
    bf16 = dnnl_bf16,
    f32 = dnnl_f32,
    s32 = dnnl_s32,
    s8 = dnnl_s8,
    u8 = dnnl_u8,
    boolean = dnnl_boolean,
    f8_e5m2 = dnnl_f8_e5m2,
    f8_e4m3 = dnnl_f8_e4m3,
    s4 = dnnl_s4,
    u4 = dnnl_u4,
    s64 = dnnl_s64,
  };

  enum class layout_type {
    undef = dnnl_graph_layout_type_undef,
    any = dnnl_graph_layout_type_any,
    strided = dnnl_graph_layout_type_strided,
    opaque = dnnl_graph_layout_type_opaque,
  };

  enum class property_type {
    undef = dnnl_graph_tensor_property_undef,
    variable = dnnl_graph_tensor_property_variable,
    constant = dnnl_graph_tensor_property_constant,
    host_scalar = dnnl_graph_tensor_property_host_scalar,
  };

  logical_tensor() = default;
  explicit logical_tensor(const dnnl_graph_logical_tensor_t& value) : data(value) {}

  logical_tensor(size_t id, data_type type, layout_type layout = layout_type::undef)
      : logical_tensor(id, type, DNNL_GRAPH_UNKNOWN_NDIMS, layout) {}
  logical_tensor(size_t id, data_type type, int32_t ndims, layout_type layout,
                 property_type property = property_type::undef) {
    init(dnnl_graph_logical_tensor_init, id, type, ndims, layout, property);
  }
  logical_tensor(size_t id, data_type type, const dims& sizes, layout_type layout,
                 property_type property = property_type::undef) {
    if (sizes.empty())
      init(dnnl_graph_logical_tensor_init, id, type, 0, layout, property);
    else
      init(dnnl_graph_logical_tensor_init_with_dims, id, type, sizes.size(), sizes, layout,
           property);
  }
  logical_tensor(size_t id, data_type type, const dims& sizes, const dims& strides,
                 property_type property = property_type::undef) {
    dnnl_detail::require(strides.size() >= sizes.size(),
                         "a logical tensor needs a stride for each size");
    init(dnnl_graph_logical_tensor_init_with_strides, id, type, sizes.size(), sizes, strides,
         property);
  }
  logical_tensor(size_t id, data_type type, const dims& sizes, size_t layout_id,
                 property_type property = property_type::undef)
      : logical_tensor(id, type, sizes, layout_type::opaque, property) {
    data.layout.layout_id = layout_id;
  }

  size_t get_id() const { return data.id; }
  data_type get_data_type() const { return static_cast<data_type>(data.data_type); }
  property_type get_property_type() const { return static_cast<property_type>(data.property); }
  layout_type get_layout_type() const { return static_cast<layout_type>(data.layout_type); }
  dims get_dims() const { return for_each_axis(data.dims); }

  dims get_strides() const {
    dnnl_detail::require(get_layout_type() == layout_type::strided, "the tensor is not strided");
    return for_each_axis(data.layout.strides);
  }

  size_t get_layout_id() const {
    dnnl_detail::require(get_layout_type() == layout_type::opaque, "the tensor is not opaque");
    return data.layout.layout_id;
  }

  size_t get_mem_size() const {
    return dnnl_detail::ask<size_t>("could not get a logical tensor's size",
                                    dnnl_graph_logical_tensor_get_mem_size, &data);
  }

  bool is_equal(const logical_tensor& other) const {
    return dnnl_detail::ask<uint8_t>("could not compare logical tensors",
                                     dnnl_graph_logical_tensor_is_equal, &data, &other.data) != 0;
  }

 private:
  friend class compiled_partition;
  friend class op;
  friend class partition;
  friend class tensor;

  template <typename Function, typename... Args>
  void init(Function function, const Args&... args) {
    dnnl_detail::call("failed to make a logical tensor", function, &data, args...);
  }

  dims for_each_axis(const dim* values) const {
    dnnl_detail::require(data.ndims >= 0, "the tensor's number of axes is unknown");
    return {values, values + data.ndims};
  }

  dnnl_graph_logical_tensor_t data;
};

class tensor : public tensor_handle {
 public:
  using tensor_handle::handle;
  tensor() = default;
  tensor(const logical_tensor& lt, const engine& eng) : tensor(lt, eng, DNNL_MEMORY_ALLOCATE) {}
  tensor(const logical_tensor& lt, const engine& eng, void* buffer)
      : handle(dnnl_detail::create("failed to make a tensor", false, dnnl_graph_tensor_create,
                                   &lt.data, eng, buffer)) {}

  static tensor make_scalar_tensor(const logical_tensor& lt, void* scalar) {
    return tensor(dnnl_detail::create("failed to make a scalar tensor", false,
                                      dnnl_graph_tensor_create_scalar, &lt.data, scalar));
  }

  void* get_data_handle() const { return ask(dnnl_graph_tensor_get_data_handle); }
  engine get_engine() const { return engine(ask(dnnl_graph_tensor_get_engine), true); }
  logical_tensor get_logical_tensor() const {
    return logical_tensor(ask(dnnl_graph_tensor_get_logical_tensor));
  }

  void set_data_handle(void* buffer) {
    dnnl_detail::call("could not set a tensor's buffer", dnnl_graph_tensor_set_data_handle, *this,
                      buffer);
  }

 private:
  template <typename Answer>
  Answer ask(dnnl_status_t (*getter)(const_dnnl_graph_tensor_t, Answer*)) const {
    return dnnl_detail::ask<Answer>("could not query a tensor", getter, *this);
  }
};

}  // namespace graph
}  // namespace dnnl
