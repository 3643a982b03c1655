// The C API.
//
// A function that creates an object writes it through its first parameter, and the caller destroys
// it. A `const_` handle that a getter returns is borrowed from the object that was asked. After a
// failure, dnnl_tilednn_last_error() says why.
#pragma once

#include "oneapi/dnnl/c/attributes.h"
#include "oneapi/dnnl/c/gemm.h"
#include "oneapi/dnnl/c/memory.h"
#include "oneapi/dnnl/c/normalization.h"
#include "oneapi/dnnl/c/operations.h"
#include "oneapi/dnnl/c/primitive.h"
#include "oneapi/dnnl/c/recurrent.h"
#include "oneapi/dnnl/c/service.h"
#include "oneapi/dnnl/dnnl_common.h"
#include "oneapi/dnnl/dnnl_types.h"
