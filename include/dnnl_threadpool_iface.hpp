#pragma once

#include "oneapi/dnnl/dnnl_threadpool_iface.hpp"
