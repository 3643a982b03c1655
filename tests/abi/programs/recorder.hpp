// Stands in for the C API under the C++ API, and prints what passes between them.
//
// Each sample argument is marked with its position, so a swap or an omission shows in the output.
#pragma once

#include <cstdio>
#include <dnnl.hpp>
#include <map>
#include <type_traits>

using dnnl::memory;

// Printing

static std::map<const void*, int> positions;

inline void show(const char* text) { std::printf(" %s", text); }
template <typename T, typename std::enable_if<
                          std::is_enum<T>::value || std::is_arithmetic<T>::value, int>::type = 0>
void show(T number) {
  std::printf(" %.9g", static_cast<double>(number));
}
inline void show(const void* object) { object ? show(positions[object]) : show("null"); }
inline void show(const dnnl::engine& engine) { show(static_cast<const void*>(engine.get())); }
inline void show(const_dnnl_memory_desc_t md) {
  const dnnl_dim_t* dims = nullptr;
  if (!md) return show("null");
  dnnl_memory_desc_query(md, dnnl_query_dims, &dims);
  std::printf(" md%dx%d", static_cast<int>(dims[0]), static_cast<int>(dims[1]));
}
inline void show(const memory::desc& md) { show(static_cast<const_dnnl_memory_desc_t>(md.get())); }
inline void show(const dnnl_dim_t* array) { array ? show(*array) : show("null"); }
inline void show(const float* array) { array ? show(*array) : show("null"); }
inline void show(const const_dnnl_memory_desc_t* array) { show(*array); }
template <typename T>
void show(const std::vector<T>& values) {
  for (const T& value : values) show(value);
}

// Fails, so that the output also tells what a caller does with a refusal.
template <typename... Args>
dnnl_status_t record(const char* function, Args... args) {
  show(function);
  (void)std::initializer_list<int>{(show(args), 0)...};
  return dnnl_unimplemented;
}

// Sample arguments

static bool odd_flags_are_set = false;

inline memory::desc marked_desc(int first, int second = 1) {
  return {{first, second, 1, 1}, memory::data_type::f32, memory::format_tag::abcd};
}

template <typename T, typename std::enable_if<std::is_scalar<T>::value, int>::type = 0>
void mark(T& number, int position) {
  number = static_cast<T>(position);
}
inline void mark(bool& flag, int position) { flag = (position % 2 == 1) == odd_flags_are_set; }
inline void mark(memory::desc& md, int position) { md = marked_desc(position); }
inline void mark(dnnl::engine& engine, int position) {
  static std::vector<dnnl::engine> kept;  // So that no address is used twice.
  kept.push_back(engine = dnnl::engine(dnnl::engine::kind::cpu, 0));
  positions[engine.get()] = position;
}
inline void mark(memory& tensor, int position) {
  dnnl::engine engine;
  mark(engine, position);
  tensor = memory(marked_desc(position), engine);
}
template <typename T>
void mark(dnnl::handle<T>& opaque, int position) {
  static char objects[64];
  positions[&objects[position]] = position;
  opaque.reset(reinterpret_cast<T>(&objects[position]), true);
}
template <typename T>
void mark(std::vector<T>& values, int position) {
  values.resize(2);
  for (T& value : values) mark(value, position);
}

template <typename Parameter, typename T = typename std::decay<Parameter>::type>
T sample(int position) {
  T argument{};
  mark(argument, position);
  return argument;
}

inline void trace(const char* key, void (*call)()) {
  std::printf("%s\t", key);
  for (const bool odd : {false, true}) {
    odd_flags_are_set = odd;
    try {
      call();
    } catch (const dnnl::error& e) {
      std::printf(" throws %d;", e.status);
    }
  }
  std::printf("\n");
}

// A primitive descriptor whose answers repeat the question

struct dnnl_primitive_desc {
  int kind, prop, cell, flags;
};

template <typename T>
dnnl_status_t answer(void* result, T value) {
  *static_cast<T*>(result) = value;
  return dnnl_success;
}

dnnl_status_t dnnl_primitive_desc_query(const_dnnl_primitive_desc_t pd, dnnl_query_t what, int,
                                        void* result) {
  static dnnl_dims_t dims;
  static const float factors[] = {0.5, 2};
  static const char text[] = "abcdefghijklmnopqrstuvwxyz";
  switch (what) {
    case dnnl_query_primitive_kind:
      return answer(result, pd->kind);
    case dnnl_query_prop_kind:
      return pd->prop ? answer(result, pd->prop) : dnnl_unimplemented;
    case dnnl_query_cell_kind:
      return answer(result, pd->cell);
    case dnnl_query_flags:
      return answer(result, pd->flags);
    case dnnl_query_factors:
      return answer(result, factors);
    case dnnl_query_impl_info_str:
    case dnnl_query_cache_blob_id:
      return answer(result, text);
    case dnnl_query_engine:
    case dnnl_query_scratchpad_engine:
    case dnnl_query_reorder_src_engine:
    case dnnl_query_reorder_dst_engine:
      positions[&text[what]] = what;
      return answer(result, &text[what]);
    case dnnl_query_strides:
    case dnnl_query_dilations:
    case dnnl_query_padding_l:
    case dnnl_query_padding_r:
    case dnnl_query_kernel:
      dims[0] = what;
      return answer(result, &dims);
    case dnnl_query_alpha_f32:
    case dnnl_query_beta_f32:
    case dnnl_query_epsilon_f32:
    case dnnl_query_k_f32:
    case dnnl_query_p_f32:
      return answer<float>(result, what);
    case dnnl_query_local_size_s64:
    case dnnl_query_group_size_s64:
    case dnnl_query_cache_blob_id_size_s64:
      return answer<dnnl_dim_t>(result, what);
    default:
      return answer<int>(result, what);
  }
}

const_dnnl_memory_desc_t dnnl_primitive_desc_query_md(const_dnnl_primitive_desc_t,
                                                      dnnl_query_t what, int index) {
  static memory::desc md;
  return (md = marked_desc(what, index)).get();
}

dnnl_status_t dnnl_primitive_desc_clone(dnnl_primitive_desc_t* pd,
                                        const_dnnl_primitive_desc_t original) {
  return answer(pd, new dnnl_primitive_desc(*original));
}

dnnl_status_t dnnl_primitive_desc_destroy(dnnl_primitive_desc_t pd) {
  delete pd;
  return dnnl_success;
}

// Offers every kind of C descriptor to a C++ class, and queries those that it takes.
template <typename Descriptor>
void adopt_each_fake(const char* key, void (*query)(const Descriptor&)) {
  std::printf("%s\t", key);
  for (int kind = dnnl_reorder; kind <= dnnl_group_normalization; ++kind) {
    const int last_cell = kind == dnnl_rnn ? dnnl_lbr_augru : dnnl_vanilla_rnn;
    for (int cell = dnnl_vanilla_rnn; cell <= last_cell;
         cell += dnnl_vanilla_lstm - dnnl_vanilla_rnn) {
      for (const int prop : {dnnl_prop_kind_undef, dnnl_forward_training, dnnl_forward_inference,
                             dnnl_backward, dnnl_backward_data, dnnl_backward_weights}) {
        for (const int flags : {dnnl_use_scale, dnnl_use_global_stats}) {
          dnnl_primitive_desc fake{kind, prop, cell, flags};
          try {
            query(Descriptor(&fake));
          } catch (const dnnl::error&) {
            show("refused");  // Not the status: stock's recurrent classes have two for this.
          }
        }
      }
    }
  }
  std::printf("\n");
}
