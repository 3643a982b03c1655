// A planned operation, ready to execute. One primitive may run on many threads at once.
#pragma once

#include <initializer_list>
#include <unordered_map>
#include <vector>

#include "oneapi/dnnl/cpp/memory.hpp"

namespace dnnl_detail {

// One `{id, memory}` of a braced list of arguments.
struct argument {
  template <typename Id,
            typename = typename std::enable_if<std::is_convertible<Id, int>::value>::type>
  argument(Id id, const dnnl::memory& tensor) : c{static_cast<int>(id), tensor.get(true)} {}
  dnnl_exec_arg_t c;
};

// Gathers arguments for the C API, on the stack unless there are many.
class argument_array {
 public:
  explicit argument_array(size_t capacity) : spilled_(capacity > kOnStack ? capacity : 0) {}

  void add(const argument& arg) { data()[count_++] = arg.c; }
  bool has(int id) {
    for (int i = 0; i < count_; ++i) {
      if (data()[i].arg == id) return true;
    }
    return false;
  }
  void execute(dnnl_primitive_t primitive, const dnnl::stream& queue) {
    dnnl_detail::call("failed to run a primitive", dnnl_primitive_execute, primitive, queue, count_,
                      data());
  }

 private:
  dnnl_exec_arg_t* data() { return spilled_.empty() ? on_stack_ : spilled_.data(); }

  static constexpr size_t kOnStack = 32;
  dnnl_exec_arg_t on_stack_[kOnStack];
  std::vector<dnnl_exec_arg_t> spilled_;
  int count_ = 0;
};

}  // namespace dnnl_detail

namespace dnnl {

struct primitive_desc;

struct primitive : handle<dnnl_primitive_t> {
  enum class kind {
    undef = dnnl_undefined_primitive,
    reorder = dnnl_reorder,
    shuffle = dnnl_shuffle,
    concat = dnnl_concat,
    sum = dnnl_sum,
    convolution = dnnl_convolution,
    deconvolution = dnnl_deconvolution,
    eltwise = dnnl_eltwise,
    lrn = dnnl_lrn,
    batch_normalization = dnnl_batch_normalization,
    inner_product = dnnl_inner_product,
    rnn = dnnl_rnn,
    binary = dnnl_binary,
    matmul = dnnl_matmul,
    resampling = dnnl_resampling,
    pooling = dnnl_pooling,
    reduction = dnnl_reduction,
    prelu = dnnl_prelu,
    softmax = dnnl_softmax,
    layer_normalization = dnnl_layer_normalization,
    group_normalization = dnnl_group_normalization,
  };

  using handle::handle;
  primitive() = default;
  primitive(const_dnnl_primitive_desc_t pd)
      : handle(
            dnnl_detail::create("failed to make a primitive", false, dnnl_primitive_create, pd)) {}
  primitive(const_dnnl_primitive_desc_t pd, const std::vector<uint8_t>& cache_blob)
      : handle(dnnl_detail::create("failed to make a primitive from a cache blob", false,
                                   dnnl_primitive_create_from_cache_blob, pd, cache_blob.size(),
                                   cache_blob)) {}
  primitive(const primitive_desc& pd);
  primitive(const primitive_desc& pd, const std::vector<uint8_t>& cache_blob);

  // The keys are DNNL_ARG_ ids.
  void execute(const stream& queue, const std::unordered_map<int, memory>& args) const {
    dnnl_detail::argument_array array(args.size());
    for (const auto& arg : args) array.add({arg.first, arg.second});
    array.execute(get(), queue);
  }

  // Spares a braced list the cost of becoming a map. As in a map, the first of a repeated id
  // counts.
  void execute(const stream& queue, std::initializer_list<dnnl_detail::argument> args) const {
    dnnl_detail::argument_array array(args.size());
    for (const auto& arg : args) {
      if (!array.has(arg.c.arg)) array.add(arg);
    }
    array.execute(get(), queue);
  }

  const_dnnl_primitive_desc_t get_primitive_desc() const {
    return dnnl_detail::ask<const_dnnl_primitive_desc_t>("could not query a primitive",
                                                         dnnl_primitive_get_primitive_desc, *this);
  }

  kind get_kind() const {
    return static_cast<kind>(dnnl_detail::ask<dnnl_primitive_kind_t>(
        "could not query a primitive", dnnl_primitive_desc_query, get_primitive_desc(),
        query::primitive_kind, 0));
  }

  std::vector<uint8_t> get_cache_blob() const {
    const char* failure = "could not get a cache blob";
    size_t size = 0;
    dnnl_detail::call(failure, dnnl_primitive_get_cache_blob, *this, &size, nullptr);
    std::vector<uint8_t> blob(size);
    dnnl_detail::call(failure, dnnl_primitive_get_cache_blob, *this, &size, blob.data());
    return blob;
  }
};

TILEDNN_CONVERT_TO_C(primitive::kind, dnnl_primitive_kind_t)

}  // namespace dnnl

// The constructors of an operation's primitive, which take its own nested primitive_desc.
#define TILEDNN_PRIMITIVE(name)                                          \
  name(const primitive_desc& pd) : primitive(pd.get()) {}                \
  name(const primitive_desc& pd, const std::vector<uint8_t>& cache_blob) \
      : primitive(pd.get(), cache_blob) {}                               \
  name() = default
