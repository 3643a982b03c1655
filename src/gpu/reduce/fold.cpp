#include "gpu/reduce/fold.hpp"

#include <bit>
#include <cmath>

#include "ops/reductions.hpp"

namespace tilednn::gpu {
namespace {

constexpr Dim kGroup = 256;
/// Work-items whose loads are served together.
constexpr Dim kWarp = 32;
/// Terms that a work-item loads before it uses one, and that make its share of the tree cheap.
constexpr Dim kBatch = 4, kTermsPerLane = 16;
/// Fills the largest GPUs. It is no fact of the device, since it fixes the order of sums.
constexpr Dim kEnoughGroups = 1024;

Dim power_above(Dim n) { return static_cast<Dim>(std::bit_ceil<uint64_t>(n)); }

/// One or more axes of the domain, which has the strides of the innermost.
struct Side {
  int axis;  ///< negative for a side of size 1
  Dim size;
  bool is_reduced;
};

/// From the leader's innermost outwards, merged where all tensors and positions allow.
std::vector<Side> merged_sides(const Operation& op, const Domain& domain) {
  std::vector<Strides> all = domain.positions;
  for (const Argument& argument : op.arguments) all.push_back(domain.strides_of(argument));
  const Strides& leading = all[domain.positions.size() + op.slot(domain.leader)];

  std::vector<Side> sides;
  for (int axis = 0; axis < std::ssize(domain.sizes); ++axis)
    if (domain.sizes[axis] != 1)
      sides.push_back({axis, domain.sizes[axis], (domain.reduced >> axis & 1) != 0});
  std::ranges::stable_sort(sides, {}, [&](const Side& side) {
    return std::pair(leading[side.axis] == 0, leading[side.axis]);
  });
  sides = joined(sides, [&](const Side& inner, const Side& outer) {
    return inner.is_reduced == outer.is_reduced &&
           std::ranges::all_of(all, [&](const Strides& strides) {
             return strides[outer.axis] == inner.size * strides[inner.axis];
           });
  });
  for (const bool is_reduced : {false, true})
    if (!std::ranges::count(sides, is_reduced, &Side::is_reduced))
      sides.push_back({-1, 1, is_reduced});
  return sides;
}

}  // namespace

Domain Domain::of(const Operation& op, int id) {
  const std::span<const Dim> shape = op.layout(id).shape();
  return {{shape.begin(), shape.end()}, ops::reduced_axes(op), id, [](const Argument& argument) {
            return gpu::strides_of(argument.layout);
          }};
}

Fold::Fold(const Gpu& gpu, const Operation& op, const char* name, const Domain& domain)
    : IndexedKernel(gpu, op, name) {
  std::vector<Side> sides = merged_sides(op, domain);

  // In memory, runs of terms from neighbouring rows take turns. A warp spans as many as it can.
  Dim run = 1, neighbours = 1;
  auto side = sides.begin();
  for (; side != sides.end() && side->is_reduced; ++side) run *= std::max<Dim>(side->size, 1);
  for (; side != sides.end() && !side->is_reduced; ++side) neighbours *= side->size;
  const Dim along = std::min(power_above(run), kWarp);
  abreast_ = std::min(power_above(neighbours), kWarp / along);

  std::ranges::reverse(sides);
  const auto reduced = std::ranges::stable_partition(sides, std::logical_not(), &Side::is_reduced);
  std::vector<Dim> sizes;
  for (const Side& each : sides) {
    (each.is_reduced ? terms_ : rows_) *= each.size;
    sizes.push_back(std::max<Dim>(each.size, 1));
  }
  const Dim fewest = std::min(kWarp / abreast_, power_above(ceil_div(terms_, kBatch)));
  lanes_ = std::clamp(power_above(terms_ / kTermsPerLane), fewest, kGroup / abreast_);

  const auto along_sides = [sides](const Strides& strides) {
    Strides picked;
    for (const Side& each : sides) picked.push_back(each.axis < 0 ? 0 : strides[each.axis]);
    return picked;
  };
  index_by(op, std::ssize(sides), [=, strides_of = domain.strides_of](const Argument& argument) {
    return along_sides(strides_of(argument));
  });
  Strides positions;
  for (const Strides& position : domain.positions)
    std::ranges::copy(along_sides(position), std::back_inserter(positions));
  if (!positions.empty()) strides("positions", positions);

  constant("KEPT", reduced.begin() - sides.begin());
  constant("BATCH", kBatch);
  divisors("sizes", sizes);
  divisor("lanes", lanes_);
  divisor("abreast", abreast_);
  value("rows", rows_);
  value("terms", terms_);
}

void Fold::add_to(ops::Program& program, const char* family, Passes passes) {
  // Each slice that maps merges the totals of all, so there are fewer than it has terms.
  const Dim row_groups = ceil_div(rows_, kGroup / lanes_);
  const Dim most = std::min(terms_ / (lanes_ * kTermsPerLane), Dim(std::sqrt(terms_) / 2));
  const Dim wanted = std::max<Dim>(std::min(kEnoughGroups / row_groups, most), 1);
  const Dim slice = round_up(ceil_div(terms_, wanted), lanes_ * kBatch);
  const Dim slices = wanted > 1 ? ceil_div(terms_, slice) : 1;

  constant("FOLDS", passes.total_reals > 0);
  constant("MAPS", passes.maps);
  value("row_group", kGroup / lanes_);
  value("slice", slice);
  const auto launch = [&](Dim height, Dim folded_slices) {
    Kernel kernel = *this;
    kernel.value("folded_slices", folded_slices);
    kernel.add_to(program, family, {size_t(row_groups), size_t(height), 1}, {kGroup, 1, 1});
  };
  if (slices == 1 || passes.total_reals == 0) return launch(slices, 0);

  const Dim reals = slices * rows_ * passes.total_reals;
  writes("partial", program.temporary(Layout::vector(reals, real_type())));
  launch(slices, 0);
  launch(passes.maps ? slices : 1, slices);
}

}  // namespace tilednn::gpu
