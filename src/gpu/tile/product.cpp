// Orders and merges a product's axes, picks its rows and columns, and describes it to `tile.cl`.
#include "gpu/tile/product.hpp"

#include <limits>
#include <set>

#include "core/types.hpp"
#include "gpu/epilogue.hpp"
#include "gpu/tile/blocking.hpp"

namespace tilednn::gpu {
namespace {

using Sizes = std::vector<Dim>;

Dim count_of(const Axes& axes) {
  Dim count = 1;
  for (const Axis& axis : axes) count *= axis.size;
  return count;
}

Sizes map(const Axes& axes, const auto& function) {
  Sizes result;
  for (const Axis& axis : axes) result.push_back(function(axis));
  return result;
}

Sizes sizes_of(const Axes& axes) {
  return map(axes, [](const Axis& axis) { return std::max<Dim>(axis.size, 1); });
}

std::array<Axes*, 4> indices_of(Product& product) {
  return {&product.batch, &product.lines[0], &product.lines[1], &product.depth};
}

/// Drops the bounds that always hold, and the axes that never move.
void simplify(Product& product) {
  for (int bound = std::ssize(product.bounds) - 1; bound >= 0; --bound) {
    const auto [size, origin] = product.bounds[bound];
    Dim lowest = origin, highest = origin;
    bool varies = false;
    for (const Axes* axes : indices_of(product)) {
      for (const Axis& axis : *axes) {
        if (axis.bound != bound) continue;
        (axis.shift < 0 ? lowest : highest) += (axis.size - 1) * axis.shift;
        varies |= axis.varies;
      }
    }
    if (varies || lowest < 0 || highest >= size) continue;
    product.bounds.erase(product.bounds.begin() + bound);
    for (Axes* axes : indices_of(product))
      for (Axis& axis : *axes)
        axis.bound = axis.bound == bound ? -1 : axis.bound - (axis.bound > bound);
  }
  for (Axes* axes : indices_of(product))
    std::erase_if(*axes, [](const Axis& axis) { return axis.size == 1 && !axis.varies; });
}

/// From the outermost in a factor's memory to the innermost.
void sort_for(int factor, Axes& axes) {
  std::ranges::stable_sort(axes, std::greater{}, [&](const Axis& axis) {
    return axis.strides[factor] ? std::abs(axis.strides[factor]) : std::numeric_limits<Dim>::max();
  });
}

/// How many 32-byte sectors a read of consecutive indices touches, for each index.
double spread(int factor, const Axes& axes) {
  const Dim count = std::clamp<Dim>(count_of(axes), 1, 32);
  const Sizes sizes = sizes_of(axes);
  std::set<Dim> sectors;
  for (Dim index = 0; index < count; ++index) {
    Dim offset = 0;
    for (Dim rest = index, i = std::ssize(axes) - 1; i >= 0; rest /= sizes[i--])
      offset += rest % sizes[i] * std::abs(axes[i].strides[factor]);
    sectors.insert(offset / 8);
  }
  return static_cast<double>(sectors.size()) / static_cast<double>(count);
}

bool lies_along_depth(const Product& product, int factor) {
  return spread(factor, product.depth) < spread(factor, product.lines[factor]);
}

/// Joins neighbours that `continue` each other. At least one axis remains.
Axes merged(Axes axes, const auto& continues) {
  std::ranges::reverse(axes);
  axes = joined(axes, [&](const Axis& inner, const Axis& outer) {
    return !inner.varies && !outer.varies && continues(outer, inner);
  });
  std::ranges::reverse(axes);
  return axes.empty() ? Axes{{1}} : axes;
}

Dim stride_in(const Layout& layout, const Axis& axis) {
  return axis.along < 0 || layout.dims[axis.along] == 1 ? 0
                                                        : layout.strides[axis.along] * axis.step;
}

/// Gives `panels.cl` one of the four indices. Without `shows`, strides do not pick the program.
void add_index(Kernel& kernel, const std::string& name, const Axes& given, const Product& product,
               int row_factor, bool shows = true) {
  const Axes axes = merged(given, [](const Axis& outer, const Axis& inner) {
    return outer.bound < 0 && inner.bound < 0 &&
           outer.strides ==
               std::array{inner.size * inner.strides[0], inner.size * inner.strides[1]};
  });
  Sizes moves;
  for (const int factor : {row_factor, 1 - row_factor})
    for (const Axis& axis : axes) moves.push_back(axis.strides[factor]);
  for (int bound = 0; bound < std::ssize(product.bounds); ++bound)
    for (const Axis& axis : axes) moves.push_back(axis.bound == bound ? axis.shift : 0);
  for (int i = 0; i < std::ssize(moves); ++i)
    kernel.counts_to(4 * std::abs(moves[i]) * (axes[i % axes.size()].size - 1));

  kernel.value(name + "_count", count_of(axes));
  kernel.divisors(name + "_sizes", sizes_of(axes));
  shows ? kernel.strides(name + "_moves", moves) : kernel.values(name + "_moves", moves);
}

/// Gives `place.cl` the epilogue, for outputs that are numbered along `given`.
void add_places(Kernel& kernel, const Operation& op, const Axes& given) {
  const Axes axes = merged(given, [&](const Axis& outer, const Axis& inner) {
    return std::ranges::all_of(op.arguments, [&](const Argument& argument) {
      const bool is_factor = argument.id == DNNL_ARG_SRC || argument.id == DNNL_ARG_WEIGHTS;
      return is_factor ||
             stride_in(argument.layout, outer) == inner.size * stride_in(argument.layout, inner);
    });
  });
  add_epilogue(kernel, op, [&](const Argument& argument) {
    return map(axes, [&](const Axis& axis) { return stride_in(argument.layout, axis); });
  });
  kernel.divisors("place_sizes", sizes_of(axes));
  kernel.values("place_origin", map(axes, [](const Axis& axis) { return axis.first; }));
}

/// A way to lay the product on the tile.
struct Arrangement {
  int row_factor;
  ProductSizes sizes;
  Blocking blocking;
};

/// The columns are the side along which the destination lies, unless the other is much cheaper.
Arrangement arrange(const Gpu& gpu, const Product& product, const Layout& dst, size_t term_bytes) {
  const auto with_rows = [&](int factor) {
    const Axes& columns = product.lines[1 - factor];
    const ProductSizes sizes{
        count_of(product.batch), count_of(product.lines[factor]),       count_of(columns),
        count_of(product.depth), lies_along_depth(product, 1 - factor), term_bytes};
    Arrangement result{factor, sizes, choose_blocking(gpu.facts, sizes)};
    constexpr double kScatteredStore = 128;  // in terms
    if (columns.empty() || stride_in(dst, columns.back()) > 2)
      result.blocking.cost +=
          kScatteredStore * static_cast<double>(sizes.batch * sizes.rows * sizes.columns);
    return result;
  };
  return std::min(with_rows(0), with_rows(1), [](const Arrangement& a, const Arrangement& b) {
    return a.blocking.cost < b.blocking.cost;
  });
}

void add_blocking(Kernel& kernel, const Blocking& blocking) {
  const TileShape& tile = blocking.tile;
  kernel.constant("TILE_ROWS", tile.rows);
  kernel.constant("TILE_COLUMNS", tile.columns);
  kernel.constant("TILE_DEPTH", tile.depth);
  kernel.constant("ITEMS_Y", tile.items_y);
  kernel.constant("ITEMS_X", tile.items_x);
  kernel.constant("BLOCK_ROWS", tile.block_rows);
  kernel.constant("BLOCK_VECTORS", tile.block_vectors);
  kernel.constant("VECTOR", blocking.vector);
  kernel.constant("RUNNING_TERMS", blocking.slice_depth > kRunningTerms ? kRunningTerms : 0);
  kernel.value("slice_depth", blocking.slice_depth);
}

void add_factors(Kernel& kernel, const Product& product, int row_factor) {
  const int column_factor = 1 - row_factor;
  kernel.reads("row_factor", product.factors[row_factor]);
  kernel.reads("column_factor", product.factors[column_factor]);
  kernel.constant("ROWS_ALONG_DEPTH", lies_along_depth(product, row_factor));
  kernel.constant("COLUMNS_ALONG_DEPTH", lies_along_depth(product, column_factor));
  add_index(kernel, "batch", product.batch, product, row_factor, false);
  add_index(kernel, "row", product.lines[row_factor], product, row_factor);
  add_index(kernel, "column", product.lines[column_factor], product, row_factor);
  add_index(kernel, "depth", product.depth, product, row_factor);

  Sizes origin{product.starts[row_factor], product.starts[column_factor]}, limits{0, 0};
  for (const Bound& bound : product.bounds) {
    origin.push_back(bound.origin);
    limits.push_back(bound.size);
  }
  kernel.constant("BOUNDS", std::ssize(product.bounds));
  kernel.constant("BOUNDED_SIDE", row_factor == 0 ? "ROWS" : "COLUMNS");
  kernel.values("origin", origin);
  kernel.values("limits", limits);
}

}  // namespace

void add_product(ops::Program& program, const Gpu& gpu, const Operation& op, Product product) {
  simplify(product);
  for (const int factor : {0, 1}) sort_for(factor, product.lines[factor]);
  sort_for(0, product.depth);
  if (!lies_along_depth(product, 0)) sort_for(1, product.depth);

  Kernel kernel(gpu, op, "tile");
  const bool is_exact = std::ranges::all_of(
      product.factors, [](const View& factor) { return is_integer(factor.layout.type); });
  const dnnl_data_type_t term = is_exact ? dnnl_s32 : kernel.real_type();
  kernel.constant("INTEGER_TERMS", is_exact);
  const auto [row_factor, sizes, blocking] =
      arrange(gpu, product, op.arguments[ops::destination_of(op)].layout, bits_of(term) / 8);
  add_factors(kernel, product, row_factor);
  add_blocking(kernel, blocking);

  const TileShape& tile = blocking.tile;
  const Dim outputs = sizes.batch * sizes.rows * sizes.columns;
  const Sizes grid{blocking.slices, sizes.batch, ceil_div(sizes.rows, tile.rows),
                   ceil_div(sizes.columns, tile.columns)};
  kernel.divisors("grid", grid);
  const Dim group = tile.items_y * tile.items_x;
  const Dim items = grid[0] * grid[1] * grid[2] * grid[3] * group;

  Axes places = product.batch;
  for (const int factor : {row_factor, 1 - row_factor})
    places.insert(places.end(), product.lines[factor].begin(), product.lines[factor].end());
  if (blocking.slices == 1) {
    add_places(kernel, op, places);
    return kernel.add_to(program, "tile", items, group);
  }

  const View partial =
      program.temporary(Layout::strided(std::array{blocking.slices, outputs}, term));
  kernel.constant("SLICED", 1);
  kernel.writes("partial", partial);
  kernel.add_to(program, "tile", items, group);

  Kernel total(gpu, op, "slices");
  total.constant("INTEGER_TERMS", is_exact);
  total.reads("partial", partial);
  total.value("slices", blocking.slices);
  total.value("outputs", outputs);
  add_places(total, op, places);
  total.add_to(program, "tile", outputs, 256);
}

}  // namespace tilednn::gpu
