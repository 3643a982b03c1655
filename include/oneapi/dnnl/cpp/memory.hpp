// Tensors: memory::desc gives shape, type and layout, and memory adds a buffer.
#pragma once

#include <string>
#include <vector>

#include "oneapi/dnnl/cpp/engine.hpp"

namespace dnnl_detail {

// The array behind `values`, for a C function that will read `needed` of them.
template <typename T>
const T* per_axis(const char* name, const std::vector<T>& values, int needed = 0) {
  const int count = static_cast<int>(values.size());
  if (count >= needed && count <= DNNL_MAX_NDIMS) return values.data();
  fail(dnnl_invalid_arguments, "an array has the wrong length",
       std::string(name) + " has length " + std::to_string(count) +
           (count < needed ? ", but needs " + std::to_string(needed)
                           : ", but the limit is " + std::to_string(DNNL_MAX_NDIMS)));
}

}  // namespace dnnl_detail

namespace dnnl {

// A negative `max_size` sets no limit.
template <typename T>
void validate_container_size(const T& values, const char* message, int min_size = 1,
                             int max_size = -1) {
  const int count = static_cast<int>(values.size());
  dnnl_detail::require(count >= min_size && (max_size < 0 || count <= max_size), message);
}

struct memory : handle<dnnl_memory_t> {
  using dim = dnnl_dim_t;
  using dims = std::vector<dim>;

  enum class data_type {
    undef = dnnl_data_type_undef,
    f16 = dnnl_f16,
    bf16 = dnnl_bf16,
    f32 = dnnl_f32,
    s32 = dnnl_s32,
    s8 = dnnl_s8,
    u8 = dnnl_u8,
    f64 = dnnl_f64,
    f8_e5m2 = dnnl_f8_e5m2,
    f8_e4m3 = dnnl_f8_e4m3,
    s4 = dnnl_s4,
    u4 = dnnl_u4,
    e8m0 = dnnl_e8m0,
    f4_e2m1 = dnnl_f4_e2m1,
    f4_e3m0 = dnnl_f4_e3m0,
    s64 = dnnl_s64,
  };

  enum class format_kind {
    undef = dnnl_format_kind_undef,
    any = dnnl_format_kind_any,
    blocked = dnnl_blocked,
    opaque = dnnl_format_kind_opaque,
    sparse = dnnl_format_kind_sparse,
    host_scalar = dnnl_format_kind_host_scalar,
  };

  enum class sparse_encoding {
    undef = dnnl_sparse_encoding_undef,
    csr = dnnl_csr,
    packed = dnnl_packed,
    coo = dnnl_coo,
  };

#define TILEDNN_TAG(name) name = dnnl_##name,
#define TILEDNN_ALIAS(alias, name) alias = dnnl_##name,
  // clang-format off
  enum class format_tag {
    undef = dnnl_format_tag_undef,
    any = dnnl_format_tag_any,
    TILEDNN_FORMAT_TAGS(TILEDNN_TAG)
    format_tag_last = dnnl_format_tag_last,
    TILEDNN_FORMAT_TAG_ALIASES(TILEDNN_ALIAS)
  };
  // clang-format on
#undef TILEDNN_TAG
#undef TILEDNN_ALIAS

  // With `allow_empty`, a descriptor that the library refuses is an empty handle, not an error.
  struct desc : handle<dnnl_memory_desc_t> {
    using handle<dnnl_memory_desc_t>::handle;

    // The zero descriptor, which stands for an absent tensor.
    desc() : desc(dims(), data_type::undef, format_tag::undef) {}
    desc(dnnl_memory_desc_t md) : handle<dnnl_memory_desc_t>(md) {}
    desc(const std::vector<uint8_t>& blob)
        : desc(create_with(false, dnnl_memory_desc_create_with_blob,
                           blob.empty() ? nullptr : blob.data())) {}
    desc(const dims& shape, data_type type, format_tag tag, bool allow_empty = false)
        : desc(create_shaped(allow_empty, dnnl_memory_desc_create_with_tag, shape, type, tag)) {}
    desc(const dims& shape, data_type type, const dims& strides, bool allow_empty = false)
        : desc(create_shaped(
              allow_empty, dnnl_memory_desc_create_with_strides, shape, type,
              strides.empty()
                  ? nullptr
                  : dnnl_detail::per_axis("strides", strides, static_cast<int>(shape.size())))) {}

    static desc host_scalar(data_type type) {
      return create_with(false, dnnl_memory_desc_create_host_scalar, type);
    }
    static desc csr(const dims& shape, data_type type, dim nnz, data_type index_type,
                    data_type pointer_type, bool allow_empty = false) {
      return create_shaped(allow_empty, dnnl_memory_desc_create_with_csr_encoding, shape, type, nnz,
                           index_type, pointer_type);
    }
    static desc coo(const dims& shape, data_type type, dim nnz, data_type index_type,
                    bool allow_empty = false) {
      return create_shaped(allow_empty, dnnl_memory_desc_create_with_coo_encoding, shape, type, nnz,
                           index_type);
    }
    static desc packed(const dims& shape, data_type type, dim nnz, bool allow_empty = false) {
      return create_shaped(allow_empty, dnnl_memory_desc_create_with_packed_encoding, shape, type,
                           nnz);
    }

    desc submemory_desc(const dims& shape, const dims& offsets, bool allow_empty = false) const {
      return create_with(allow_empty, dnnl_memory_desc_create_submemory, *this,
                         dnnl_detail::per_axis("dims", shape, get_ndims()),
                         dnnl_detail::per_axis("offsets", offsets, get_ndims()));
    }
    desc reshape(const dims& shape, bool allow_empty = false) const {
      return create_with(allow_empty, dnnl_memory_desc_reshape, *this, shape.size(),
                         dnnl_detail::per_axis("dims", shape, is_zero() ? 0 : 1));
    }
    desc permute_axes(const std::vector<int>& permutation, bool allow_empty = false) const {
      return create_with(allow_empty, dnnl_memory_desc_permute_axes, *this,
                         dnnl_detail::per_axis("permutation", permutation, get_ndims()));
    }

    // A query that does not apply to this descriptor gives zero, `undef` or an empty array.
    int get_ndims() const { return query_value<int>(query::ndims_s32); }
    dims get_dims() const { return query_dims(query::dims, get_ndims()); }
    dims get_padded_dims() const { return query_dims(query::padded_dims, get_ndims()); }
    dims get_padded_offsets() const { return query_dims(query::padded_offsets, get_ndims()); }
    dims get_strides() const { return query_dims(query::strides, get_ndims()); }
    dim get_submemory_offset() const { return query_value<dim>(query::submemory_offset_s64); }
    int get_inner_nblks() const { return query_value<int>(query::inner_nblks_s32); }
    dims get_inner_blks() const { return query_dims(query::inner_blks, get_inner_nblks()); }
    dims get_inner_idxs() const { return query_dims(query::inner_idxs, get_inner_nblks()); }
    int get_num_handles() const { return query_value<int>(query::num_handles_s32); }
    dim get_nnz() const { return query_value<dim>(query::nnz_s64); }
    data_type get_data_type(int index = 0) const {
      return static_cast<data_type>(query_value<dnnl_data_type_t>(query::data_type, index));
    }
    format_kind get_format_kind() const {
      return static_cast<format_kind>(query_value<dnnl_format_kind_t>(query::format_kind));
    }
    sparse_encoding get_sparse_encoding() const {
      return static_cast<sparse_encoding>(
          query_value<dnnl_sparse_encoding_t>(query::sparse_encoding));
    }
    size_t get_size(int index = 0) const { return dnnl_memory_desc_get_size_v2(get(), index); }
    bool is_zero() const { return get_ndims() == 0; }

    std::vector<uint8_t> get_blob() const {
      const char* failure = "could not save a memory descriptor";
      size_t size = 0;
      dnnl_detail::call(failure, dnnl_memory_desc_get_blob, nullptr, &size, *this);
      std::vector<uint8_t> blob(size);
      dnnl_detail::call(failure, dnnl_memory_desc_get_blob, blob.data(), &size, *this);
      return blob;
    }

    // Unlike other handles, descriptors compare by value.
    bool operator==(const desc& other) const {
      return dnnl_memory_desc_equal(get(), other.get()) != 0;
    }
    bool operator!=(const desc& other) const { return !(*this == other); }

   private:
    template <typename Function, typename... Args>
    static dnnl_memory_desc_t create_with(bool allow_empty, Function function,
                                          const Args&... args) {
      return dnnl_detail::create("could not create a memory descriptor", allow_empty, function,
                                 args...);
    }
    template <typename Function, typename... Args>
    static dnnl_memory_desc_t create_shaped(bool allow_empty, Function function, const dims& shape,
                                            const Args&... args) {
      return create_with(allow_empty, function, shape.size(), dnnl_detail::per_axis("dims", shape),
                         args...);
    }

    template <typename T>
    T query_value(query what, int index = 0) const {
      T value{};
      return dnnl_memory_desc_query_v2(get(), dnnl::convert_to_c(what), index,
                                       static_cast<void*>(&value)) == dnnl_success
                 ? value
                 : T{};
    }
    dims query_dims(query what, int count) const {
      const dim* values = query_value<const dim*>(what);
      return values ? dims(values, values + count) : dims();
    }
  };

  using handle::handle;
  memory() = default;

  // Allocates its own buffers.
  memory(const desc& md, const engine& eng)
      : memory(
            md, eng,
            std::vector<void*>(static_cast<size_t>(md.get_num_handles()), DNNL_MEMORY_ALLOCATE)) {}
  // Each buffer is borrowed, or is DNNL_MEMORY_ALLOCATE or DNNL_MEMORY_NONE.
  memory(const desc& md, const engine& eng, void* buffer)
      : handle(create_with(dnnl_memory_create_v2, md, eng, 1, &buffer)) {}
  memory(const desc& md, const engine& eng, std::vector<void*> buffers)
      : handle(create_with(dnnl_memory_create_v2, md, eng, buffers.size(), buffers.data())) {}
  // A host scalar.
  template <typename T,
            typename = typename std::enable_if<!std::is_base_of<engine, T>::value>::type>
  memory(const desc& md, T value) {
    require_scalar_size(md, sizeof(T));
    reset(create_with(dnnl_memory_create_host_scalar, md, &value));
  }

  desc get_desc() const {
    return dnnl_detail::clone(dnnl_memory_desc_clone, dnnl_detail::ask<const_dnnl_memory_desc_t>(
                                                          "could not query a memory object",
                                                          dnnl_memory_get_memory_desc, *this));
  }
  engine get_engine() const {
    return engine(dnnl_detail::ask<dnnl_engine_t>("could not query a memory object",
                                                  dnnl_memory_get_engine, *this),
                  true);
  }

  void* get_data_handle(int index = 0) const {
    void* buffer = nullptr;
    dnnl_detail::call("could not get a buffer", dnnl_memory_get_data_handle_v2, *this, &buffer,
                      index);
    return buffer;
  }
  void set_data_handle(void* buffer, int index = 0) const {
    dnnl_detail::call("could not set a buffer", dnnl_memory_set_data_handle_v2, *this, buffer,
                      index);
  }

  template <typename T = void>
  T* map_data(int index = 0) const {
    void* mapped = nullptr;
    dnnl_detail::call("could not map memory", dnnl_memory_map_data_v2, *this, &mapped, index);
    return static_cast<T*>(mapped);
  }
  void unmap_data(void* mapped, int index = 0) const {
    dnnl_detail::call("could not unmap memory", dnnl_memory_unmap_data_v2, *this, mapped, index);
  }

  template <typename T>
  T get_host_scalar_value() const {
    require_scalar_size(get_desc(), sizeof(T));
    return dnnl_detail::ask<T>("could not get a host scalar", dnnl_memory_get_host_scalar_value,
                               *this);
  }
  template <typename T>
  void set_host_scalar_value(T value) const {
    require_scalar_size(get_desc(), sizeof(T));
    dnnl_detail::call("could not set a host scalar", dnnl_memory_set_host_scalar_value, *this,
                      &value);
  }

  template <typename T>
  static void validate_dims(const std::vector<T>& values, int min_size = 0) {
    dnnl_detail::per_axis("dims", values, min_size);
  }
  static size_t data_type_size(data_type type) { return dnnl_data_type_size(convert_to_c(type)); }
  static dnnl_data_type_t convert_to_c(data_type type) {
    return static_cast<dnnl_data_type_t>(type);
  }
  static dnnl_format_tag_t convert_to_c(format_tag tag) {
    return static_cast<dnnl_format_tag_t>(tag);
  }

 private:
  template <typename Function, typename... Args>
  static dnnl_memory_t create_with(Function function, const Args&... args) {
    return dnnl_detail::create("failed to make a memory object", false, function, args...);
  }
  static void require_scalar_size(const desc& md, size_t size) {
    dnnl_detail::require(md.get_size() == size, "the value and the host scalar differ in size");
  }
};

#define TILEDNN_COMPARE(A, B)                                                             \
  inline bool operator==(A a, B b) { return static_cast<int>(a) == static_cast<int>(b); } \
  inline bool operator!=(A a, B b) { return !(a == b); }
TILEDNN_COMPARE(memory::data_type, dnnl_data_type_t)
TILEDNN_COMPARE(dnnl_data_type_t, memory::data_type)
TILEDNN_COMPARE(memory::format_tag, dnnl_format_tag_t)
TILEDNN_COMPARE(dnnl_format_tag_t, memory::format_tag)
#undef TILEDNN_COMPARE

inline std::vector<const_dnnl_memory_desc_t> convert_to_c(const std::vector<memory::desc>& mds) {
  std::vector<const_dnnl_memory_desc_t> borrowed;
  borrowed.reserve(mds.size());
  for (const memory::desc& md : mds) borrowed.push_back(md.get());
  return borrowed;
}

}  // namespace dnnl

namespace dnnl_detail {

// An owned copy of a borrowed descriptor; null gives the zero descriptor.
inline dnnl::memory::desc copy_of(const_dnnl_memory_desc_t md) {
  if (!md) return {};
  return dnnl_detail::clone(dnnl_memory_desc_clone, md);
}

}  // namespace dnnl_detail
