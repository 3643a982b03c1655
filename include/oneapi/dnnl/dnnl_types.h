// Every type and constant of the C API.
#pragma once

#include "oneapi/dnnl/c/arguments.h"
#include "oneapi/dnnl/c/memory_types.h"
#include "oneapi/dnnl/c/operation_types.h"
#include "oneapi/dnnl/c/primitive_types.h"
#include "oneapi/dnnl/c/service_types.h"
#include "oneapi/dnnl/dnnl_common_types.h"
#include "oneapi/dnnl/dnnl_config.h"
