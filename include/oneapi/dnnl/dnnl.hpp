// The C++ API: a header-only layer over the C API, for C++11 and later.
//
// Describe an operation with its `primitive_desc`, make the primitive from that, and execute it on
// a stream. Objects are shared handles, and failures throw dnnl::error. The C headers say what each
// operation computes and what its parameters mean.
#pragma once

#include "oneapi/dnnl/cpp/attributes.hpp"
#include "oneapi/dnnl/cpp/convolution.hpp"
#include "oneapi/dnnl/cpp/elementwise.hpp"
#include "oneapi/dnnl/cpp/gru.hpp"
#include "oneapi/dnnl/cpp/matmul.hpp"
#include "oneapi/dnnl/cpp/memory.hpp"
#include "oneapi/dnnl/cpp/normalization.hpp"
#include "oneapi/dnnl/cpp/pooling.hpp"
#include "oneapi/dnnl/cpp/primitive.hpp"
#include "oneapi/dnnl/cpp/primitive_desc.hpp"
#include "oneapi/dnnl/cpp/recurrent.hpp"
#include "oneapi/dnnl/cpp/reorder.hpp"
#include "oneapi/dnnl/cpp/service.hpp"
#include "oneapi/dnnl/dnnl.h"
#include "oneapi/dnnl/dnnl_common.hpp"

namespace oneapi {
namespace dnnl = ::dnnl;  // NOLINT(misc-unused-alias-decls)
}
