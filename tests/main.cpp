// Runs the suite on the instruction set that ONEDNN_MAX_CPU_ISA names, and checks who answers.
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
           {"AVX2", dnnl_cpu_isa_avx2, __builtin_cpu_supports("x86-64-v3") != 0},
           {"SSE41", dnnl_cpu_isa_sse41, true}}) {
    if (name && set.name == name) return set;
  }
#endif
  return std::nullopt;
}

TEST(Library, IsTileDnn) {
  EXPECT_TRUE(std::string_view(dnnl_version()->hash).find("tileDNN") != std::string_view::npos)
      << "another libdnnl answered: " << dnnl_version()->hash;
}

TEST(Library, RunsTheRequestedInstructionSet) {
  const auto requested = requested_instruction_set();
  if (!requested) GTEST_SKIP() << "ONEDNN_MAX_CPU_ISA names no set of kernels";
  EXPECT_EQ(dnnl_get_effective_cpu_isa(), requested->id);
}

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  if (const auto requested = requested_instruction_set(); requested && !requested->present) {
    std::cout << "Skipped: this CPU lacks " << requested->name << '\n';
    return kSkipped;
  }
  harness::report_problems_that_crash();
  return RUN_ALL_TESTS();
}
