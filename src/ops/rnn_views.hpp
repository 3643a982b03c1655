// The parts of an RNN's tensors and tapes, as tensors that other operations take.
#pragma once

#include "ops/program.hpp"
#include "ops/rnn.hpp"

namespace tilednn::ops {

/// Whether the gates of weights, or of a bias, follow each other as one longer axis of outputs.
bool gates_join(const Layout&);

struct Axis {
  Dim size, stride;
};

/// A plain tensor that starts `first` elements into `whole`.
View part(const View& whole, Dim first, std::initializer_list<Axis> axes);

/// For what builds a network's program, one layer at a time.
class NetworkViews {
 protected:
  NetworkViews(Operation& op, const Network& net) : op_(op), net_(net) {}

  const View& view(int id) const { return views_[op_.slot(id)]; }
  /// Where a direction of this layer starts, in weights, a bias or a state.
  Dim start(int id, Dim direction) const;
  /// Some gates' weights as a batch of matrices, inputs by outputs: just one, if the gates join.
  View matrices(int id, Dim direction, Range gates) const;
  /// `count` fields of every step's records, each as a matrix; or those of the steps before them.
  View fields(const View& tape, Dim direction, Dim first, Dim count, Dim cols,
              bool before = false) const;
  /// The fields that a product with `weights` gives.
  View products(const View& tape, Dim direction, Dim first, const View& weights) const;
  /// By time, sample, channel and direction: the channels of a source or a destination.
  View sequences(int id, Dim cols) const;
  /// The same, for a field of a tape.
  View sequences(const View& tape, Dim first, Dim cols) const;
  static View one_of(const View& sequences, Dim direction);
  /// A row for each time and sample.
  View matrix_of(const View& sequences, Dim direction) const;
  View tape_of(Dim layer) const;

  Operation& op_;
  const Network& net_;
  const Dim rows_ = net_.steps * net_.batch;
  std::vector<View> views_;  ///< by slot
  Dim layer_ = 0;
};

}  // namespace tilednn::ops
