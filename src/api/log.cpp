#include "api/log.hpp"

#include <mutex>

#include "core/names.hpp"
#include "core/text.hpp"
#include "cpu/device.hpp"

namespace tilednn::api {

void log_header() {
  static std::once_flag once;
  std::call_once(once, [] {
    const dnnl_version_t& version = *dnnl_version();
    const std::string_view isa = name_of(cpu::effective_isa());
    verbose::print_info(text("info,oneDNN v", version.major, '.', version.minor, '.', version.patch,
                             " (commit ", version.hash, ')'));
    verbose::print_info(text("info,cpu,runtime:OpenMP,nthr:", cpu::max_threads()));
    verbose::print_info(text("info,cpu,isa:", isa.substr(std::string_view("cpu_isa_").size())));
    verbose::print_info("info,gpu,runtime:OpenCL");
    verbose::print_info(
        text("primitive,info,template:", verbose::has_timestamps() ? "timestamp," : "",
             "operation,engine,primitive,implementation,prop_kind,"
             "memory_descriptors,attributes,auxiliary,problem_desc,exec_time"));
  });
}

void log_timed(const char* component, const char* event, const std::string& fields, double start,
               double end, const char* api) {
  log_header();
  verbose::print(component, text(api, ',', event, ',', fields, ',', end - start), start);
}

void log_failure(Site site, dnnl_status_t status, const char* message) {
  const bool is_fault = status == dnnl_runtime_error;
  const bool is_refusal = status == dnnl_unimplemented;
  const unsigned check_or_refusal = verbose::kCheck | (is_refusal ? verbose::kDispatch : 0u);
  if (!verbose::on(is_fault ? verbose::kError : check_or_refusal)) return;
  log_header();
  const std::string event =
      is_fault ? "error" : text(site.stage, is_refusal ? ":dispatch" : ":check");
  const char* api = site.component == std::string_view("graph") ? "graph," : "primitive,";
  verbose::print(site.component,
                 text(api, event, ',', site.component, ',', message, ',', site.function));
}

}  // namespace tilednn::api
