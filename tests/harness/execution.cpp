#include "harness/execution.hpp"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <csignal>
#include <mutex>
#include <stdexcept>

#include "harness/reference.hpp"

namespace harness {
namespace {

std::string last_words;

void print_last_words(int signal) {
  [[maybe_unused]] const auto written = write(STDERR_FILENO, last_words.data(), last_words.size());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void compare(const Problem& problem, const std::vector<float>& result) {
  const std::vector<Value> expected = reference::result(problem);
  int64_t wrong = 0, first = 0;
  for (int64_t i = std::ssize(expected); i-- > 0;) {
    if (expected[i].admits(result[i])) continue;
    ++wrong;
    first = i;
  }
  if (wrong == 0) return;
  const bool elementwise = !problem.has(kWeights) && problem.dims(kSrc) == problem.dims(kDst);
  const std::string cause =
      elementwise ? text(", where src is ", problem.operands.at(kSrc).values[first]) : "";
  throw std::runtime_error(text(wrong, " of ", expected.size(), " are wrong; dst[",
                                join(index_at(first, problem.dims(kDst)), ','), "] is ",
                                result[first], ", not ", expected[first].exact, " +- ",
                                float(expected[first].error), cause));
}

}  // namespace

Execution::Execution(const Problem& problem) : problem_(problem) {
  announce(problem);
  descriptor = problem.create(problem, problem.attributes());
  primitive = dnnl::primitive(descriptor.get());
  for (const auto& [arg, operand] : problem.operands) {
    if (arg == kDst && problem.in_place) continue;
    const bool chosen = is_any(operand.desc);
    Tensor& tensor =
        tensors_.try_emplace(arg, chosen ? dense(operand.dims) : operand.desc).first->second;
    const bool is_read = arg != kDst || problem.reads_destination();
    if (is_read) tensor.write(operand.values);
    arguments[arg] =
        chosen ? allocate(descriptor.query_md(dnnl::query::exec_arg_md, arg)) : tensor.memory();
    if (chosen && is_read) reorder(tensor.memory(), arguments[arg]);
  }
  if (problem.in_place) arguments[kDst] = arguments[kSrc];
  for (const int arg : {DNNL_ARG_WORKSPACE, DNNL_ARG_SCRATCHPAD}) {
    const Desc desc = descriptor.query_md(dnnl::query::exec_arg_md, arg);
    if (desc.get_size() > 0) arguments[arg] = allocate(desc);
  }
}

dnnl::memory Execution::allocate(const Desc& desc) {
  return {desc, cpu(), buffers_.emplace_back(desc.get_size()).data()};
}

std::vector<float> Execution::run() {
  execute(primitive, arguments);
  if (is_any(problem_.desc(kDst))) reorder(arguments[kDst], destination().memory());
  for (const auto& [arg, tensor] : tensors_) {
    tensor.check_surroundings();
    if (&tensor != &destination() && !same_bits(tensor.read(), problem_.operands.at(arg).values))
      throw std::runtime_error(argument_name(arg) + " was written");
  }
  return destination().read();
}

void reorder(const dnnl::memory& from, const dnnl::memory& to) {
  execute(dnnl::reorder(from, to), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
}

std::vector<float> run_on_buffers(const dnnl::primitive_desc_base& descriptor, void* src,
                                  void* weights) {
  const Tensor dst(descriptor.dst_desc(0));
  std::unordered_map<int, dnnl::memory> arguments{{kSrc, {descriptor.src_desc(0), cpu(), src}},
                                                  {kDst, dst.memory()}};
  if (!descriptor.weights_desc(0).is_zero())
    arguments[kWeights] = {descriptor.weights_desc(0), cpu(), weights};
  execute(dnnl::primitive(descriptor.get()), arguments);
  return dst.read();
}

testing::AssertionResult is_right(const Problem& problem,
                                  const std::function<std::vector<float>()>& run) {
  announce(problem);
  std::string fault;
  try {
    compare(problem, run());
    return testing::AssertionSuccess();
  } catch (const dnnl::error& error) {
    fault = text(error.what(), " (status ", error.status, ')');
  } catch (const std::runtime_error& error) {
    fault = error.what();
  }
  return testing::AssertionFailure() << problem.describe() << ": " << fault;
}

testing::AssertionResult is_right(const Problem& problem) {
  std::string implementation;
  testing::AssertionResult verdict = is_right(problem, [&] {
    Execution execution(problem);
    implementation = execution.descriptor.impl_info_str();
    return execution.run();
  });
  return verdict << " [" << implementation << ']';
}

bool same_bits(const std::vector<float>& a, const std::vector<float>& b) {
  const auto bits = [](float value) { return std::bit_cast<uint32_t>(value); };
  return std::ranges::equal(a, b, {}, bits, bits);
}

void announce(const Problem& problem) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  last_words = "Crashed in or after: " + problem.describe() + '\n';
}

void report_problems_that_crash() {
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGALRM})
    std::signal(signal, print_last_words);
}

}  // namespace harness
