// Primitive descriptors (an operation and the plan for it), and the primitives that execute them.
#pragma once

#include "oneapi/dnnl/dnnl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

DNNL_API dnnl_status_t dnnl_primitive_desc_clone(dnnl_primitive_desc_t* pd,
                                                 const_dnnl_primitive_desc_t original);
DNNL_API dnnl_status_t dnnl_primitive_desc_destroy(dnnl_primitive_desc_t pd);
DNNL_API dnnl_status_t dnnl_primitive_desc_get_attr(const_dnnl_primitive_desc_t pd,
                                                    const_dnnl_primitive_attr_t* attr);

// Moves on to another plan, or returns dnnl_last_impl_reached and keeps this one.
DNNL_API dnnl_status_t dnnl_primitive_desc_next_impl(dnnl_primitive_desc_t pd);

// The two short forms return null and 0 where the query fails.
DNNL_API dnnl_status_t dnnl_primitive_desc_query(const_dnnl_primitive_desc_t pd, dnnl_query_t what,
                                                 int index, void* result);
DNNL_API const_dnnl_memory_desc_t dnnl_primitive_desc_query_md(const_dnnl_primitive_desc_t pd,
                                                               dnnl_query_t what, int index);
DNNL_API int dnnl_primitive_desc_query_s32(const_dnnl_primitive_desc_t pd, dnnl_query_t what,
                                           int index);

DNNL_API dnnl_status_t dnnl_primitive_create(dnnl_primitive_t* primitive,
                                             const_dnnl_primitive_desc_t pd);
DNNL_API dnnl_status_t dnnl_primitive_destroy(dnnl_primitive_t primitive);
DNNL_API dnnl_status_t dnnl_primitive_get_primitive_desc(const_dnnl_primitive_t primitive,
                                                         const_dnnl_primitive_desc_t* pd);
DNNL_API dnnl_status_t dnnl_primitive_execute(const_dnnl_primitive_t primitive,
                                              dnnl_stream_t stream, int nargs,
                                              const dnnl_exec_arg_t* args);

// A primitive's compiled code, on engines that compile. With a null `blob`, only the size is
// written.
DNNL_API dnnl_status_t dnnl_primitive_get_cache_blob(const_dnnl_primitive_t primitive, size_t* size,
                                                     uint8_t* blob);
DNNL_API dnnl_status_t dnnl_primitive_create_from_cache_blob(dnnl_primitive_t* primitive,
                                                             const_dnnl_primitive_desc_t pd,
                                                             size_t size, const uint8_t* blob);

#ifdef __cplusplus
}
#endif
