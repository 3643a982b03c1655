// Memory descriptors (shape, type and layout), and the memory objects that give them a buffer.
#pragma once

#include "oneapi/dnnl/dnnl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

// Strides count elements. Null strides mean dense, with the last axis innermost.
DNNL_API dnnl_status_t dnnl_memory_desc_create_with_tag(dnnl_memory_desc_t* md, int ndims,
                                                        const dnnl_dims_t dims,
                                                        dnnl_data_type_t type,
                                                        dnnl_format_tag_t tag);
DNNL_API dnnl_status_t dnnl_memory_desc_create_with_strides(dnnl_memory_desc_t* md, int ndims,
                                                            const dnnl_dims_t dims,
                                                            dnnl_data_type_t type,
                                                            const dnnl_dims_t strides);
DNNL_API dnnl_status_t dnnl_memory_desc_create_host_scalar(dnnl_memory_desc_t* md,
                                                           dnnl_data_type_t type);
DNNL_API dnnl_status_t dnnl_memory_desc_clone(dnnl_memory_desc_t* md,
                                              const_dnnl_memory_desc_t original);
DNNL_API dnnl_status_t dnnl_memory_desc_destroy(dnnl_memory_desc_t md);

// Sparse tensors, with `nnz` stored values.
DNNL_API dnnl_status_t dnnl_memory_desc_create_with_csr_encoding(
    dnnl_memory_desc_t* md, int ndims, const dnnl_dims_t dims, dnnl_data_type_t type,
    dnnl_dim_t nnz, dnnl_data_type_t indices_type, dnnl_data_type_t pointers_type);
DNNL_API dnnl_status_t dnnl_memory_desc_create_with_coo_encoding(dnnl_memory_desc_t* md, int ndims,
                                                                 const dnnl_dims_t dims,
                                                                 dnnl_data_type_t type,
                                                                 dnnl_dim_t nnz,
                                                                 dnnl_data_type_t indices_type);
DNNL_API dnnl_status_t dnnl_memory_desc_create_with_packed_encoding(dnnl_memory_desc_t* md,
                                                                    int ndims,
                                                                    const dnnl_dims_t dims,
                                                                    dnnl_data_type_t type,
                                                                    dnnl_dim_t nnz);

// Other views of the same bytes. A permutation sends axis i to axis permutation[i].
DNNL_API dnnl_status_t dnnl_memory_desc_create_submemory(dnnl_memory_desc_t* md,
                                                         const_dnnl_memory_desc_t parent,
                                                         const dnnl_dims_t dims,
                                                         const dnnl_dims_t offsets);
DNNL_API dnnl_status_t dnnl_memory_desc_reshape(dnnl_memory_desc_t* result,
                                                const_dnnl_memory_desc_t md, int ndims,
                                                const dnnl_dims_t dims);
DNNL_API dnnl_status_t dnnl_memory_desc_permute_axes(dnnl_memory_desc_t* result,
                                                     const_dnnl_memory_desc_t md,
                                                     const int* permutation);

// A descriptor as bytes, and back. With a null `blob`, only the size is written.
DNNL_API dnnl_status_t dnnl_memory_desc_get_blob(uint8_t* blob, size_t* size,
                                                 const_dnnl_memory_desc_t md);
DNNL_API dnnl_status_t dnnl_memory_desc_create_with_blob(dnnl_memory_desc_t* md,
                                                         const uint8_t* blob);

// Sizes are in bytes, padding included. `index` picks one of a sparse tensor's buffers.
DNNL_API int dnnl_memory_desc_equal(const_dnnl_memory_desc_t lhs, const_dnnl_memory_desc_t rhs);
DNNL_API dnnl_status_t dnnl_memory_desc_query(const_dnnl_memory_desc_t md, dnnl_query_t what,
                                              void* result);
DNNL_API dnnl_status_t dnnl_memory_desc_query_v2(const_dnnl_memory_desc_t md, dnnl_query_t what,
                                                 int index, void* result);
DNNL_API size_t dnnl_memory_desc_get_size(const_dnnl_memory_desc_t md);
DNNL_API size_t dnnl_memory_desc_get_size_v2(const_dnnl_memory_desc_t md, int index);
DNNL_API size_t dnnl_data_type_size(dnnl_data_type_t type);

// A handle is a buffer to borrow, DNNL_MEMORY_ALLOCATE or DNNL_MEMORY_NONE.
DNNL_API dnnl_status_t dnnl_memory_create(dnnl_memory_t* memory, const_dnnl_memory_desc_t md,
                                          dnnl_engine_t engine, void* handle);
DNNL_API dnnl_status_t dnnl_memory_create_v2(dnnl_memory_t* memory, const_dnnl_memory_desc_t md,
                                             dnnl_engine_t engine, int nhandles, void** handles);
DNNL_API dnnl_status_t dnnl_memory_destroy(dnnl_memory_t memory);
DNNL_API dnnl_status_t dnnl_memory_get_memory_desc(const_dnnl_memory_t memory,
                                                   const_dnnl_memory_desc_t* md);
DNNL_API dnnl_status_t dnnl_memory_get_engine(const_dnnl_memory_t memory, dnnl_engine_t* engine);
DNNL_API dnnl_status_t dnnl_memory_get_data_handle(const_dnnl_memory_t memory, void** handle);
DNNL_API dnnl_status_t dnnl_memory_get_data_handle_v2(const_dnnl_memory_t memory, void** handle,
                                                      int index);
DNNL_API dnnl_status_t dnnl_memory_set_data_handle(dnnl_memory_t memory, void* handle);
DNNL_API dnnl_status_t dnnl_memory_set_data_handle_v2(dnnl_memory_t memory, void* handle,
                                                      int index);

// Mapping gives the host a pointer to the contents, on any engine, until they are unmapped.
DNNL_API dnnl_status_t dnnl_memory_map_data(const_dnnl_memory_t memory, void** mapped);
DNNL_API dnnl_status_t dnnl_memory_map_data_v2(const_dnnl_memory_t memory, void** mapped,
                                               int index);
DNNL_API dnnl_status_t dnnl_memory_unmap_data(const_dnnl_memory_t memory, void* mapped);
DNNL_API dnnl_status_t dnnl_memory_unmap_data_v2(const_dnnl_memory_t memory, void* mapped,
                                                 int index);

// A host scalar keeps its own copy of the value.
DNNL_API dnnl_status_t dnnl_memory_create_host_scalar(dnnl_memory_t* memory,
                                                      const_dnnl_memory_desc_t md, void* value);
DNNL_API dnnl_status_t dnnl_memory_get_host_scalar_value(const_dnnl_memory_t memory, void* value);
DNNL_API dnnl_status_t dnnl_memory_set_host_scalar_value(dnnl_memory_t memory, const void* value);

#ifdef __cplusplus
}
#endif
