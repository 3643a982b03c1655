// How values are spelled in messages and logs.
#pragma once

#include <iosfwd>
#include <span>

#include "core/base.hpp"

namespace tilednn {

// As in oneDNN. A value that has no name is "unknown <its type>".
const char* name_of(dnnl_status_t);
const char* name_of(dnnl_data_type_t);
const char* name_of(dnnl_format_kind_t);
const char* name_of(dnnl_format_tag_t);
const char* name_of(dnnl_sparse_encoding_t);
const char* name_of(dnnl_engine_kind_t);
const char* name_of(dnnl_primitive_kind_t);
const char* name_of(dnnl_prop_kind_t);
const char* name_of(dnnl_alg_kind_t);
const char* name_of(dnnl_rnn_flags_t);
const char* name_of(dnnl_rnn_direction_t);
const char* name_of(dnnl_fpmath_mode_t);
const char* name_of(dnnl_accumulation_mode_t);
const char* name_of(dnnl_scratchpad_mode_t);
const char* name_of(dnnl_rounding_mode_t);
const char* name_of(dnnl_quantization_mode_t);
const char* name_of(dnnl_cpu_isa_t);
const char* name_of(dnnl_cpu_isa_hints_t);
/// Of a DNNL_RUNTIME_ value.
const char* runtime_name(unsigned runtime);

/// Prints as "2x3x4", with "*" for a run-time value.
struct Sizes {
  std::span<const Dim> values;
};
std::ostream& operator<<(std::ostream&, Sizes);

/// Prints as the caller would write it: "DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC".
struct ArgumentName {
  int id;
};
std::ostream& operator<<(std::ostream&, ArgumentName);

}  // namespace tilednn
