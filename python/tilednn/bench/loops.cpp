// The timed loops of tilednn-bench, native because a small call takes less time than one line of
// Python.
#include <chrono>
#include <cstdint>

namespace {

using Word = std::intptr_t;
using Clock = std::chrono::steady_clock;

// A call of any function of the C API. The x86-64 and AArch64 conventions place integers and floats
// independently of each other, and a callee ignores what it does not declare, so one signature
// serves them all.
struct Call {
  int (*function)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word,
                  float, float);
  Word w[13];
  float f[2];

  int operator()() const {
    return function(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12],
                    f[0], f[1]);
  }
};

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

// Makes the call `count` times. Returns the first status that is not success, else 0.
extern "C" int repeat(const Call* call, std::int64_t count, double* seconds) {
  int status = 0;
  const auto start = Clock::now();
  for (std::int64_t i = 0; i < count && status == 0; ++i) status = (*call)();
  *seconds = seconds_since(start);
  return status;
}

// Creates each descriptor and its primitive once. The caller destroys them; a refusal leaves
// `primitive` null.
extern "C" void create_each(Creation* creations, std::int64_t count,
                            int (*create_primitive)(void**, void*)) {
  for (Creation* c = creations; c != creations + count; ++c) {
    const auto start = Clock::now();
    if (c->describe() == 0) create_primitive(&c->primitive, c->descriptor);
    c->seconds = seconds_since(start);
  }
}
