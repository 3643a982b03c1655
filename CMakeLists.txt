cmake_minimum_required(VERSION 3.24)
project(tileDNN VERSION 0.1.0 LANGUAGES CXX)

option(TILEDNN_TESTS "Build the tests" OFF)
option(TILEDNN_PYTHON "Build the Python package" OFF)
option(TILEDNN_NATIVE_ONLY "Build kernels for this machine's instruction set alone" OFF)
option(TILEDNN_SYMBOLS "Keep local symbols in a release build, for profilers" ${TILEDNN_NATIVE_ONLY})
set(TILEDNN_SANITIZE "" CACHE STRING "Instrument the library: address or thread")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
# Inside another project, the kernels are fast if it names no build type, and right if it relaxes
# its own arithmetic.
if(NOT PROJECT_IS_TOP_LEVEL)
  add_compile_options("$<$<CONFIG:>:-O2;-DNDEBUG>" -fno-fast-math)
endif()

include(cmake/Highway.cmake)
add_subdirectory(src)
include(cmake/Install.cmake)

if(TILEDNN_PYTHON)
  add_subdirectory(python)
endif()

if(TILEDNN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
