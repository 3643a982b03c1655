// Sees tensors of any plain layout, or with blocks of channels, as one matrix of kept by reduced
// indices, cut into tiles.
#pragma once

#include <optional>

#include "cpu/epilogue.hpp"
#include "cpu/kernels/reduce.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::reduce {

/// What a tensor is to the kernels. A mask is dense, and has the layout of `Problem::data`.
enum Role { kX, kY, kOut, kSecondOut, kMask, kMean, kVariance, kRoles };

/// A tensor, with its stride along each axis of the data.
struct Operand {
  Operand() = default;
  /// No tensor if the operation has no argument `id`.
  Operand(const Operation&, int id);

  Slot slot = kNoSlot;
  Dims strides{};
  const Converter* converter = nullptr;
  Dim block = 1;  ///< indices of axis 1 that lie together, in a blocked layout
};

/// Either the kept axes or the reduced ones. A tile covers a span of the inner axis.
struct Side {
  struct Axis {
    Dim size = 1;
    Dim strides[kRoles]{};
    unsigned members = 0;  ///< the data's axes that were merged into it, as bits
  };
  struct Span {
    Dim first;  ///< in a row-major walk over `axes`
    Dim start, count;
    Dim position[kMaxAxes];  ///< on the outer axes
  };

  void cut(Dim span_size);
  void find(Dim index, Span& span) const {
    Dim line = 0;
    if (spans != spans_per_line) {
      line = index / spans_per_line;
      index %= spans_per_line;
    }
    span.start = index * extent;
    span.first = line * inner.size + span.start;
    span.count = std::min({extent, inner.size - span.start, indices - span.first});
    for (Dim i = std::ssize(outer) - 1; i > 0; --i) {
      span.position[i] = line % outer[i].size;
      line /= outer[i].size;
    }
    span.position[0] = line;
  }
  Dim offset(const Span& span, Role role) const {
    Dim sum = span.start * inner.strides[role];
    for (size_t i = 0; i < outer.size(); ++i) sum += span.position[i] * outer[i].strides[role];
    return sum;
  }

  std::vector<Axis> outer;  ///< outermost first
  Axis inner;
  SmallVector<int> axes;  ///< of the data, outermost first
  Dim indices = 1;
  Dim extent = 1, spans_per_line = 1, spans = 1;
};

/// A slab is a span of kept indices with all their tiles. Only the shape decides the tiles, and so
/// the order of every sum.
struct Tiling {
  struct Problem {
    const Layout& data;  ///< gives the shape, and the order of axes to follow
    unsigned reduced_axes;
    std::array<Operand, kRoles> operands;
    int passes;  ///< over a slab
    int cycles;  ///< for each vector, in all passes together
    /// If not 0, slabs are whole groups of this many indices of axis 1.
    Dim group = 0;
    /// Whether slabs add into sums along the reduced side, which a run of them then shares.
    bool needs_runs = false;
  };

  Tiling(const Operation&, const Problem&);

  bool has(Role role) const { return slots[role] != kNoSlot; }
  /// Of the data that the kernels take.
  Dim element_bytes() const { return in_bf16 ? sizeof(uint16_t) : sizeof(Real); }
  const Side& rows() const { return form == Form::kAlong ? kept : reduced; }
  const Side& cols() const { return form == Form::kAlong ? reduced : kept; }

  Side kept, reduced;
  Form form;
  Slot slots[kRoles];
  bool is_padded[kRoles]{};
  const Converter* converters[kOut + 1]{};  ///< for plain operands of another type than `Real`
  bool in_bf16 = false;  ///< the kernels take them as they are, and so there are no converters
  const FoldKernels *folds, *crosswise_folds;  ///< of this form, and of the other
  const BlockKernels* maps;
  std::optional<Epilogue> epilogue;  ///< of `kOut`, if there is more to do than to store it
  bool joins_rows = false;           ///< they are short, and what maps them varies only along them
  Dim lanes;
  Dim pitch;          ///< between the rows of a tile's copy
  Dim x_ahead = 0;    ///< from most tiles to the next
  Dim run = 1, runs;  ///< each run of so many slabs is left to one thread, in order
  int passes;
  double cycles, bytes = 0;

 private:
  void keep_blocks(const Problem&, Dim block);
  void choose_form();
  void choose_kernels();
  void choose_tile(const Problem&);
};

/// Whether a tiling can address every argument. They must be plain, unless channels alone are kept:
/// then a block of them is one more axis.
bool can_tile(const Operation&);

template <class FamilyPlan>
Planned plan_tiled(const Operation& op, auto... more) {
  if (!can_tile(op)) return decline("a layout is blocked");
  Planned planned{std::make_unique<FamilyPlan>(op, more...)};
  planned.plan->name = "reduce";
  return planned;
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::reduce
