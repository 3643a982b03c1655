#pragma once

#include "oneapi/dnnl/dnnl_types.h"
