// The graph API with a program's own OpenCL objects.
#pragma once

#include <CL/cl.h>

#include "oneapi/dnnl/c/graph_opencl.h"
#include "oneapi/dnnl/dnnl_graph.h"
