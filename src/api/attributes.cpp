// Attributes, except those of quantization.
#include "api/boundary.hpp"
#include "core/names.hpp"
#include "core/settings.hpp"

using namespace tilednn;
using namespace tilednn::api;

namespace {

/// Passes on an enumerator that is at most `last`.
template <class Mode>
Mode checked(Mode mode, Mode last) {
  require(static_cast<unsigned>(mode) <= last, "`mode` is an ", name_of(mode));
  return mode;
}

std::atomic<dnnl_fpmath_mode_t>& default_fpmath_mode() {
  static std::atomic<dnnl_fpmath_mode_t> mode = [] {
    const std::string name = setting("DEFAULT_FPMATH_MODE");
    for (const auto named :
         {dnnl_fpmath_mode_bf16, dnnl_fpmath_mode_f16, dnnl_fpmath_mode_any, dnnl_fpmath_mode_tf32})
      if (name == name_of(named)) return named;
    return dnnl_fpmath_mode_strict;
  }();
  return mode;
}

}  // namespace

Attributes api::default_attributes() { return {.fpmath_mode = default_fpmath_mode()}; }

dnnl_status_t dnnl_get_default_fpmath_mode(dnnl_fpmath_mode_t* mode) {
  return guard({"attr"}, [&] { AT(mode) = default_fpmath_mode(); });
}

dnnl_status_t dnnl_set_default_fpmath_mode(dnnl_fpmath_mode_t mode) {
  return guard({"attr"}, [&] { default_fpmath_mode() = checked(mode, dnnl_fpmath_mode_tf32); });
}

dnnl_status_t dnnl_primitive_attr_create(dnnl_primitive_attr_t* attr) {
  return guard({"attr"}, [&] { create(AT(attr), default_attributes()); });
}

dnnl_status_t dnnl_primitive_attr_clone(dnnl_primitive_attr_t* attr,
                                        const_dnnl_primitive_attr_t original) {
  return guard({"attr"}, [&] { create(AT(attr), OBJECT(original)); });
}

dnnl_status_t dnnl_primitive_attr_destroy(dnnl_primitive_attr_t attr) { return destroy(attr); }

dnnl_status_t dnnl_primitive_attr_get_post_ops(const_dnnl_primitive_attr_t attr,
                                               const_dnnl_post_ops_t* post_ops) {
  return guard({"attr"}, [&] { lend(AT(post_ops), OBJECT(attr).post_ops); });
}

dnnl_status_t dnnl_primitive_attr_set_post_ops(dnnl_primitive_attr_t attr,
                                               const_dnnl_post_ops_t post_ops) {
  return guard({"attr"}, [&] { OBJECT(attr).post_ops = OBJECT(post_ops); });
}

dnnl_status_t dnnl_primitive_attr_get_scratchpad_mode(const_dnnl_primitive_attr_t attr,
                                                      dnnl_scratchpad_mode_t* mode) {
  return guard({"attr"}, [&] { AT(mode) = OBJECT(attr).scratchpad_mode; });
}

dnnl_status_t dnnl_primitive_attr_set_scratchpad_mode(dnnl_primitive_attr_t attr,
                                                      dnnl_scratchpad_mode_t mode) {
  return guard({"attr"},
               [&] { OBJECT(attr).scratchpad_mode = checked(mode, dnnl_scratchpad_mode_user); });
}

dnnl_status_t dnnl_primitive_attr_get_fpmath_mode_v2(const_dnnl_primitive_attr_t attr,
                                                     dnnl_fpmath_mode_t* mode, int* apply_to_int) {
  return guard({"attr"}, [&] {
    tell(mode, OBJECT(attr).fpmath_mode);
    tell(apply_to_int, find(attr)->fpmath_covers_integers);
  });
}

dnnl_status_t dnnl_primitive_attr_get_fpmath_mode(const_dnnl_primitive_attr_t attr,
                                                  dnnl_fpmath_mode_t* mode) {
  return guard({"attr"}, [&] { AT(mode) = OBJECT(attr).fpmath_mode; });
}

dnnl_status_t dnnl_primitive_attr_set_fpmath_mode_v2(dnnl_primitive_attr_t attr,
                                                     dnnl_fpmath_mode_t mode, int apply_to_int) {
  return guard({"attr"}, [&] {
    OBJECT(attr).fpmath_mode = checked(mode, dnnl_fpmath_mode_tf32);
    find(attr)->fpmath_covers_integers = apply_to_int;
  });
}

dnnl_status_t dnnl_primitive_attr_set_fpmath_mode(dnnl_primitive_attr_t attr,
                                                  dnnl_fpmath_mode_t mode) {
  return dnnl_primitive_attr_set_fpmath_mode_v2(attr, mode, 0);
}

dnnl_status_t dnnl_primitive_attr_get_accumulation_mode(const_dnnl_primitive_attr_t attr,
                                                        dnnl_accumulation_mode_t* mode) {
  return guard({"attr"}, [&] { AT(mode) = OBJECT(attr).accumulation_mode; });
}

dnnl_status_t dnnl_primitive_attr_set_accumulation_mode(dnnl_primitive_attr_t attr,
                                                        dnnl_accumulation_mode_t mode) {
  return guard({"attr"},
               [&] { OBJECT(attr).accumulation_mode = checked(mode, dnnl_accumulation_mode_f16); });
}

dnnl_status_t dnnl_primitive_attr_get_deterministic(const_dnnl_primitive_attr_t attr, int* value) {
  return guard({"attr"}, [&] { AT(value) = OBJECT(attr).deterministic; });
}

dnnl_status_t dnnl_primitive_attr_set_deterministic(dnnl_primitive_attr_t attr, int value) {
  return guard({"attr"}, [&] { OBJECT(attr).deterministic = value; });
}

dnnl_status_t dnnl_primitive_attr_get_rounding(dnnl_primitive_attr_t attr, int arg,
                                               dnnl_rounding_mode_t* mode) {
  return guard({"attr"}, [&] {
    const bool stochastic = std::ranges::count(OBJECT(attr).stochastically_rounded, arg);
    AT(mode) = stochastic ? dnnl_rounding_mode_stochastic : dnnl_rounding_mode_environment;
  });
}

dnnl_status_t dnnl_primitive_attr_set_rounding(dnnl_primitive_attr_t attr, int arg,
                                               dnnl_rounding_mode_t mode) {
  return guard({"attr"}, [&] {
    std::vector<int>& ids = OBJECT(attr).stochastically_rounded;
    const bool stochastic = checked(mode, dnnl_rounding_mode_stochastic);
    require(!stochastic || arg == DNNL_ARG_DST || arg == DNNL_ARG_DIFF_SRC ||
                arg == DNNL_ARG_DIFF_WEIGHTS,
            "only a result can be rounded stochastically, and ", ArgumentName{arg}, " is none");
    std::erase(ids, arg);
    if (stochastic) ids.push_back(arg);
  });
}

dnnl_status_t dnnl_primitive_attr_get_dropout_v2(const_dnnl_primitive_attr_t attr,
                                                 const_dnnl_memory_desc_t* mask,
                                                 dnnl_data_type_t* seed_type, int* use_offset,
                                                 int* use_host_scalars) {
  return guard({"attr"}, [&] {
    static constexpr Dropout kNone{};
    const Dropout& dropout = OBJECT(attr).dropout ? *find(attr)->dropout : kNone;
    if (mask) lend(*mask, dropout.mask);
    tell(seed_type, dropout.seed_type);
    tell(use_offset, dropout.has_offset);
    tell(use_host_scalars, dropout.has_host_scalars);
  });
}

dnnl_status_t dnnl_primitive_attr_get_dropout(const_dnnl_primitive_attr_t attr,
                                              const_dnnl_memory_desc_t* mask) {
  return dnnl_primitive_attr_get_dropout_v2(attr, mask, nullptr, nullptr, nullptr);
}

dnnl_status_t dnnl_primitive_attr_set_dropout_v2(dnnl_primitive_attr_t attr,
                                                 const_dnnl_memory_desc_t mask,
                                                 dnnl_data_type_t seed_type, int use_offset,
                                                 int use_host_scalars) {
  return guard({"attr"}, [&] {
    require(seed_type == dnnl_s32 || seed_type == dnnl_s64, "`seed_type` must be s32 or s64");
    OBJECT(attr).dropout = std::make_shared<Dropout>(
        Dropout{OBJECT(mask), seed_type, use_offset != 0, use_host_scalars != 0});
  });
}

dnnl_status_t dnnl_primitive_attr_set_dropout(dnnl_primitive_attr_t attr,
                                              const_dnnl_memory_desc_t mask) {
  return dnnl_primitive_attr_set_dropout_v2(attr, mask, dnnl_s32, 0, 0);
}
