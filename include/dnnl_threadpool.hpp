#pragma once

#include "oneapi/dnnl/dnnl_threadpool.hpp"
