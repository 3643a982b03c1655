#include "gpu/opencl/crossing.hpp"

#include "gpu/opencl/stream.hpp"
#include "ops/program.hpp"

namespace tilednn::gpu {
namespace {

using ops::View;

/// A source whose gaps leave it at most this many times its size is sent whole, in one copy.
constexpr size_t kMostWaste = 4;

/// Moves runs of bytes between the host, in slot 0, and the device, in slot 1. It touches nothing
/// of the host's between them, which may be another thread's.
struct Copy final : Plan {
  Copy() { name = "copy"; }

  void run(const Buffers& buffers) const override {
    copy(static_cast<Execution&>(*buffers.submission), buffers.at<std::byte>(0),
         buffers.at<std::byte>(1), axes);
  }

  /// The last axis is left to the driver.
  void copy(Execution& execution, std::byte* host, std::byte* device,
            std::span<const Rows> left) const {
    if (left.size() == 1) return execution.copy(host, device, run_bytes, left[0], uploads);
    for (size_t i = 0; i < left[0].count; ++i)
      copy(execution, host + i * left[0].host_pitch, device + i * left[0].device_pitch,
           left.subspan(1));
  }

  bool uploads = false;
  size_t run_bytes = 0;
  std::vector<Rows> axes{{1}};
};

Layout without_offset(Layout layout) {
  layout.offset = 0;
  return layout;
}

/// A layout without its gaps, and the copy between the two.
struct Packing {
  Layout layout;
  Copy copy;
};

/// Nothing if elements share their bytes with gaps.
std::optional<Packing> packed(const Layout& host) {
  Packing packing{without_offset(host)};
  auto& [layout, copy] = packing;
  size_t size = 1;
  for (int block = 0; block < host.blocks; ++block) size *= host.block_sizes[block];
  copy.run_bytes = size;

  const SmallVector<int> order = host.order();
  for (int place = order.size() - 1; place >= 0; --place) {
    const int axis = order[place];
    const size_t count = host.padded_dims[axis] / host.block_of(axis);
    const size_t pitch = host.strides[axis];
    if (count == 1 || pitch == 0) continue;
    Rows& inner = copy.axes.back();
    if (inner.count == 1 && pitch == copy.run_bytes)
      copy.run_bytes *= count;
    else if (pitch == inner.count * inner.host_pitch)
      inner.count *= count;
    else
      copy.axes.push_back({count, pitch, size});
    layout.strides[axis] = static_cast<Dim>(size);
    size *= count;
  }
  std::ranges::sort(copy.axes, {}, &Rows::count);

  // All was counted in elements so far.
  const size_t bits = bits_of(host.type);
  const bool has_gaps = copy.axes.size() > 1;
  for (Rows& rows : copy.axes) {
    if (has_gaps && (copy.run_bytes | rows.host_pitch) * bits % 8 != 0) return std::nullopt;
    rows.host_pitch = rows.host_pitch * bits / 8;
    rows.device_pitch = rows.device_pitch * bits / 8;
  }
  copy.run_bytes = (copy.run_bytes * bits + 7) / 8;
  return packing;
}

Packing with_gaps(const Layout& host) {
  Packing packing{without_offset(host)};
  packing.copy.run_bytes = packing.layout.reach();
  return packing;
}

}  // namespace

std::unique_ptr<Plan> Crossing::plan(Operation& op) const {
  for (const int id : {DNNL_ARG_SRC, DNNL_ARG_DST})
    if (op.layout(id).kind != dnnl_blocked)
      fail(dnnl_unimplemented, "opaque weights and sparse matrices cannot be reordered between ",
           "engines: reorder opaque weights on their own engine first, and map sparse buffers");
  const bool uploads = host_argument_ == DNNL_ARG_SRC;
  const View host = View::of(op, host_argument_);
  const View device = View::of(op, uploads ? DNNL_ARG_DST : DNNL_ARG_SRC);
  const std::optional<Packing> tight = packed(host.layout);
  if (!tight && !uploads)
    fail(dnnl_unimplemented, "a destination on the CPU cannot share a byte with its gaps");
  // A driver is slow to gather short runs.
  const bool goes_whole = uploads && (!tight || without_offset(host.layout).reach() <=
                                                    kMostWaste * tight->layout.reach());
  Packing packing = goes_whole ? with_gaps(host.layout) : *tight;

  auto program = std::make_unique<ops::Program>(gpu_);
  const auto add_copy = [&](const View& on_device, bool up) {
    packing.copy.uploads = up;
    program->add(std::make_unique<Copy>(packing.copy), {host, on_device});
  };

  // A sum reads the destination, and a last byte that is half used keeps its other half.
  const bool reads_destination = !op.attributes.post_ops.empty() ||
                                 host.layout.padded_elements() * bits_of(host.layout.type) % 8 != 0;
  // Padding has to be made zero, and the device's gaps left alone.
  const bool only_moves =
      op.arguments.size() == 2 && !reads_destination && host.layout.padded_dims == host.layout.dims;
  if (only_moves && tight && tight->layout == packing.layout &&
      packing.layout == without_offset(device.layout)) {
    add_copy(device, uploads);
    return program;
  }

  const Dim bytes = static_cast<Dim>(packing.layout.reach());
  const View staged = program->temporary(Layout::vector(bytes, dnnl_u8)).as(packing.layout);
  if (uploads || reads_destination) add_copy(staged, true);
  std::vector<ops::Program::Operand> reads, writes;
  for (const Argument& argument : op.arguments)
    (argument.written ? writes : reads)
        .push_back(
            {argument.id, argument.id == host_argument_ ? staged : View::of(op, argument.id)});
  program->add(op, reads, writes);
  if (!uploads) add_copy(staged, false);
  program->name = "copy_and_map";
  return program;
}

}  // namespace tilednn::gpu
