# Read by find_package(dnnl). Defines the target DNNL::dnnl, and for the older interfaces
# DNNL::mkldnn-1, DNNL::mkldnn-0 and DNNL::mkl-2017.
set(DNNL_CPU_RUNTIME OMP)
set(DNNL_CPU_THREADING_RUNTIME OMP)
set(DNNL_GPU_RUNTIME OCL)
include("${CMAKE_CURRENT_LIST_DIR}/dnnl-targets.cmake")
