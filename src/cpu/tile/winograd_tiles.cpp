#include "cpu/tile/winograd_tiles.hpp"

#include <numeric>

namespace tilednn::cpu::inline TILEDNN_PRECISION {

Range TiledImages::Axis::pixels(Dim phase, Range tiles) const {
  const auto first_from = [&](Dim position) {
    return step == 1 ? position : ceil_div(std::max<Dim>(position, 0), step);
  };
  return Range{tiles.begin * m * stride + reach.begin, (tiles.end - 1) * m * stride + reach.end} &
         Range{first_from(-origin(phase)), first_from(size - origin(phase))};
}

TiledImages::TiledImages(const Operation& op, int id, const KernelPieces& pieces)
    : slot_(op.slot(id)), converter_(kernels().map.converter(op.layout(id).type)) {
  const Layout& layout = op.layout(id);
  images_ = layout.dims[0];
  image_stride_ = layout.strides[0];
  channel_stride_ = layout.dims[1] == 1 ? 1 : layout.strides[1];
  for (const int role : {kPlanes, kRows, kCols}) {
    Axis& axis = axes[role] = {pieces.axes[role]};
    if (axis.index < 0) continue;
    const Dim stride = op.window.strides[axis.index];
    const Dim dilation = axis.taps == 1 ? stride : op.window.dilations[axis.index] + 1;
    axis.size = layout.dims[2 + axis.index];
    axis.pitch = layout.strides[2 + axis.index];
    axis.outputs = op.layout(DNNL_ARG_DST).dims[2 + axis.index];
    axis.phases = std::max<Dim>(axis.outputs, 1);
    if (role != kPlanes) axis.phases = std::min(axis.phases, dilation / std::gcd(stride, dilation));
    axis.tiles = ceil_div(axis.outputs, axis.phases * axis.m);
    axis.lead = axis.spare_outputs() >= 2;
    if (id == DNNL_ARG_DST) {
      axis.padding = axis.lead * axis.phases;
      axis.taps = axis.stride = 1;
      axis.step = axis.phases;
      axis.reach = {0, axis.m};
      continue;
    }
    axis.shift = stride;
    axis.step = dilation;
    // A deconvolution is a convolution with mirrored taps, and the padding that it does not crop.
    axis.padding = op.window.padding_l[axis.index];
    if (op.kind == dnnl_deconvolution) axis.padding = (axis.taps - 1) * dilation - axis.padding;
    axis.padding += axis.lead * axis.stride * axis.step;
    for (const KernelPieces::Piece& piece : pieces.list) {
      const Dim start = std::array{piece.plane, piece.rows.start, piece.cols.start}[role];
      axis.reach = {std::min(axis.reach.begin, start),
                    std::max(axis.reach.end, start + (axis.points() - 1) * axis.stride + 1)};
    }
  }
}

Place TiledImages::place(const Band& band, Dim plane, Dim channel) const {
  Dim offset = band.image * image_stride_ + channel * channel_stride_ +
               plane * axes[kPlanes].step * axes[kPlanes].pitch;
  for (const int role : {kPlanes, kRows, kCols})
    offset += axes[role].origin(band.phases[role]) * axes[role].pitch;
  return {offset, axes[kRows].step * axes[kRows].pitch, axes[kCols].step * axes[kCols].pitch};
}

Sheet<Real> TiledImages::sheet(const Buffers& buffers, const Band& band, Dim plane,
                               Dim channel) const {
  const bool exists = axes[kPlanes].pixels(band.phases[kPlanes], {0, 1}).contains(plane);
  return {place(band, plane, channel).in(buffers.at<Real>(slot_)),
          exists ? axes[kRows].pixels(band.phases[kRows], band.rows) : Range{},
          axes[kCols].pixels(band.phases[kCols], band.cols)};
}

Sheet<const Real> TiledImages::read(const Buffers& buffers, const Band& band, Dim plane,
                                    Range channels, Arena& arena) const {
  const auto [image, ys, xs] = sheet(buffers, band, plane, channels.begin);
  if (is_in_place() || ys.empty() || xs.empty()) return {image, ys, xs};

  const Dim pitch = converter_ ? channels.size() : round_up(channels.size(), kLineValues);
  const Grid<Real> staged{arena.take<Real>(ys.size() * xs.size() * pitch), xs.size() * pitch,
                          pitch};
  const auto [origin, row_stride, col_stride] = place(band, plane, channels.begin);
  const Dim at_once = row_stride == xs.size() * col_stride ? ys.size() : 1;
  for (Dim y = 0; y < ys.size(); y += at_once) {
    const Place from{origin + (ys.begin + y) * row_stride + xs.begin * col_stride, col_stride,
                     channel_stride_};
    const Dim pixels = at_once * xs.size();
    if (converter_) {
      converter_->load(buffers.arguments[slot_], from, &staged(y, 0), pixels, channels.size());
    } else {
      kernels().map.copy(from.in(buffers.at<const Real>(slot_)), {&staged(y, 0), pitch}, pixels,
                         channels.size());
    }
  }
  return {staged.from(-ys.begin, -xs.begin), ys, xs};
}

Grid<const Real> TiledImages::padded(const Buffers& buffers, const Band& tile, Dim plane,
                                     Range channels, Arena& arena) const {
  const Axis &down = axes[kRows], &across = axes[kCols];
  const Dim pitch = round_up(channels.size(), kLineValues),
            pixels = down.extent() * across.extent();
  const Grid<Real> copy{arena.take<Real>(pixels * pitch), across.extent() * pitch, pitch};
  clear({copy.data, pitch}, pixels, pitch);

  Arena staging;
  const Sheet<const Real> from = read(buffers, tile, plane, channels, staging);
  const Dim top = tile.rows.begin * down.m * down.stride;
  const Dim left = tile.cols.begin * across.m * across.stride;
  const Range ys = (from.rows - top) & Range{0, down.extent()};
  const Range xs = (from.cols - left) & Range{0, across.extent()};
  for (Dim y = ys.begin; y < ys.end && !xs.empty(); ++y) {
    kernels().map.copy({&from.at(top + y, left + xs.begin), from.at.col_stride},
                       {&copy(y, xs.begin), pitch}, xs.size(), channels.size());
  }
  return copy;
}

bool TiledImages::is_calm(std::span<const Sheet<const Real>> planes, const Band& band, Dim tile_y,
                          Dim tile_x, Dim channels, Real largest) const {
  if (largest == 0) return true;
  const Axis &down = axes[kRows], &across = axes[kCols];
  const auto reaches = kernels().winograd.reaches;
  // The last such pixel of a window lies in the most windows after it.
  const auto find = [&](Range rows, Range cols, Dim& y, Dim& x) {
    for (const Sheet<const Real>& plane : planes) {
      const Range ys = rows & plane.rows, xs = cols & plane.cols;
      for (y = ys.end - 1; y >= ys.begin; --y)
        for (x = xs.end - 1; x >= xs.begin; --x)
          if (reaches(&plane.at(y, x), channels, largest / kWinogradSpread)) return true;
    }
    return false;
  };
  const Range rows = down.outputs_in(band.ys, tile_y) + tile_y * down.m;
  const Range cols = across.outputs_in(band.xs, tile_x) + tile_x * across.m;
  for (Dim row = rows.begin; row < rows.end;) {
    Dim next_row = rows.end, y = 0, x = 0;
    for (Dim col = cols.begin; col < cols.end; col = (x >> (across.stride - 1)) + 1) {
      if (!find(Range{0, down.taps} + row * down.stride,
                Range{0, across.taps} + col * across.stride, y, x))
        return false;
      next_row = std::min(next_row, (y >> (down.stride - 1)) + 1);
    }
    row = next_row;
  }
  return true;
}

std::span<const Band> TiledImages::bands(Range tiles, Arena& arena) const {
  const Dim across = axes[kCols].tiles, down = axes[kRows].tiles;
  Band *const first = arena.take<Band>(tiles.size()), *band = first;
  for (Dim tile = tiles.begin; tile < tiles.end; ++band) {
    const Dim x = tile % across, y = tile / across % down, rest = tiles.end - tile;
    const Dim count = x == 0 ? std::clamp<Dim>(rest / across, 1, down - y) : 1;
    *band = {.image = tile / across / down,
             .ys = Range{0, axes[kRows].outputs} + axes[kRows].lead,
             .xs = Range{0, axes[kCols].outputs} + axes[kCols].lead,
             .rows = {y, y + count},
             .cols = {x, std::min(across, x + rest)},
             .first = tile - tiles.begin};
    for (const int role : {kCols, kRows, kPlanes}) {
      const Dim phases = axes[role].phases;
      if (phases == 1) continue;
      band->phases[role] = band->image % phases;
      band->image /= phases;
      if (role == kPlanes) continue;
      Range& outputs = role == kRows ? band->ys : band->xs;
      outputs.end = outputs.begin + ceil_div(outputs.size() - band->phases[role], phases);
    }
    tile += count * band->cols.size();
  }
  return {first, band};
}

double TiledImages::needed_products(const KernelPieces& pieces) const {
  const auto per_tile = [](const Axis& axis, Range places) {
    const double skipped =
        (axis.lead && places.contains(0)) + (axis.spare_outputs() > 0 && places.contains(2));
    return places.size() + axis.m - 1 - skipped / std::max<Dim>(axis.tiles, 1);
  };
  double products = 0;
  for (const KernelPieces::Piece& piece : pieces.list)
    products += per_tile(axes[kRows], piece.rows.places) * per_tile(axes[kCols], piece.cols.places);
  return products * tile_count();
}

Dim TiledImages::tile_count() const {
  Dim count = images_;
  for (const Axis& axis : axes) count *= axis.phases * axis.tiles;
  return count;
}

TilesByNeed::TilesByNeed(const TiledImages& dst, std::span<const Band> bands, Dim tiles,
                         Dim points_stride, Dim sums_stride, Arena& arena) {
  const TiledImages::Axis &down = dst.axes[kRows], &across = dst.axes[kCols];
  const auto kind_of = [](Dim point, Dim count) { return point == count - 1 ? 2 : point > 0; };
  for (Dim y = 0; y < down.points(); ++y)
    for (Dim x = 0; x < across.points(); ++x)
      kinds_[y * across.points() + x] = 3 * kind_of(y, down.points()) + kind_of(x, across.points());

  const auto in_all_tiles = [](const TiledImages::Axis& axis) {
    return Range{axis.lead, axis.m - (axis.spare_outputs() > 0)};
  };
  for (int kind = 0; kind < 3 * 3; ++kind) {
    const auto needs = [&](Range rows, Range cols) {
      return (kind / 3 == 1 || rows.contains(kind / 3 == 0 ? 0 : down.m - 1)) &&
             (kind % 3 == 1 || cols.contains(kind % 3 == 0 ? 0 : across.m - 1));
    };
    lists_[kind] = {{nullptr, points_stride}, {nullptr, sums_stride}, tiles};
    if (needs(in_all_tiles(down), in_all_tiles(across))) continue;
    Dim *points = arena.take<Dim>(tiles), *sums = arena.take<Dim>(tiles), needing = 0, rest = tiles;
    for (const Band& band : bands) {
      band.for_each_tile([&](Dim tile, Dim y, Dim x) {
        const Dim row =
            needs(down.outputs_in(band.ys, y), across.outputs_in(band.xs, x)) ? needing++ : --rest;
        points[row] = tile * points_stride;
        sums[row] = tile * sums_stride;
      });
    }
    lists_[kind] = {{points}, {sums}, needing};
  }
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
