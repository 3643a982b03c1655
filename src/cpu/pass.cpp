// Lengthens the rows of a pass before a kernel gets it.
#include "cpu/kernels/pass.hpp"

#include <utility>

#include "core/plan.hpp"
#include "cpu/kernels/table.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

/// Values in the copies of shared rows, which have to be much cheaper to make than the pass.
constexpr Dim kMostJoined = kPiece;

bool is_dense(const Plate& plate, Dim cols) { return plate.row_stride == cols * plate.col_stride; }

/// Runs a pass whose plates are dense or share one row, on `factor` rows at a time.
[[gnu::noinline]] void launch_joined(PassKernel kernel, Pass& pass, Dim factor) {
  const Dim rows = pass.rows, cols = pass.cols, joined = factor * cols;
  const auto for_each_plate = [&](const auto& visit) {
    visit(pass.x);
    visit(pass.out);
    for (Instruction& instruction : pass.instructions) visit(instruction.y);
  };
  alignas(kAlignment) Real copies[kMostJoined];
  Real* copy = copies;
  for_each_plate([&](Plate& plate) {
    if (is_dense(plate, cols)) return void(plate.row_stride *= factor);
    kernels().map.evaluate({{plate.data, 0, 1, 0, plate.type}, {copy, cols, 1}, {}, factor, cols});
    plate = {std::exchange(copy, copy + joined), 0, 1};
  });
  pass.rows = rows / factor;
  pass.cols = joined;
  kernel(pass);
  if (rows % factor == 0) return;

  for_each_plate([&](Plate& plate) {
    plate.data = plate.at<std::byte>(pass.rows * plate.element_bytes(), 0);
  });
  pass.rows = 1;
  pass.cols = rows % factor * cols;
  kernel(pass);
}

}  // namespace

void launch(PassKernel kernel, Pass& pass) {
  const Dim cols = pass.cols;
  if (pass.rows == 1 || !is_dense(pass.x, cols) || !is_dense(pass.out, cols)) return kernel(pass);
  Dim shared = 0;
  for (const Instruction& instruction : pass.instructions) {
    if (is_dense(instruction.y, cols)) continue;
    if (instruction.y.row_stride != 0) return kernel(pass);
    ++shared;
  }
  if (shared == 0) {
    pass.cols *= std::exchange(pass.rows, 1);
    return kernel(pass);
  }
  // Enough rows to fill whole strips, or else whole vectors.
  const Dim lanes = kernels().lanes, strip = kStripVectors * lanes;
  Dim factor = std::min(2 * lanes, strip / std::min(cols & -cols, strip));
  while (factor > 1 && (pass.rows < 8 * factor || shared * factor * cols > kMostJoined))
    factor /= 2;
  factor > 1 ? launch_joined(kernel, pass, factor) : kernel(pass);
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
