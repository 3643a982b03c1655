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

// Whether the library picks the layout. It does for the addend of a fused batch normalization.
bool is_chosen(int arg, const Operand& operand) {
  return is_any(operand.desc) ||
         (!operand.described && (arg == kSrc1 || arg == gradient_of(kSrc1)));
}

void compare(const Problem& problem, int arg, std::vector<Value> expected,
             const std::vector<double>& result) {
  const DataType type = problem.operands.at(arg).type();
  for (Value& value : expected) value = stored_as(type, value);
  int64_t wrong = 0, first = 0;
  for (int64_t i = std::ssize(expected); i-- > 0;) {
    if (expected[i].admits(result[i])) continue;
    ++wrong;
    first = i;
  }
  if (wrong == 0) return;
  const bool elementwise = problem.has(kSrc) && problem.dims(kSrc) == problem.dims(arg);
  const std::string cause =
      elementwise ? text(", where src is ", problem.operands.at(kSrc).values[first]) : "";
  throw std::runtime_error(text(wrong, " of ", expected.size(), " are wrong; ", argument_name(arg),
                                '[', join(index_at(first, problem.dims(arg)), ','), "] is ",
                                result[first], ", not ", expected[first].exact, " +- ",
                                expected[first].error, " (off by ",
                                result[first] - expected[first].exact, ')', cause));
}

}  // namespace

Execution::Execution(const Problem& problem) : problem_(problem) {
  announce(problem);
  descriptor = problem.create(problem, problem.attributes());
  primitive = dnnl::primitive(descriptor.get());
  for (const auto& [arg, operand] : problem.operands) {
    if (arg == problem.output && problem.in_place) continue;
    const bool chosen = is_chosen(arg, operand);
    Tensor& tensor =
        tensors_.try_emplace(arg, chosen ? dense(operand.dims, "", operand.type()) : operand.desc)
            .first->second;
    const bool is_read = !operand.written || (arg == kDst && problem.reads_destination());
    if (is_read) tensor.write(operand.values);
    arguments[arg] =
        chosen ? allocate(descriptor.query_md(dnnl::query::exec_arg_md, arg)) : tensor.memory();
    if (chosen && is_read) reorder(tensor.memory(), arguments[arg]);
  }
  if (problem.in_place) arguments[problem.output] = arguments[problem.input];
  for (const int arg : {DNNL_ARG_WORKSPACE, DNNL_ARG_SCRATCHPAD}) {
    const Desc desc = descriptor.query_md(dnnl::query::exec_arg_md, arg);
    if (desc.get_size() > 0) arguments[arg] = allocate(desc);
  }
  if (problem.forward && arguments.contains(DNNL_ARG_WORKSPACE)) {
    const Problem pass = problem.forward_pass();
    Execution forward(pass);
    forward.arguments[DNNL_ARG_WORKSPACE] = arguments[DNNL_ARG_WORKSPACE];
    forward.run();
    announce(problem);
  }
}

dnnl::memory Execution::allocate(const Desc& desc) {
  return {desc, cpu(),
          buffers_.emplace_back(desc.get_submemory_offset() ? bytes_touched(desc) : desc.get_size())
              .data()};
}

Outputs Execution::run() {
  execute(primitive, arguments);
  return outputs();
}

Outputs Execution::outputs() {
  Outputs outputs;
  for (const GuardedBuffer& buffer : buffers_) buffer.check_surroundings();
  for (const auto& [tensor_arg, tensor] : tensors_) {
    const int arg =
        problem_.in_place && tensor_arg == problem_.input ? problem_.output : tensor_arg;
    const Operand& operand = problem_.operands.at(arg);
    if (operand.written && is_chosen(arg, operand)) reorder(arguments[arg], tensor.memory());
    tensor.check_surroundings();
    if (operand.written)
      outputs[arg] = tensor.read();
    else if (!same_bits(tensor.read(), operand.stored()))
      throw std::runtime_error(argument_name(arg) + " was written");
  }
  return outputs;
}

void reorder(const dnnl::memory& from, const dnnl::memory& to) {
  execute(dnnl::reorder(from, to), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
}

std::vector<double> run_on_buffers(const dnnl::primitive_desc_base& descriptor, void* src,
                                   void* weights) {
  const Tensor dst(descriptor.dst_desc(0));
  std::unordered_map<int, dnnl::memory> arguments{{kSrc, {descriptor.src_desc(0), cpu(), src}},
                                                  {kDst, dst.memory()}};
  if (!descriptor.weights_desc(0).is_zero())
    arguments[kWeights] = {descriptor.weights_desc(0), cpu(), weights};
  execute(dnnl::primitive(descriptor.get()), arguments);
  return dst.read();
}

testing::AssertionResult is_right(const Problem& problem, const std::function<Outputs()>& run) {
  announce(problem);
  std::string fault;
  try {
    const Outputs outputs = run();
    const Results expected = reference::results(problem, outputs);
    for (const auto& [arg, values] : outputs) compare(problem, arg, expected.at(arg), values);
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

bool same_bits(const std::vector<double>& a, const std::vector<double>& b) {
  const auto bits = [](double value) { return std::bit_cast<uint64_t>(value); };
  return std::ranges::equal(a, b, {}, bits, bits);
}

bool same_bits(const Outputs& a, const Outputs& b) {
  return std::ranges::all_of(
      a, [&](const auto& entry) { return same_bits(entry.second, b.at(entry.first)); });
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
