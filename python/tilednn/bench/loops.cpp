// The timed loops of tilednn-bench, native because a small call takes less time than one line of
// Python.
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace {

using Word = std::intptr_t;
using Clock = std::chrono::steady_clock;

// A call of any function of the C API. The x86-64 and AArch64 conventions place integers and floats
// independently of each other, and a callee ignores what it does not declare, so one signature
// serves them all.
struct Call {
  void (*function)();
  Word words[30];
  float floats[3];

  template <std::size_t... I>
  [[nodiscard]] int with(std::index_sequence<I...> /*the words to pass*/) const {
    using Function = int (*)(decltype(Word{I})..., float, float, float);
    return reinterpret_cast<Function>(function)(words[I]..., floats[0], floats[1], floats[2]);
  }
};

constexpr std::make_index_sequence<11> kExecution;  // dnnl_sgemm takes the most.
constexpr std::make_index_sequence<30> kCreation;   // An LSTM's backward pass does.

struct Creation {
  Call describe;  // Writes `descriptor`.
  void* descriptor;
  void* primitive;
  double seconds;
};

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

}  // namespace

// Makes an execution call `count` times. Returns the first status that is not success, else 0.
extern "C" int repeat(const Call* call, std::int64_t count, double* seconds) {
  int status = 0;
  const auto start = Clock::now();
  for (std::int64_t i = 0; i < count && status == 0; ++i) status = call->with(kExecution);
  *seconds = seconds_since(start);
  return status;
}

// Creates each descriptor and its primitive once. The caller destroys them; a refusal leaves
// `primitive` null.
extern "C" void create_each(Creation* creations, std::int64_t count,
                            int (*create_primitive)(void**, void*)) {
  for (Creation* c = creations; c != creations + count; ++c) {
    const auto start = Clock::now();
    if (c->describe.with(kCreation) == 0) create_primitive(&c->primitive, c->descriptor);
    c->seconds = seconds_since(start);
  }
}
