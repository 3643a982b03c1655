// Finds this precision's table for the set of kernels in use.
#include "cpu/device.hpp"
#include "cpu/kernels/table.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

// clang-format off
namespace AVX3 { extern const Kernels table; }
namespace AVX2 { extern const Kernels table; }
namespace SSE2 { extern const Kernels table; }
namespace BASELINE { extern const Kernels table; }
// clang-format on

namespace {

constexpr const Kernels* kTables[]{
#ifdef TILEDNN_HAS_AVX3
    &AVX3::table,
#endif
#ifdef TILEDNN_HAS_AVX2
    &AVX2::table,
#endif
#ifdef TILEDNN_HAS_SSE2
    &SSE2::table,
#endif
#ifdef TILEDNN_HAS_BASELINE
    &BASELINE::table,
#endif
};

}  // namespace

const Kernels& kernels() {
  static const Kernels& table =
      **std::ranges::find(kTables, std::string_view(kernel_set_name()), &Kernels::name);
  return table;
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
