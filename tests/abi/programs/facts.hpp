// Prints facts about declarations, one `key<tab>value` a line, for generated programs.
#pragma once

#define DNNL_EXPERIMENTAL_PROFILING
#define CL_TARGET_OPENCL_VERSION 120

#include <dnnl_debug.h>
#include <dnnl_threadpool.h>

#include <cstddef>
#include <cstdio>
#include <cstring>
#include <oneapi/dnnl/dnnl_graph_ocl.hpp>
#include <type_traits>
#include <typeinfo>

// typeid alone would drop const and references.
template <typename T>
struct Exactly {};

#define TYPE(...) std::printf("%s\t%s\n", #__VA_ARGS__, typeid(Exactly<__VA_ARGS__>).name())
#define VALUE(...) value(#__VA_ARGS__, __VA_ARGS__)

// By its bits, since one of the constants is a particular NaN.
template <typename T>
void value(const char* key, T constant) {
  unsigned long long bits = 0;
  std::memcpy(&bits, &constant, sizeof constant);
  std::printf("%s\t%#llx, a %s of %zu bytes\n", key, bits, typeid(T).name(), sizeof constant);
}

template <typename T>
void class_traits(const char* key) {
  std::printf("%s\t%zu bytes, copies %d, moves %d, bases %d%d%d%d%d\n", key, sizeof(T),
              std::is_copy_assignable<T>::value, std::is_nothrow_move_constructible<T>::value,
              std::is_convertible<T*, std::exception*>::value,
              std::is_convertible<T*, dnnl::primitive*>::value,
              std::is_convertible<T*, dnnl::primitive_desc_base*>::value,
              std::is_convertible<T*, dnnl::primitive_desc*>::value,
              std::is_convertible<T*, dnnl::rnn_primitive_desc_base*>::value);
}
