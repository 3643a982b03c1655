// What the functions that make primitive descriptors share.
#pragma once

#include "api/log.hpp"
#include "api/primitive.hpp"
#include "ops/operations.hpp"

namespace tilednn::api {

/// Plans `describe(attributes)` on `engine`.
template <class Describe>
dnnl_status_t plan(Site site, dnnl_primitive_desc_t* pd, dnnl_engine_t engine,
                   const_dnnl_primitive_attr_t attr, const Describe& describe) {
  return guard(site, [&] {
    dnnl_primitive_desc_t& place = AT(pd);
    const bool logs = verbose::on(verbose::kCreate | verbose::kDispatch);
    if (logs) log_header();
    const double start = logs ? verbose::milliseconds() : 0;
    auto* primitive = new Primitive(OBJECT(engine), [&] {
      return attr ? describe(*find(attr)) : describe(default_attributes());
    });
    if (logs) primitive->planning_milliseconds = verbose::milliseconds() - start;
    lend(place, *primitive);
  });
}

inline ops::Pass backward(dnnl_prop_kind_t propagation, const_dnnl_primitive_desc_t hint) {
  return {propagation, hint ? &find(hint)->operation() : nullptr};
}

}  // namespace tilednn::api
