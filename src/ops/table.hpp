// The steps by which every operation fills its table of arguments.
#pragma once

#include "core/error.hpp"
#include "core/names.hpp"
#include "ops/operations.hpp"

namespace tilednn::ops {

/// An operation with an empty table, whose rows will not move as it fills.
Operation start(dnnl_primitive_kind_t, const Attributes&);
/// The same, for a kind that has a direction.
Operation start_forward(dnnl_primitive_kind_t, dnnl_prop_kind_t, const Attributes&);

/// Adds a tensor that must be present, and returns its row's layout.
Layout& add(Operation&, int id, const Layout&);
/// Adds a tensor with the destination's axes, each of the destination's size or of size 1.
Layout& add_broadcast(Operation&, int id, const Layout&);
/// Adds a bias, if there is one, that is given as one value per channel.
void add_channel_bias(Operation&, const Layout& bias);

/// Lays out data that is `any`: dense, in the order of the first neighbour that is plain, else
/// channels-last.
void resolve_any(Layout&, std::initializer_list<const Layout*> neighbours);

/// Turns the mask of an argument's scales into a mask over the destination's axes. Nothing if the
/// scales cannot be applied to finished sums.
using ScalesAxes = std::optional<int> (*)(const Operation&, const Quantization&);
/// For operations whose weights hold the output channels in their leading axes.
std::optional<int> channel_scales_axes(const Operation&, const Quantization&);

/// Adds the tensors that scales and post-ops read. No `scales_axes` means that there can be none.
void add_attribute_tensors(Operation&, ScalesAxes scales_axes = nullptr);

/// Fills in the window, and checks that it leads from the source's size to the destination's.
void set_window(Operation&, const Dim* kernel, Sliding);

void require_same_shape(const Layout& src, const Layout& dst);

/// Whether two sizes could be equal at execution.
constexpr bool agree(Dim a, Dim b) { return a == b || a == kRuntime || b == kRuntime; }

}  // namespace tilednn::ops
