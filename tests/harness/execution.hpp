// Runs a problem on the library, and judges the result.
#pragma once

#include <gtest/gtest.h>

#include <list>
#include <map>
#include <unordered_map>

#include "harness/problem.hpp"
#include "harness/tensor.hpp"

namespace harness {

// A problem's primitive and arguments. Operands declared `any` go in and out through reorders.
class Execution {
 public:
  explicit Execution(const Problem& problem);

  // Returns the destination in row-major order. Throws if anything else was written.
  std::vector<float> run();
  const Tensor& destination() const { return tensors_.at(problem_.in_place ? kSrc : kDst); }

  dnnl::primitive_desc_base descriptor;
  dnnl::primitive primitive;
  std::unordered_map<int, dnnl::memory> arguments;

 private:
  dnnl::memory allocate(const Desc& desc);

  const Problem& problem_;
  std::map<int, Tensor> tensors_;
  std::list<GuardedBuffer> buffers_;
};

void reorder(const dnnl::memory& from, const dnnl::memory& to);

// For operands too large to copy into a Problem. `weights` is used if the primitive has any.
std::vector<float> run_on_buffers(const dnnl::primitive_desc_base& descriptor, void* src,
                                  void* weights);

// Whether what `run` returns is the reference's result. A failure, or a crash on the way, prints
// the problem on one line.
testing::AssertionResult is_right(const Problem& problem,
                                  const std::function<std::vector<float>()>& run);
testing::AssertionResult is_right(const Problem& problem);

bool same_bits(const std::vector<float>& a, const std::vector<float>& b);

// Names what this thread is about to run, should it crash.
void announce(const Problem& problem);
void report_problems_that_crash();

}  // namespace harness
