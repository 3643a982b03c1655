// Logical tensors, and tensors with data.
#include <cstring>

#include "api/graph.hpp"
#include "gpu/opencl/context.hpp"
#include "graph/graph.hpp"

using namespace tilednn;
using namespace tilednn::api;

namespace {

bool are_known(const Dim* values, int count) {
  return count >= 0 && std::all_of(values, values + count, [](Dim value) { return value >= 0; });
}

bool is_known(const LogicalTensor& tensor) {
  return tensor.layout_type == dnnl_graph_layout_type_strided &&
         are_known(tensor.dims, tensor.ndims) && are_known(tensor.layout.strides, tensor.ndims);
}

void refuse_opaque(const LogicalTensor& tensor) {
  require(tensor.layout_type != dnnl_graph_layout_type_opaque, "tensor ", tensor.id,
          " has a layout id, and this library issues none: query the compiled partition");
}

bool is_host_scalar(const LogicalTensor& tensor) {
  return tensor.property == dnnl_graph_tensor_property_host_scalar;
}

/// Null `dims` and `strides` are unknown.
LogicalTensor logical_tensor_of(size_t id, dnnl_data_type_t type, int ndims, const Dim* dims,
                                const Dim* strides, dnnl_graph_layout_type_t layout_type,
                                dnnl_graph_tensor_property_t property) {
  LogicalTensor made{id, ndims, {}, type, property, layout_type, {}};
  checked(&made);
  if (ndims == 0) return made;
  std::ranges::fill(made.dims, DNNL_GRAPH_UNKNOWN_DIM);
  std::ranges::fill(made.layout.strides, DNNL_GRAPH_UNKNOWN_DIM);
  if (dims) std::copy_n(dims, ndims, made.dims);
  if (strides) std::copy_n(strides, ndims, made.layout.strides);
  if (strides || layout_type != dnnl_graph_layout_type_strided || !are_known(made.dims, ndims))
    return made;
  Dim stride = 1;
  for (int axis = ndims - 1; axis >= 0; --axis) {
    made.layout.strides[axis] = stride;
    require(!__builtin_mul_overflow(stride, std::max<Dim>(dims[axis], 1), &stride), "tensor ", id,
            " is too large");
  }
  return made;
}

/// Of one that is known. As in a memory descriptor, the gap after the last row counts.
size_t bytes_of(const LogicalTensor& tensor) {
  const int bits = bits_of(tensor.data_type);
  require(bits > 0, "tensor ", tensor.id, " has no data type");
  if (std::count(tensor.dims, tensor.dims + tensor.ndims, 0)) return 0;
  Dim reach = 1, with_gaps = 1, total = 0;
  bool overflows = false;
  for (int axis = 0; axis < tensor.ndims; ++axis) {
    const Dim size = tensor.dims[axis], stride = tensor.layout.strides[axis];
    if (size == 1) continue;
    Dim span = 0;
    overflows = overflows || __builtin_mul_overflow(size, stride, &span) ||
                __builtin_add_overflow(reach, span - stride, &reach);
    with_gaps = std::max(with_gaps, span);
  }
  require(!overflows && !__builtin_mul_overflow(std::max(reach, with_gaps), bits, &total),
          "tensor ", tensor.id, " is too large");
  return (static_cast<size_t>(total) + 7) / 8;
}

void point(dnnl_graph_tensor& tensor, void* handle) {
  if (const gpu::Port* port = gpu::port_of(*tensor.engine); port && handle) {
    cl::Owned<cl::Buffer> buffer = port->context.share_buffer(handle);
    tensor.bytes = cl::ask<size_t>(cl::clGetMemObjectInfo, buffer.get(), cl::kBufferBytes);
    tensor.held = std::move(buffer);
  } else {
    tensor.held = nullptr;
  }
  if (handle == tensor.allocated.get()) tensor.held = tensor.allocated;
  tensor.handle = handle;
}

}  // namespace

const LogicalTensor& tilednn::api::checked(const LogicalTensor* logical_tensor) {
  const LogicalTensor& tensor = AT(logical_tensor);
  require(tensor.ndims >= DNNL_GRAPH_UNKNOWN_NDIMS && tensor.ndims <= kMaxAxes, "tensor ",
          tensor.id, " has ", tensor.ndims, " axes, and the most is ", kMaxAxes);
  require(!is_host_scalar(tensor) || tensor.ndims == 0, "tensor ", tensor.id,
          " is a host scalar, and so can have no axes");
  return tensor;
}

dnnl_status_t dnnl_graph_logical_tensor_init(LogicalTensor* logical_tensor, size_t id,
                                             dnnl_data_type_t type, int32_t ndims,
                                             dnnl_graph_layout_type_t layout,
                                             dnnl_graph_tensor_property_t property) {
  return guard({"graph"}, [&] {
    AT(logical_tensor) = logical_tensor_of(id, type, ndims, nullptr, nullptr, layout, property);
  });
}

dnnl_status_t dnnl_graph_logical_tensor_init_with_dims(LogicalTensor* logical_tensor, size_t id,
                                                       dnnl_data_type_t type, int32_t ndims,
                                                       const dnnl_dims_t dims,
                                                       dnnl_graph_layout_type_t layout,
                                                       dnnl_graph_tensor_property_t property) {
  return guard({"graph"}, [&] {
    require(ndims == 0 || (ndims > 0 && dims), "`dims` is null, or `ndims` is negative");
    AT(logical_tensor) = logical_tensor_of(id, type, ndims, dims, nullptr, layout, property);
  });
}

dnnl_status_t dnnl_graph_logical_tensor_init_with_strides(LogicalTensor* logical_tensor, size_t id,
                                                          dnnl_data_type_t type, int32_t ndims,
                                                          const dnnl_dims_t dims,
                                                          const dnnl_dims_t strides,
                                                          dnnl_graph_tensor_property_t property) {
  return guard({"graph"}, [&] {
    require(ndims == 0 || (ndims > 0 && dims && strides),
            "`dims` or `strides` is null, or `ndims` is negative");
    AT(logical_tensor) =
        logical_tensor_of(id, type, ndims, dims, strides, dnnl_graph_layout_type_strided, property);
  });
}

dnnl_status_t dnnl_graph_logical_tensor_get_mem_size(const LogicalTensor* logical_tensor,
                                                     size_t* size) {
  return guard({"graph"}, [&] {
    const LogicalTensor& tensor = checked(logical_tensor);
    refuse_opaque(tensor);
    if (tensor.layout_type != dnnl_graph_layout_type_strided)
      AT(size) = SIZE_MAX;
    else
      AT(size) = is_known(tensor) ? bytes_of(tensor) : 0;
  });
}

dnnl_status_t dnnl_graph_logical_tensor_is_equal(const LogicalTensor* a, const LogicalTensor* b,
                                                 uint8_t* is_equal) {
  return guard({"graph"}, [&] { AT(is_equal) = graph::is_equal(checked(a), checked(b)); });
}

dnnl_status_t dnnl_graph_tensor_create(dnnl_graph_tensor_t* tensor,
                                       const LogicalTensor* logical_tensor, dnnl_engine_t engine,
                                       void* handle) {
  return guard({"graph"}, [&] {
    dnnl_graph_tensor_t& place = AT(tensor);
    const LogicalTensor& logical = checked(logical_tensor);
    require(!is_host_scalar(logical), "a host scalar is made by dnnl_graph_tensor_create_scalar");
    // A buffer of no stated size is taken on trust.
    dnnl_graph_tensor made{logical, share(OBJECT(engine)), nullptr,
                           is_known(logical) ? bytes_of(logical) : SIZE_MAX};
    if (Memory::asks_to_allocate(handle)) {
      refuse_opaque(logical);
      require(is_known(logical), "tensor ", logical.id,
              " cannot be allocated, since its sizes or strides are unknown: query the compiled "
              "partition");
      if (made.bytes > 0) made.allocated = allocate(*made.engine, made.bytes);
      handle = made.allocated.get();
    }
    point(made, handle);
    place = new dnnl_graph_tensor(std::move(made));
  });
}

dnnl_status_t dnnl_graph_tensor_create_scalar(dnnl_graph_tensor_t* tensor,
                                              const LogicalTensor* logical_tensor, void* handle) {
  return guard({"graph"}, [&] {
    dnnl_graph_tensor_t& place = AT(tensor);
    const LogicalTensor& logical = checked(logical_tensor);
    require(is_host_scalar(logical), "tensor ", logical.id, " is not a host scalar");
    require(handle, "`handle` is null");
    const size_t bytes = bytes_of(logical);
    const Block value = std::make_shared<double>();
    place = new dnnl_graph_tensor{logical, nullptr, std::memcpy(value.get(), handle, bytes), bytes,
                                  value};
  });
}

dnnl_status_t dnnl_graph_tensor_destroy(dnnl_graph_tensor_t tensor) {
  delete tensor;
  return dnnl_success;
}

dnnl_status_t dnnl_graph_tensor_get_data_handle(const_dnnl_graph_tensor_t tensor, void** handle) {
  return guard({"graph"}, [&] { AT(handle) = AT(tensor).engine ? tensor->handle : nullptr; });
}

dnnl_status_t dnnl_graph_tensor_set_data_handle(dnnl_graph_tensor_t tensor, void* handle) {
  return guard({"graph"}, [&] {
    require(AT(tensor).engine != nullptr, "a host scalar has a value, and no buffer");
    require(!Memory::asks_to_allocate(handle), "a tensor can allocate only when it is created");
    point(*tensor, handle);
  });
}

dnnl_status_t dnnl_graph_tensor_get_engine(const_dnnl_graph_tensor_t tensor,
                                           dnnl_engine_t* engine) {
  return guard({"graph"}, [&] {
    AT(engine) = nullptr;
    if (AT(tensor).engine) lend(*engine, *tensor->engine);
  });
}

dnnl_status_t dnnl_graph_tensor_get_logical_tensor(const_dnnl_graph_tensor_t tensor,
                                                   LogicalTensor* logical_tensor) {
  return guard({"graph"}, [&] { AT(logical_tensor) = AT(tensor).logical; });
}
