// Runs the suite on the engine that TILEDNN_TEST_ENGINE names and the instruction set that
// ONEDNN_MAX_CPU_ISA names, and checks who answers.
#include <cstdlib>
#include <iostream>
#include <optional>
#include <string_view>

#include "harness/harness.hpp"

namespace {

constexpr int kSkipped = 77;  // CTest's SKIP_RETURN_CODE.

struct InstructionSet {
  std::string_view name;
  dnnl_cpu_isa_t id;
  bool present;
};

std::optional<InstructionSet> requested_instruction_set() {
#ifdef __x86_64__
  const char* name = std::getenv("ONEDNN_MAX_CPU_ISA");
  for (const InstructionSet& set : std::initializer_list<InstructionSet>{
           {"AVX512_CORE", dnnl_cpu_isa_avx512_core, __builtin_cpu_supports("x86-64-v4") != 0},
           {"AVX512_CORE_BF16", dnnl_cpu_isa_avx512_core_bf16,
            __builtin_cpu_supports("avx512bf16") != 0},
           {"AVX2_VNNI", dnnl_cpu_isa_avx2_vnni, __builtin_cpu_supports("avxvnni") != 0},
           {"AVX2", dnnl_cpu_isa_avx2, __builtin_cpu_supports("x86-64-v3") != 0},
           {"SSE41", dnnl_cpu_isa_sse41, true}}) {
    if (name && set.name == name) return set;
  }
#endif
  return std::nullopt;
}

// These are about the CPU's own kernels and threads, never use `tested()`, or need more memory
// than a device has.
constexpr std::string_view kOnlyForTheCpu =
    "Winograd.*:Threads.Their*:Threads.Call*:Process.*:ThreadPool.*:Sgemm.*:NarrowGemm.*:Reference."
    "*:"
    "Rnn.Threads*:Addressing.OffsetsPass*:HugeTensors.*:Fuzz.*:OutOfMemory*:ManyCores.*:FlatMemory."
    "*";

// Leaves out the tests that do not suit the engine. Those that need a certain driver must be named.
void narrow_the_filter() {
  std::string filter = GTEST_FLAG_GET(filter);
  const bool names_tests = filter != "*" && !filter.starts_with('-');
  filter += filter.find('-') == std::string::npos ? '-' : ':';
  if (!names_tests)
    filter += harness::tests_gpu() ? "Pocl.*:Oclgrind.*:" : "Pocl.*:Oclgrind.*:Gpu*:";
  if (harness::tests_gpu()) filter += kOnlyForTheCpu;
  GTEST_FLAG_SET(filter, filter);
}

class OclgrindIsSilent : public testing::EmptyTestEventListener {
  void OnTestEnd(const testing::TestInfo&) override {
    EXPECT_EQ(harness::new_oclgrind_reports(), "");
  }
};

TEST(Library, IsTileDnn) {
  EXPECT_TRUE(std::string_view(dnnl_version()->hash).find("tileDNN") != std::string_view::npos)
      << "another libdnnl answered: " << dnnl_version()->hash;
}

TEST(Library, RunsTheRequestedInstructionSet) {
  const auto requested = requested_instruction_set();
  if (!requested) GTEST_SKIP() << "ONEDNN_MAX_CPU_ISA names no set of kernels";
  EXPECT_EQ(dnnl_get_effective_cpu_isa(), requested->id);
}

TEST(Library, PicksTheExpectedKernels) {
  const char* expected = std::getenv("TILEDNN_TEST_KERNELS");
  if (!expected) GTEST_SKIP() << "TILEDNN_TEST_KERNELS names no set of kernels";
  const auto row = harness::dense({8});
  const dnnl::eltwise_forward::primitive_desc relu(harness::cpu(), dnnl::prop_kind::forward,
                                                   dnnl::algorithm::eltwise_relu, row, row, 0);
  EXPECT_EQ(relu.impl_info_str(), std::string("map:") + expected);
}

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  if (const auto requested = requested_instruction_set(); requested && !requested->present) {
    std::cout << "Skipped: this CPU lacks " << requested->name << '\n';
    return kSkipped;
  }
  narrow_the_filter();
  // Nearly every problem has a GPU compile a program.
  if (harness::tests_gpu()) setenv("TILEDNN_TEST_CASES", "0.012", /*replace=*/0);
  testing::UnitTest::GetInstance()->listeners().Append(new OclgrindIsSilent);
  harness::report_problems_that_crash();
  return RUN_ALL_TESTS();
}
