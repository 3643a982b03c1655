// The attributes of quantization: scales, zero points, and those of recurrent networks.
#include "api/boundary.hpp"

using namespace tilednn;
using namespace tilednn::api;

namespace {

using Scales = RecurrentQuantization::Scales;

/// Puts `entry` in a list that has one entry per argument, in the order of their ids.
dnnl_status_t set(dnnl_primitive_attr_t attr, std::vector<Quantization> Attributes::* member,
                  Quantization entry, int group_ndims, const Dim* group_dims,
                  Site site = {"attr"}) {
  return guard(site, [&] {
    std::vector<Quantization>& list = OBJECT(attr).*member;
    require(entry.id > 0 && entry.mask >= 0, "`arg` names no argument, or `mask` is negative");
    require(bits_of(entry.type) > 0, "there is no data type ", entry.type);
    require(group_ndims >= 0 && group_ndims <= kMaxAxes, "groups cannot have ", group_ndims,
            " axes");
    if (group_ndims > 0) entry.groups.assign(&AT(group_dims), group_dims + group_ndims);
    for (const Dim size : entry.groups) require(size > 0, "`group_dims` must be positive");
    const auto place = std::ranges::lower_bound(list, entry.id, {}, &Quantization::id);
    if (place != list.end() && place->id == entry.id)
      *place = std::move(entry);
    else
      list.insert(place, std::move(entry));
  });
}

const RecurrentQuantization& recurrent(const_dnnl_primitive_attr_t attr) {
  static const RecurrentQuantization unset;
  return OBJECT(attr).recurrent ? *find(attr)->recurrent : unset;
}

/// Attributes share these values with their clones, so a change starts with a copy.
RecurrentQuantization& change_recurrent(dnnl_primitive_attr_t attr) {
  auto copy = std::make_shared<RecurrentQuantization>(recurrent(attr));
  find(attr)->recurrent = copy;
  return *copy;
}

Scales given_scales(Dim count, int mask, const float* scales) {
  require(count > 0 && mask >= 0, "`count` must be positive, and `mask` not negative");
  return {mask, {&AT(scales), scales + count}};
}

void tell_scales(const Scales& held, Dim* count, int* mask, const float** scales) {
  tell(count, std::ssize(held.values));
  tell(mask, held.mask);
  tell(scales, held.values.data());
}

}  // namespace

dnnl_status_t dnnl_primitive_attr_set_scales_v3(dnnl_primitive_attr_t attr, int arg, int mask,
                                                int ndims, const dnnl_dims_t group_dims,
                                                dnnl_data_type_t type, int is_on_host,
                                                dnnl_quantization_mode_t qmode) {
  return set(attr, &Attributes::scales, {arg, mask, type, {}, is_on_host != 0, qmode}, ndims,
             group_dims);
}

dnnl_status_t dnnl_primitive_attr_set_scales_v2(dnnl_primitive_attr_t attr, int arg, int mask,
                                                int ndims, const dnnl_dims_t group_dims,
                                                dnnl_data_type_t type, int is_on_host) {
  return set(attr, &Attributes::scales, {arg, mask, type, {}, is_on_host != 0}, ndims, group_dims);
}

dnnl_status_t dnnl_primitive_attr_set_scales(dnnl_primitive_attr_t attr, int arg, int mask,
                                             int group_ndims, const dnnl_dims_t group_dims,
                                             dnnl_data_type_t type) {
  return set(attr, &Attributes::scales, {arg, mask, type}, group_ndims, group_dims);
}

dnnl_status_t dnnl_primitive_attr_set_scales_mask(dnnl_primitive_attr_t attr, int arg, int mask) {
  return set(attr, &Attributes::scales, {arg, mask, dnnl_f32}, 0, nullptr);
}

dnnl_status_t dnnl_primitive_attr_set_zero_points_v2(dnnl_primitive_attr_t attr, int arg, int mask,
                                                     int ndims, const dnnl_dims_t group_dims,
                                                     dnnl_data_type_t type, int is_on_host) {
  return set(attr, &Attributes::zero_points, {arg, mask, type, {}, is_on_host != 0}, ndims,
             group_dims);
}

dnnl_status_t dnnl_primitive_attr_set_zero_points(dnnl_primitive_attr_t attr, int arg, int mask,
                                                  int group_ndims, const dnnl_dims_t group_dims,
                                                  dnnl_data_type_t type) {
  return set(attr, &Attributes::zero_points, {arg, mask, type}, group_ndims, group_dims);
}

dnnl_status_t dnnl_primitive_attr_set_zero_points_mask(dnnl_primitive_attr_t attr, int arg,
                                                       int mask) {
  return set(attr, &Attributes::zero_points, {arg, mask, dnnl_s32}, 0, nullptr);
}

dnnl_status_t dnnl_primitive_attr_set_precomputed_reductions(dnnl_primitive_attr_t attr, int arg,
                                                             int mask, int group_ndims,
                                                             const dnnl_dims_t group_dims,
                                                             dnnl_data_type_t type) {
  return set(attr, &Attributes::precomputed_reductions, {arg, mask, type}, group_ndims, group_dims);
}

dnnl_status_t dnnl_primitive_attr_get_rnn_data_qparams(const_dnnl_primitive_attr_t attr,
                                                       float* scale, float* shift) {
  return guard({"attr"}, [&] {
    tell(scale, recurrent(attr).data_scale);
    tell(shift, recurrent(attr).data_shift);
  });
}

dnnl_status_t dnnl_primitive_attr_set_rnn_data_qparams(dnnl_primitive_attr_t attr, float scale,
                                                       float shift) {
  return guard({"attr"}, [&] {
    RecurrentQuantization& values = change_recurrent(attr);
    values.data_scale = scale;
    values.data_shift = shift;
  });
}

dnnl_status_t dnnl_primitive_attr_get_rnn_weights_qparams(const_dnnl_primitive_attr_t attr,
                                                          dnnl_dim_t* count, int* mask,
                                                          const float** scales) {
  return guard({"attr"}, [&] { tell_scales(recurrent(attr).weights, count, mask, scales); });
}

dnnl_status_t dnnl_primitive_attr_set_rnn_weights_qparams(dnnl_primitive_attr_t attr,
                                                          dnnl_dim_t count, int mask,
                                                          const float* scales) {
  return guard({"attr"},
               [&] { change_recurrent(attr).weights = given_scales(count, mask, scales); });
}

dnnl_status_t dnnl_primitive_attr_get_rnn_weights_projection_qparams(
    const_dnnl_primitive_attr_t attr, dnnl_dim_t* count, int* mask, const float** scales) {
  return guard({"attr"}, [&] { tell_scales(recurrent(attr).projection, count, mask, scales); });
}

dnnl_status_t dnnl_primitive_attr_set_rnn_weights_projection_qparams(dnnl_primitive_attr_t attr,
                                                                     dnnl_dim_t count, int mask,
                                                                     const float* scales) {
  return guard({"attr"},
               [&] { change_recurrent(attr).projection = given_scales(count, mask, scales); });
}
