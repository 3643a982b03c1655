#include "ops/rnn_views.hpp"

namespace tilednn::ops {

View part(const View& whole, Dim first, std::initializer_list<Axis> axes) {
  View view{{.type = whole.layout.type, .kind = dnnl_blocked},
            whole.slot,
            whole.offset + first * bits_of(whole.layout.type) / 8};
  Layout& layout = view.layout;
  for (const auto [size, stride] : axes) {
    layout.dims[layout.ndims] = layout.padded_dims[layout.ndims] = size;
    layout.strides[layout.ndims++] = stride;
  }
  return view;
}

bool gates_join(const Layout& layout) {
  const int outputs = layout.ndims - 1;
  const Dim size = layout.dims[outputs], block = layout.block_of(outputs);
  return layout.dims[outputs - 1] == 1 ||
         (size % block == 0 &&
          layout.strides[outputs - 1] == size / block * layout.strides[outputs]);
}

Dim NetworkViews::start(int id, Dim direction) const {
  const Dims& strides = view(id).layout.strides;
  return layer_ * strides[0] + direction * strides[1];
}

View NetworkViews::matrices(int id, Dim direction, Range gates) const {
  const Layout& all = view(id).layout;
  const int last = all.ndims - 1;
  const Dim joined = gates.size() > 1 && gates_join(all) ? gates.size() : 1;
  View result = part(view(id), start(id, direction) + gates.begin * all.strides[3],
                     {{gates.size() / joined, all.strides[3]},
                      {all.dims[2], all.strides[2]},
                      {joined * all.dims[last], all.strides[last]}});
  Layout& layout = result.layout;
  layout.padded_dims[1] = all.padded_dims[2];
  layout.padded_dims[2] = joined * all.padded_dims[last];
  layout.blocks = all.blocks;
  layout.block_sizes = all.block_sizes;
  for (int i = 0; i < all.blocks; ++i) layout.block_axes[i] = all.block_axes[i] == last ? 2 : 1;
  return result;
}

View NetworkViews::fields(const View& tape, Dim direction, Dim first, Dim count, Dim cols,
                          bool before) const {
  const Dim time = !before ? 1 : net_.is_reversed(direction) ? 2 : 0;
  return part(tape, net_.record(direction, time) + first,
              {{count, cols}, {rows_, net_.record_size}, {cols, 1}});
}

View NetworkViews::products(const View& tape, Dim direction, Dim first, const View& weights) const {
  return fields(tape, direction, first, weights.layout.dims[0], weights.layout.dims[2]);
}

View NetworkViews::sequences(int id, Dim cols) const {
  const Layout& all = view(id).layout;
  return part(view(id), 0,
              {{net_.steps, all.strides[0]},
               {net_.batch, all.strides[1]},
               {cols, all.strides[2]},
               {net_.directions, cols < all.dims[2] ? cols * all.strides[2] : 0}});
}

View NetworkViews::sequences(const View& tape, Dim first, Dim cols) const {
  return part(tape, net_.record(0, 1) + first,
              {{net_.steps, net_.record(0, 1)},
               {net_.batch, net_.record_size},
               {cols, 1},
               {net_.directions, net_.record(1, 0)}});
}

View NetworkViews::one_of(const View& sequences, Dim direction) {
  const Dims &dims = sequences.layout.dims, &strides = sequences.layout.strides;
  return part(sequences, direction * strides[3],
              {{dims[0], strides[0]}, {dims[1], strides[1]}, {dims[2], strides[2]}});
}

View NetworkViews::matrix_of(const View& sequences, Dim direction) const {
  const Dims &dims = sequences.layout.dims, &strides = sequences.layout.strides;
  return part(sequences, direction * strides[3],
              {{1, 0}, {rows_, strides[net_.batch == 1 ? 0 : 1]}, {dims[2], strides[2]}});
}

View NetworkViews::tape_of(Dim layer) const {
  const Dim size = net_.record(net_.directions, 0);
  return part(view(DNNL_ARG_WORKSPACE), layer * size, {{size, 1}});
}

}  // namespace tilednn::ops
