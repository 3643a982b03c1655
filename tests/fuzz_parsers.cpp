// Mutated descriptor blobs, extreme views of descriptors, and odd values of ONEDNN_VERBOSE.
#include <sys/wait.h>
#include <unistd.h>

#include "fuzzer.hpp"
#include "harness/blobs.hpp"

namespace harness {
namespace {

// Copies it to and from a plain tensor, and reads it in operations of two other families.
void use(Fuzzer& fuzzer, const Desc& desc) {
  EXPECT_EQ(Desc(Desc(desc).get_blob()), desc) << fuzzer.story << current_seed();
  const Dims dims = desc.get_dims();
  const Desc plain(dims, fuzzer.type(), Dims{});
  const int64_t choice = fuzzer.random.between(0, 3);
  fuzzer.note(text("use", choice));
  if (choice == 0) fuzzer.execute(dnnl::reorder::primitive_desc(cpu(), desc, cpu(), plain));
  if (choice == 1) fuzzer.execute(dnnl::reorder::primitive_desc(cpu(), plain, cpu(), desc));
  if (choice == 2) {
    fuzzer.execute(dnnl::softmax_forward::primitive_desc(cpu(), Propagation::forward_inference,
                                                         Algorithm::softmax_log, desc, desc, 0));
  }
  if (choice == 3 && dims.size() == 4) {
    const Desc src = any({1, dims[1], dims[2], dims[3]}), dst = any({1, dims[0], 1, 1});
    fuzzer.execute(dnnl::convolution_forward::primitive_desc(cpu(), Propagation::forward_inference,
                                                             Algorithm::convolution_auto, src, desc,
                                                             dst, {1, 1}, {0, 0}, {0, 0}));
  }
}

Desc draw_descriptor(Random& random) {
  if (random.chance(0.05)) return Desc::csr({4, 5}, kF32, 7, kS32, kS32);
  if (random.chance(0.7))
    return random_layout(random, random_dims(random, random.between(1, 5), 500));
  const Desc data = any({1, 16, 8, 8});
  return dnnl::convolution_forward::primitive_desc(
             cpu(), Propagation::forward_inference, Algorithm::convolution_winograd, data,
             any({16, 16, 3, 3}), data, {1, 1}, {1, 1}, {1, 1})
      .weights_desc();
}

TEST(Fuzz, DescriptorBlobs) {
  constexpr int kFirstField = 2, kScalars = 6, kArrays = 5;
  fuzz(3000, [](Fuzzer& fuzzer) {
    Random& random = fuzzer.random;
    Desc original = draw_descriptor(random);
    std::vector<uint8_t> blob = original.get_blob();
    if (original.get_format_kind() == dnnl::memory::format_kind::blocked)
      fuzzer.note(describe(original));
    do {
      const int64_t array = random.between(-2, kArrays - 1);
      const int64_t field =
          kFirstField + (array < 0 ? random.between(0, kScalars - 1)
                                   : kScalars + array * DNNL_MAX_NDIMS + random.size(5) - 1);
      const int64_t value = random.chance(0.4) ? fuzzer.extreme() : random.between(0, 17);
      fuzzer.note(text("field", field, '=', value));
      std::memcpy(&blob[field * sizeof value], &value, sizeof value);
    } while (random.chance(0.4));
    use(fuzzer, Desc(resealed(blob)));
  });
}

TEST(Fuzz, Views) {
  fuzz(1500, [](Fuzzer& fuzzer) {
    Random& random = fuzzer.random;
    Dims dims = fuzzer.sizes(random.between(1, 5), 6);
    const Desc whole = fuzzer.tensor(dims, fuzzer.any_type());
    Dims origin(dims.size());
    std::vector<int> order;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      order.insert(order.begin() + random.between(0, int(axis)), int(fuzzer.spoil(int64_t(axis))));
      origin[axis] = random.pick({int64_t{0}, dims[axis] / 2, dims[axis]});
    }
    const int64_t choice = random.between(0, 2);
    for (size_t axis = 0; choice == 0 && axis < dims.size(); ++axis) dims[axis] -= origin[axis];
    if (choice == 1) std::swap(dims.front(), dims.back());
    dims = fuzzer.spoil(dims);
    origin = fuzzer.spoil(origin);
    fuzzer.note(text("view", choice, ' ', join(dims, 'x'), ' ', join(origin, ',')));
    if (choice == 0) use(fuzzer, whole.submemory_desc(dims, origin));
    if (choice == 1) use(fuzzer, whole.reshape(dims));
    if (choice == 2) use(fuzzer, whole.permute_axes(order));
  });
}

// Whether a child that starts with this setting computes a problem rightly, and reports a mistake.
bool works_with_verbose(const std::string& value, Random& random) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(300);  // Turns a hang into a failure.
    setenv("ONEDNN_VERBOSE", value.c_str(), /*replace=*/1);
    const bool is_quiet = std::freopen("/dev/null", "w", stdout) != nullptr;
    const bool refuses = dnnl_set_verbose(3) == dnnl_invalid_arguments;
    _exit(is_quiet && refuses && is_right(reorder_problem(random, {2, 3})) ? 0 : 1);
  }
  int status = 0;
  return waitpid(child, &status, 0) == child && status == 0;
}

void try_values_of_verbose() {
  for_each_case(60, [](Random& random) {
    std::string value;
    do {
      value += random.pick(
          {"all,", "2", "none", "check", ",", ",",  "filter=", "filter=", "reorder", "=", "(",
           ")",    "[", "]",    "*",     "|", "\\", "{2}",     "%s%n",    "\xff",    "\n"});
    } while (random.chance(0.85));
    if (random.chance(0.05)) value.append(5000, 'x');
    if (works_with_verbose(value, random)) return;
    std::fputs(value.c_str(), stderr);
    _exit(1);
  });
  _exit(0);
}

// The setting is read once, so this needs a fresh process.
TEST(Process, TakesAnyValueOfVerbose) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(try_values_of_verbose(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace harness
