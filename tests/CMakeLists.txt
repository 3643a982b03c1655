set(GOOGLETEST_SOURCES "" CACHE PATH "GoogleTest's sources, to use in place of an installed one")
if(GOOGLETEST_SOURCES)
  option(BUILD_GMOCK "" OFF)
  option(INSTALL_GTEST "" OFF)
  add_subdirectory(${GOOGLETEST_SOURCES} googletest EXCLUDE_FROM_ALL)
  target_compile_options(gtest PRIVATE -O0)
else()
  find_package(GTest REQUIRED)
endif()
find_package(OpenMP REQUIRED COMPONENTS CXX)

file(GLOB test_sources CONFIGURE_DEPENDS *.cpp harness/*.cpp)
if(CMAKE_CROSSCOMPILING)  # There is no OpenCL driver for the emulated CPU.
  list(FILTER test_sources EXCLUDE REGEX "/gpu_[a-z]+\\.cpp$")
else()
  find_path(OPENCL_INCLUDE_DIR CL/cl_icd.h REQUIRED)
endif()
add_executable(tilednn_tests ${test_sources})
target_include_directories(tilednn_tests PRIVATE .)
target_include_directories(tilednn_tests SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
target_link_libraries(tilednn_tests PRIVATE dnnl GTest::gtest OpenMP::OpenMP_CXX)
target_compile_options(tilednn_tests PRIVATE -O1)
target_precompile_headers(tilednn_tests PRIVATE
  <algorithm> <cmath> <random> <gtest/gtest.h> <oneapi/dnnl/dnnl.hpp>)

add_subdirectory(older)
include(Emulation.cmake)
if(CMAKE_CROSSCOMPILING)
  return()
endif()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT TILEDNN_NATIVE_ONLY)
  foreach(isa AVX512_CORE AVX2 SSE41)
    add_test(NAME tests_${isa} COMMAND tilednn_tests --gtest_brief=1)
    set_tests_properties(tests_${isa} PROPERTIES
      ENVIRONMENT ONEDNN_MAX_CPU_ISA=${isa} SKIP_RETURN_CODE 77)
  endforeach()
  # These add only dot-product instructions.
  foreach(isa AVX512_CORE_BF16 AVX2_VNNI)
    add_test(NAME tests_${isa} COMMAND tilednn_tests --gtest_brief=1
      --gtest_filter=Library.*:Attention.*:*Words*:NarrowWindows.*:ExactIntegers.*:Halves.bf16*:Quantized.*:Products.fpmath*)
    set_tests_properties(tests_${isa} PROPERTIES
      ENVIRONMENT ONEDNN_MAX_CPU_ISA=${isa} SKIP_RETURN_CODE 77)
  endforeach()
else()
  add_test(NAME tests_native COMMAND tilednn_tests --gtest_brief=1)
endif()

set(stock ${PROJECT_SOURCE_DIR}/.env/lib/libdnnl.so.3)
if(EXISTS ${stock})
  add_test(NAME stock COMMAND tilednn_tests --gtest_brief=1 --gtest_filter=Stock*)
  set_tests_properties(stock PROPERTIES ENVIRONMENT TILEDNN_TEST_STOCK=${stock})
endif()

function(add_gpu_test name filter)
  add_test(NAME ${name} COMMAND tilednn_tests --gtest_brief=1 --gtest_filter=${filter})
  set(settings TILEDNN_TEST_ENGINE=gpu POCL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/pocl ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${settings}" TIMEOUT 3600)
endfunction()

# The checks of arguments are the same code for every family, and each compiles a program.
add_gpu_test(gpu -Mistakes.A*:Addressing.AnyMemory*:Threads.*)
add_gpu_test(gpu_checks Pocl.*:Mistakes.A*/Dense:Mistakes.A*/Sum:Threads.*/Matmul)
# Planners treat PoCL as a CPU unless told otherwise. Oclgrind counts as a GPU.
add_gpu_test(gpu_plans Operation.Large*:Tiles.*:Attention.* TILEDNN_OPENCL_PLANS=gpu)

# The system's Oclgrind, or the one that `make test` unpacks.
set(unpacked ${PROJECT_SOURCE_DIR}/.tools/oclgrind/usr/lib)
find_library(OCLGRIND_DRIVER oclgrind-rt-icd PATHS ${unpacked} PATH_SUFFIXES oclgrind)
if(EXISTS ${unpacked})
  set(libraries ${unpacked}/${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
  file(GLOB headers ${libraries}/oclgrind/*)
  set(oclgrind_paths LD_LIBRARY_PATH=${libraries} OCLGRIND_PCH_DIR=${headers})
endif()
# Inlining leaves intrinsics that Oclgrind does not know.
add_gpu_test(gpu_oclgrind
  Oclgrind.*:Operation.Small*:Rnn.Small*:Attention.Fused*:Sparse.*:Dropout.*:GpuReorder.*
  TILEDNN_OPENCL_LIBRARY=${OCLGRIND_DRIVER} OCLGRIND_DATA_RACES=1 ${oclgrind_paths}
  OCLGRIND_BUILD_OPTIONS=-Dalways_inline=noinline OCLGRIND_LOG=${CMAKE_CURRENT_BINARY_DIR}/oclgrind.log)
