// Errors, handles, engines and streams.
#pragma once

// Programs written for oneDNN count on getting these from here.
#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "oneapi/dnnl/cpp/engine.hpp"
#include "oneapi/dnnl/cpp/enums.hpp"
#include "oneapi/dnnl/cpp/error.hpp"
#include "oneapi/dnnl/cpp/handle.hpp"
#include "oneapi/dnnl/dnnl_common.h"
