// How the C++ API's objects behave. All of it holds with either headers, on either library.
#include <dnnl.hpp>
#include <functional>

#include "client.h"

using namespace dnnl;
using Tag = memory::format_tag;
using Type = memory::data_type;
using Dims = memory::dims;

static size_t allocations = 0;
void* operator new(size_t size) {
  ++allocations;
  return malloc(size);
}
void operator delete(void* block) noexcept { free(block); }

namespace {

const engine cpu(engine::kind::cpu, 0);
const memory::desc matrix({2, 3}, Type::f32, Tag::ab);

// what() of the invalid_arguments error that `mistake` must throw.
std::string complaint(const std::function<void()>& mistake) {
  try {
    mistake();
  } catch (const error& e) {
    CHECK(e.status == dnnl_invalid_arguments && std::string(e.what()).find(e.message) == 0);
    return e.what();
  }
  check(0, "nothing was thrown", __LINE__);
  return "";
}

int destroyed = 0;
struct Counting {
  static dnnl_status_t destructor(int*) { return ++destroyed, dnnl_success; }
};

void handles() {
  int object = 0;
  handle<int*, Counting> first(&object), weak(&object, true), copy = first;
  CHECK(first == weak && static_cast<int*>(weak) == &object);
  weak.reset(nullptr, true);
  first = weak;
  CHECK(!first && first != copy && first.get(true) == nullptr && destroyed == 0);
  complaint([&] { first.get(); });
  copy = first;
  CHECK(destroyed == 1);
  CHECK(stream(cpu).wait().get_engine() == cpu && cpu.get_kind() == engine::kind::cpu);
}

void descriptors() {
  CHECK(memory::desc() && memory::desc().is_zero() && memory::desc().get_dims().empty());
  CHECK(matrix == memory::desc({2, 3}, Type::f32, Dims{3, 1}) &&
        matrix.get_data_type() == dnnl_f32);
  CHECK(matrix == memory::desc({2, 3}, Type::f32, Dims{}) && matrix.get_size() == 24);
  CHECK(matrix.permute_axes({1, 0}).get_strides() == Dims{1, 3});
  CHECK(matrix.reshape({6}).get_dims() == Dims{6} && !matrix.reshape({7}, true));
  CHECK(matrix.submemory_desc({1, 2}, {1, 1}).get_submemory_offset() == 4);
  CHECK(!memory::desc({2, 3}, Type::f32, Tag::abc, true));
  complaint([] { matrix.permute_axes({0}); });
  complaint([] { memory::desc(Dims(13, 1), Type::f32, Tag::any); });

  memory::desc blocked({1, 5, 2, 2}, Type::f32, Tag::nChw8c);
  CHECK(blocked.get_padded_dims() == Dims{1, 8, 2, 2} && blocked.get_padded_offsets() == Dims(4));
  CHECK(blocked.get_inner_blks() == Dims{8} && blocked.get_inner_idxs() == Dims{1});
  CHECK(blocked.get_format_kind() == memory::format_kind::blocked && blocked != matrix);
  CHECK(memory::desc(blocked.get_blob()) == blocked);
  CHECK(memory::desc({2, 3}, Type::f32, Tag::any).get_strides().empty());
}

void memories() {
  float values[6] = {};
  const memory tensor(matrix, cpu, DNNL_MEMORY_NONE);
  CHECK(!tensor.get_data_handle() && tensor.get_desc() == matrix && tensor.get_engine() == cpu);
  tensor.set_data_handle(values);
  float* mapped = tensor.map_data<float>();
  mapped[5] = 1;
  tensor.unmap_data(mapped);
  CHECK(values[5] == 1);
}

void host_scalars() {
  const memory scalar(memory::desc::host_scalar(Type::f32), 2.f);
  CHECK(scalar.get_host_scalar_value<float>() == 2);
  scalar.set_host_scalar_value(3.f);
  CHECK(scalar.get_host_scalar_value<float>() == 3);
  complaint([&] { scalar.set_host_scalar_value(3.0); });
}

void attributes() {
  post_ops ops;
  ops.append_sum(2, 3, Type::s8);
  ops.append_eltwise(algorithm::eltwise_clip, 4, 5);
  ops.append_binary(algorithm::binary_mul, matrix);
  ops.append_prelu(2);
  primitive_attr attr;
  attr.set_post_ops(ops);
  attr.set_fpmath_mode(fpmath_mode::bf16, true);
  attr.set_scratchpad_mode(scratchpad_mode::user);
  ops = attr.get_post_ops();
  CHECK(ops.len() == 4 && ops.kind(3) == primitive::kind::prelu);
  complaint([&] { ops.kind(4); });

  float alpha = 0, beta = 0;
  int number = 0;
  bool flag = false;
  Type type{};
  algorithm alg{};
  fpmath_mode mode{};
  memory::desc operand;
  ops.get_params_sum(0, alpha, number, type);
  CHECK(alpha == 2 && number == 3 && type == Type::s8);
  ops.get_params_eltwise(1, alg, alpha, beta);
  CHECK(alg == algorithm::eltwise_clip && alpha == 4 && beta == 5);
  ops.get_params_binary(2, alg, operand);
  CHECK(alg == algorithm::binary_mul && operand == matrix);
  ops.get_params_prelu(3, number);
  attr.get_fpmath_mode(mode, flag);
  CHECK(number == 2 && mode == fpmath_mode::bf16 && flag);
  CHECK(attr.get_scratchpad_mode() == scratchpad_mode::user && !attr.get_deterministic());

  auto flags = normalization_flags::use_scale | normalization_flags::use_shift;
  CHECK((flags &= ~normalization_flags::use_scale) == normalization_flags::use_shift);
}

void rnn_scales() {
  primitive_attr attr;
  int mask = 0;
  std::vector<float> scales;
  attr.set_rnn_weights_qparams(8, {6, 7});
  attr.get_rnn_weights_qparams(mask, scales);
  CHECK(mask == 8 && scales == std::vector<float>{6, 7});
}

void dropout() {
  primitive_attr attr;
  memory::desc mask;
  Type seed_type{};
  bool use_offset = true, on_host = false;
  attr.set_dropout({{6}, Type::u8, Tag::a}, Type::s64, false, true);
  attr.get_dropout(mask, seed_type, use_offset, on_host);
  CHECK(mask.get_dims() == Dims{6} && seed_type == Type::s64 && !use_offset && on_host);
}

// For features that tileDNN's library may refuse as unimplemented. Stock's must serve them.
void where_served(void (*feature)()) {
  try {
    feature();
  } catch (const error& e) {
    CHECK(e.status == dnnl_unimplemented && runs_on_tilednn());
  }
}

// Frameworks derive from the descriptors, and use their protected members.
struct Product : matmul::primitive_desc {
  explicit Product(const memory::desc& right, bool allow_empty = false)
      : primitive_desc(cpu, matrix, right, {{2, 2}, Type::f32, Tag::ab}, default_attr(),
                       allow_empty) {}
};

void primitive_descs() {
  const Product pd(matrix.permute_axes({1, 0}));
  CHECK(pd.bias_desc().is_zero() && pd.get_axis() == -1 && pd.get_strides().empty());
  CHECK(pd.get_engine() == cpu && matmul(pd).get_kind() == primitive::kind::matmul);
  CHECK(matmul::primitive_desc(pd.get()).src_desc() == matrix && !Product(matrix, true));
  complaint([&] { return binary::primitive_desc(pd.get()); });
  complaint([&] { pd.query_md(query::engine); });

  const std::string mismatch = complaint([] { return Product(matrix); });
  const memory::desc image({1, 1, 4, 4}, Type::f32, Tag::nchw);
  const std::string short_array = complaint([&] {
    return convolution_forward::primitive_desc(cpu, prop_kind::forward, algorithm::convolution_auto,
                                               image, image, image, {1}, {0, 0}, {0, 0});
  });
#ifdef TILEDNN
  CHECK(short_array.find("strides has length 1, but needs 2") != std::string::npos);
  if (runs_on_tilednn()) {
    CHECK(complaint([] { return Product(matrix); }) == mismatch && *dnnl_tilednn_last_error());
    CHECK(mismatch.find(dnnl_tilednn_last_error()) != std::string::npos);
  }
#endif
}

size_t allocations_in(const std::function<void()>& action) {
  action();
  const size_t before = allocations;
  action();
  return allocations - before;
}

void execution() {
  float from[6] = {1, 2, 3, 4, 5, 6}, to[6] = {};
  const memory a(matrix, cpu, from), b({{2, 3}, Type::f32, Tag::ba}, cpu, to);
  const reorder transpose(a, b);
  const stream queue(cpu);

  // An id may be any integer; a repeat is dropped, and an empty handle is ignored.
  const size_t id = DNNL_ARG_TO;
  transpose.execute(queue, {{DNNL_ARG_FROM, a}, {id, b}, {id, a}, {DNNL_ARG_BIAS, memory()}});
  CHECK(to[1] == 4 && from[1] == 2);

  std::unordered_map<int, memory> args{{DNNL_ARG_FROM, a}, {DNNL_ARG_TO, b}};
  const dnnl_exec_arg_t c_args[] = {{DNNL_ARG_FROM, a.get()}, {DNNL_ARG_TO, b.get()}};
  const size_t from_c =
      allocations_in([&] { dnnl_primitive_execute(transpose.get(), queue.get(), 2, c_args); });
  const size_t from_map = allocations_in([&] { transpose.execute(queue, args); });
  const size_t from_list =
      allocations_in([&] { transpose.execute(queue, {{DNNL_ARG_FROM, a}, {DNNL_ARG_TO, b}}); });
#ifdef TILEDNN
  CHECK(from_map == from_c && from_list == from_c);
#else
  CHECK(from_map > from_c && from_list > from_c);
#endif

  for (int i = 0; i < 100; ++i) args[DNNL_ARG_MULTIPLE_SRC + i] = memory();
  from[3] = 7;
  transpose.execute(queue, args);
  CHECK(to[1] == 7);
}

}  // namespace

int main() {
  handles();
  descriptors();
  memories();
  attributes();
  primitive_descs();
  execution();
  where_served(host_scalars);
  where_served(rnn_scales);
  where_served(dropout);
  report();
}
