// Process-wide settings, the version, and the names of enumerators.
#include "api/log.hpp"
#include "core/names.hpp"
#include "core/settings.hpp"
#include "cpu/device.hpp"
#include "oneapi/dnnl/dnnl_debug.h"

using namespace tilednn;
using namespace tilednn::api;

namespace {

/// Settings that are kept only to be read back.
struct Unused {
  Unused() {
    if (const std::string capacity = setting("PRIMITIVE_CACHE_CAPACITY"); !capacity.empty())
      cache_capacity = static_cast<int>(
          std::clamp<long>(std::strtol(capacity.c_str(), nullptr, 10), 0, INT32_MAX));
    if (setting("CPU_ISA_HINTS") == "prefer_ymm") isa_hints = dnnl_cpu_isa_prefer_ymm;
  }
  std::atomic<int> cache_capacity = 1024;
  std::atomic<dnnl_cpu_isa_hints_t> isa_hints = dnnl_cpu_isa_no_hints;
};

Unused& unused() {
  static Unused settings;
  return settings;
}

}  // namespace

const dnnl_version_t* dnnl_version() {
  static constexpr dnnl_version_t kVersion{DNNL_VERSION_MAJOR, DNNL_VERSION_MINOR,
                                           DNNL_VERSION_PATCH, "tileDNN " TILEDNN_VERSION,
                                           DNNL_CPU_RUNTIME,   DNNL_GPU_RUNTIME};
  return &kVersion;
}

dnnl_status_t dnnl_set_verbose(int level) {
  return guard({}, [&] { verbose::set_level(level); });
}

dnnl_status_t dnnl_verbose_profiling_enabled(int* enabled) {
  return guard({}, [&] { AT(enabled) = verbose::on(verbose::kCreate | verbose::kExecute); });
}

dnnl_status_t dnnl_set_max_cpu_isa(dnnl_cpu_isa_t isa) {
  return guard({}, [&] { cpu::limit_isa(isa); });
}

dnnl_cpu_isa_t dnnl_get_effective_cpu_isa() { return cpu::effective_isa(); }

dnnl_status_t dnnl_set_cpu_isa_hints(dnnl_cpu_isa_hints_t hints) {
  return guard({}, [&] {
    require(static_cast<unsigned>(hints) <= dnnl_cpu_isa_prefer_ymm, "there is no hint ", hints);
    unused().isa_hints = hints;
  });
}

dnnl_cpu_isa_hints_t dnnl_get_cpu_isa_hints() {
  dnnl_cpu_isa_hints_t hints = dnnl_cpu_isa_no_hints;
  guard({}, [&] { hints = unused().isa_hints; });
  return hints;
}

dnnl_status_t dnnl_get_primitive_cache_capacity(int* capacity) {
  return guard({}, [&] { AT(capacity) = unused().cache_capacity; });
}

dnnl_status_t dnnl_set_primitive_cache_capacity(int capacity) {
  return guard({}, [&] {
    require(capacity >= 0, "`capacity` is negative");
    unused().cache_capacity = capacity;
  });
}

// No code is generated, so there is none to dump or profile.
dnnl_status_t dnnl_set_jit_dump(int) { return dnnl_success; }
dnnl_status_t dnnl_set_jit_profiling_flags(unsigned) { return dnnl_success; }
dnnl_status_t dnnl_set_jit_profiling_jitdumpdir(const char*) { return dnnl_success; }

const char* dnnl_runtime2str(unsigned value) { return runtime_name(value); }

#define NAME_FUNCTION(stem, Type) \
  const char* dnnl_##stem##2str(Type value) { return name_of(value); }

NAME_FUNCTION(status, dnnl_status_t)
NAME_FUNCTION(dt, dnnl_data_type_t)
NAME_FUNCTION(fmt_kind, dnnl_format_kind_t)
NAME_FUNCTION(fmt_tag, dnnl_format_tag_t)
NAME_FUNCTION(sparse_encoding, dnnl_sparse_encoding_t)
NAME_FUNCTION(engine_kind, dnnl_engine_kind_t)
NAME_FUNCTION(prim_kind, dnnl_primitive_kind_t)
NAME_FUNCTION(prop_kind, dnnl_prop_kind_t)
NAME_FUNCTION(alg_kind, dnnl_alg_kind_t)
NAME_FUNCTION(rnn_flags, dnnl_rnn_flags_t)
NAME_FUNCTION(rnn_direction, dnnl_rnn_direction_t)
NAME_FUNCTION(fpmath_mode, dnnl_fpmath_mode_t)
NAME_FUNCTION(accumulation_mode, dnnl_accumulation_mode_t)
NAME_FUNCTION(scratchpad_mode, dnnl_scratchpad_mode_t)
NAME_FUNCTION(rounding_mode, dnnl_rounding_mode_t)
NAME_FUNCTION(quantization_mode, dnnl_quantization_mode_t)
NAME_FUNCTION(cpu_isa, dnnl_cpu_isa_t)
NAME_FUNCTION(cpu_isa_hints, dnnl_cpu_isa_hints_t)
