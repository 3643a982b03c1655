// The names of enumerators, as static strings.
#pragma once

#include "oneapi/dnnl/dnnl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

DNNL_API const char* dnnl_status2str(dnnl_status_t value);
DNNL_API const char* dnnl_dt2str(dnnl_data_type_t value);
DNNL_API const char* dnnl_fmt_kind2str(dnnl_format_kind_t value);
DNNL_API const char* dnnl_fmt_tag2str(dnnl_format_tag_t value);
DNNL_API const char* dnnl_sparse_encoding2str(dnnl_sparse_encoding_t value);
DNNL_API const char* dnnl_engine_kind2str(dnnl_engine_kind_t value);
DNNL_API const char* dnnl_runtime2str(unsigned value);
DNNL_API const char* dnnl_prim_kind2str(dnnl_primitive_kind_t value);
DNNL_API const char* dnnl_prop_kind2str(dnnl_prop_kind_t value);
DNNL_API const char* dnnl_alg_kind2str(dnnl_alg_kind_t value);
DNNL_API const char* dnnl_rnn_flags2str(dnnl_rnn_flags_t value);
DNNL_API const char* dnnl_rnn_direction2str(dnnl_rnn_direction_t value);
DNNL_API const char* dnnl_fpmath_mode2str(dnnl_fpmath_mode_t value);
DNNL_API const char* dnnl_accumulation_mode2str(dnnl_accumulation_mode_t value);
DNNL_API const char* dnnl_scratchpad_mode2str(dnnl_scratchpad_mode_t value);
DNNL_API const char* dnnl_rounding_mode2str(dnnl_rounding_mode_t value);
DNNL_API const char* dnnl_quantization_mode2str(dnnl_quantization_mode_t value);
DNNL_API const char* dnnl_cpu_isa2str(dnnl_cpu_isa_t value);
DNNL_API const char* dnnl_cpu_isa_hints2str(dnnl_cpu_isa_hints_t value);

#ifdef __cplusplus
}
#endif
