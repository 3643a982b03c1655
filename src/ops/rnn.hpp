// Recurrent networks: their sizes, and the tape on which a pass records every step.
#pragma once

#include "ops/operations.hpp"

namespace tilednn::ops {

/// An RNN's tensors, or their gradients. One that is left out is null or empty.
struct Recurrent {
  const Layout *src_layer, *src_iter, *src_iter_c, *attention;
  const Layout *weights_layer, *weights_iter, *peephole, *projection, *bias;
  const Layout *dst_layer, *dst_iter, *dst_iter_c;
};

constexpr bool is_multiplied(int id) {
  return id == DNNL_ARG_WEIGHTS_LAYER || id == DNNL_ARG_WEIGHTS_ITER ||
         id == DNNL_ARG_WEIGHTS_PROJECTION;
}

/// The inputs and hidden states, which an 8-bit network quantizes.
constexpr bool is_data(int id) {
  return id == DNNL_ARG_SRC_LAYER || id == DNNL_ARG_SRC_ITER || id == DNNL_ARG_DST_LAYER ||
         id == DNNL_ARG_DST_ITER;
}

/// Narrow weights as f32, if their neighbours along the inputs share each 32 bits: a copy of those
/// is much faster.
std::optional<Layout> as_words(Layout weights);

struct Recurrence {
  dnnl_alg_kind_t cell;
  dnnl_rnn_direction_t direction;
  unsigned flags;
  dnnl_alg_kind_t activation = dnnl_alg_kind_undef;
  float alpha = 0, beta = 0;
};

/// Only a backward pass has `gradients`.
Operation rnn(Pass, const Recurrence&, const Recurrent& tensors, const Recurrent* gradients,
              const Attributes&);

/// The tape has a record for each layer, direction, time and sample, and one time to spare at each
/// end for the initial states. Training keeps it as the workspace; a backward pass writes the
/// gradient of each value at the same place of a second tape.
struct Network {
  explicit Network(const Operation&);

  bool is_reversed(Dim direction) const { return direction > 0 || starts_reversed; }
  /// The index along the tape's time of a direction's step, from -1 to `steps`.
  Dim time(Dim direction, Dim step) const {
    return is_reversed(direction) ? steps - step : step + 1;
  }
  /// Where the first sample's record starts in a layer's tape.
  Dim record(Dim direction, Dim time) const {
    return (direction * times + time) * batch * record_size;
  }
  Layout tape(Dim of_layers) const;

  bool is_lstm, is_gru, resets_late, starts_reversed, projects, is_quantized;
  bool steps_take_input = false;  ///< rather than find its products on the tape
  bool steps_take_state = true;   ///< likewise; only a single step can do without
  Dim layers, directions, steps, batch, gates;
  Dim times;  ///< that the tape holds
  /// Channels: of a layer's input, of the state that a step reads, of a gate, and of the output.
  Dim inputs, states, units, outputs;

  /// Where a record's fields start. Its gates come first, `units` apart.
  Dim extra;   ///< what a projection reads; a GRU's state after the reset, or product before it
  Dim memory;  ///< an LSTM's `c`; the terms of an attention's gradient
  Dim peeped;  ///< the terms of the three peepholes' gradients
  Dim hidden;
  Dim record_size;
};

}  // namespace tilednn::ops
