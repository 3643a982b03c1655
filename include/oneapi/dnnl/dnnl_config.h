// How the library was built, for clients that test it at compile time.
#pragma once

// Defined by tileDNN's headers and not by oneDNN's.
#define TILEDNN 1

#define DNNL_API __attribute__((visibility("default")))
#define DNNL_DEPRECATED __attribute__((deprecated))

#define DNNL_RUNTIME_NONE 0u
#define DNNL_RUNTIME_SEQ 1u
#define DNNL_RUNTIME_OMP 2u
#define DNNL_RUNTIME_TBB 4u
#define DNNL_RUNTIME_THREADPOOL 8u
#define DNNL_RUNTIME_OCL 256u
#define DNNL_RUNTIME_SYCL 512u
#define DNNL_RUNTIME_DPCPP DNNL_RUNTIME_SYCL
#define DNNL_RUNTIME_ZE 1024u

#define DNNL_VENDOR_NONE 0u
#define DNNL_VENDOR_INTEL 1u
#define DNNL_VENDOR_NVIDIA 2u
#define DNNL_VENDOR_AMD 4u
#define DNNL_VENDOR_GENERIC 8u

// One library serves OpenMP and thread pools. A client that tests for a pool before it uses one is
// compiled with -DDNNL_CPU_RUNTIME=DNNL_RUNTIME_THREADPOOL.
#ifndef DNNL_CPU_RUNTIME
#define DNNL_CPU_RUNTIME DNNL_RUNTIME_OMP
#endif
#define DNNL_CPU_THREADING_RUNTIME DNNL_CPU_RUNTIME
#define DNNL_GPU_RUNTIME DNNL_RUNTIME_OCL
#define DNNL_GPU_VENDOR DNNL_VENDOR_GENERIC
#ifndef DNNL_EXPERIMENTAL_PROFILING
#define DNNL_EXPERIMENTAL_PROFILING
#endif
#define DNNL_EXPERIMENTAL_GROUPED_MEMORY 0
#define ONEDNN_BUILD_GRAPH
