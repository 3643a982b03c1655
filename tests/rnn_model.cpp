#include "rnn_model.hpp"

namespace harness::rnn {
namespace {

using Row = std::vector<double>;

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

/// One layer, in one direction, for one sample.
class Unrolled {
 public:
  Unrolled(const Model& model, const Values& values, int64_t layer, int64_t sample)
      : h(slice(values, DNNL_ARG_SRC_ITER, layer * model.batch + sample, model.states)),
        c(slice(values, DNNL_ARG_SRC_ITER_C, layer * model.batch + sample, model.units)),
        m_(model),
        values_(values),
        layer_(layer) {
    h = rounded(h);
  }

  /// Zeros if there is no such tensor.
  static Row slice(const Values& values, int id, int64_t index, int64_t size) {
    if (!values.contains(id)) return Row(size);
    const auto first = values.at(id).begin() + index * size;
    return {first, first + size};
  }

  void step(const Row& x, double attention) {
    const int64_t n = m_.units;
    const bool late = m_.cell == dnnl_lbr_gru || m_.cell == dnnl_lbr_augru;
    const Row wx = times(x, DNNL_ARG_WEIGHTS_LAYER, m_.gates * n);
    const Row uh = times(h, DNNL_ARG_WEIGHTS_ITER, m_.gates * n);
    const Row b = slice(values_, DNNL_ARG_BIAS, layer_, (m_.gates + late) * n);
    const Row p = slice(values_, DNNL_ARG_WEIGHTS_PEEPHOLE, layer_, 3 * n);
    const auto sum = [&](int64_t at) { return wx[at] + uh[at] + b[at]; };
    Row next(n), after_reset(h.size());
    if (m_.gates == 3 && !late) {
      for (int64_t j = 0; j < n; ++j) after_reset[j] = logistic(sum(n + j)) * h[j];
      after_reset = times(rounded(after_reset), DNNL_ARG_WEIGHTS_ITER, 3 * n);
    }
    for (int64_t j = 0; j < n; ++j) {
      if (m_.cell == dnnl_vanilla_rnn) {
        next[j] = activate(sum(j));
      } else if (m_.cell == dnnl_vanilla_lstm) {
        c[j] = logistic(sum(n + j) + p[n + j] * c[j]) * c[j] +
               logistic(sum(j) + p[j] * c[j]) * std::tanh(sum(2 * n + j));
        next[j] = logistic(sum(3 * n + j) + p[2 * n + j] * c[j]) * std::tanh(c[j]);
      } else {
        const int64_t o = 2 * n + j;
        const double past = late ? logistic(sum(n + j)) * (uh[o] + b[o + n]) : after_reset[o];
        const double u = (1 - attention) * logistic(sum(j));
        next[j] = u * h[j] + (1 - u) * std::tanh(wx[o] + past + b[o]);
      }
    }
    constexpr int kProjection = DNNL_ARG_WEIGHTS_PROJECTION;
    h = rounded(values_.contains(kProjection) ? times(rounded(next), kProjection, m_.outputs)
                                              : next);
  }

  Row h, c;

 private:
  Row rounded(Row x) const {
    std::ranges::transform(x, x.begin(), m_.rounded);
    return x;
  }

  Row times(const Row& x, int id, int64_t cols) const {
    Row y(cols);
    const double* weights = values_.at(id).data() + layer_ * std::ssize(x) * cols;
    for (const double factor : x)
      for (double& total : y) total += factor * *weights++;
    return y;
  }

  double activate(double x) const {
    if (m_.activation == dnnl_eltwise_relu) return x > 0 ? x : m_.alpha * x;
    return m_.activation == dnnl_eltwise_tanh ? std::tanh(x) : logistic(x);
  }

  const Model& m_;
  const Values& values_;
  int64_t layer_;  ///< counted with its direction
};

/// Executes `pd` on guarded buffers. What it writes is returned, and `given` has the rest.
Values run(const Model& model, const dnnl::primitive_desc& pd, const Values& given,
           const dnnl::memory& workspace) {
  const bool backward = pd.get_prop_kind() == dnnl::prop_kind::backward;
  std::map<int, Tensor> tensors;
  std::unordered_map<int, dnnl::memory> arguments;
  if (workspace) arguments[DNNL_ARG_WORKSPACE] = workspace;
  for (const auto& [id, layout] : model.layouts) {
    if (!backward && id >= DNNL_ARG_DIFF_SRC) continue;
    Tensor& tensor =
        tensors.try_emplace(id, pd.query_md(dnnl::query::exec_arg_md, id)).first->second;
    arguments[id] = tensor.memory();
    if (given.contains(id)) tensor.write(given.at(id));
  }
  const GuardedBuffer scratchpad(pd.scratchpad_desc().get_size());
  if (scratchpad.size() > 0)
    arguments[DNNL_ARG_SCRATCHPAD] = {pd.scratchpad_desc(), cpu(), scratchpad.data()};
  execute(dnnl::primitive(pd), arguments);
  scratchpad.check_surroundings();
  Values written;
  for (const auto& [id, tensor] : tensors) {
    tensor.check_surroundings();
    if (backward ? id < DNNL_ARG_DIFF_SRC || is_output(id - gradient(0)) : !is_output(id)) continue;
    written[id] = tensor.read();
  }
  return written;
}

}  // namespace

Model::Model(Random& random, int64_t most_units, int64_t most_samples, int64_t most_steps)
    : cell(random.pick({dnnl_vanilla_rnn, dnnl_vanilla_lstm, dnnl_vanilla_lstm, dnnl_vanilla_gru,
                        dnnl_lbr_gru, dnnl_vanilla_augru, dnnl_lbr_augru})),
      activation(random.pick({dnnl_eltwise_relu, dnnl_eltwise_tanh, dnnl_eltwise_logistic})),
      direction(random.pick({dnnl_unidirectional_left2right, dnnl_unidirectional_right2left,
                             dnnl_bidirectional_concat, dnnl_bidirectional_sum})),
      flags(random.chance(0.5) ? dnnl_rnn_flags_diff_weights_overwrite : 0),
      alpha(random.pick({0.0f, 0.25f, -0.5f})),
      layers(random.size(3)),
      directions(direction >= dnnl_bidirectional_concat ? 2 : 1),
      steps(random.chance(0.03) ? 0 : random.between(1, most_steps)),
      batch(random.chance(0.03) ? 0 : random.size(most_samples)),
      gates(cell == dnnl_vanilla_rnn ? 1 : 3 + (cell == dnnl_vanilla_lstm)) {
  const auto channels = [&] {
    return random.chance(0.3) ? random.pick({most_units, most_units / 2})
                              : random.between(1, most_units);
  };
  const bool lstm = cell == dnnl_vanilla_lstm, projects = lstm && random.chance(0.4);
  units = channels();
  outputs = projects ? channels() : units;
  inputs = layers > 1 ? outputs : channels();
  states = steps == 1 && gates != 3 ? channels() : outputs;

  const auto put = [&](bool present, int id, const Dims& dims) {
    if (present) shapes[id] = dims;
  };
  const int64_t l = layers, d = directions;
  const bool late = cell == dnnl_lbr_gru || cell == dnnl_lbr_augru;
  put(true, DNNL_ARG_SRC_LAYER, {steps, batch, inputs});
  put(random.chance(0.7), DNNL_ARG_SRC_ITER, {l, d, batch, states});
  put(lstm && random.chance(0.7), DNNL_ARG_SRC_ITER_C, {l, d, batch, units});
  put(cell == dnnl_vanilla_augru || cell == dnnl_lbr_augru, DNNL_ARG_AUGRU_ATTENTION,
      {steps, batch, 1});
  put(true, DNNL_ARG_WEIGHTS_LAYER, {l, d, inputs, gates, units});
  put(true, DNNL_ARG_WEIGHTS_ITER, {l, d, states, gates, units});
  put(lstm && random.chance(0.4), DNNL_ARG_WEIGHTS_PEEPHOLE, {l, d, 3, units});
  put(projects, DNNL_ARG_WEIGHTS_PROJECTION, {l, d, units, outputs});
  put(random.chance(0.8), DNNL_ARG_BIAS, {l, d, gates + late, units});
  put(true, DNNL_ARG_DST_LAYER,
      {steps, batch, (direction == dnnl_bidirectional_concat ? 2 : 1) * outputs});
  put(random.chance(0.7), DNNL_ARG_DST_ITER, {l, d, batch, outputs});
  put(lstm && random.chance(0.7), DNNL_ARG_DST_ITER_C, {l, d, batch, units});
}

void Model::lay_out(Random& random, const std::function<DataType(int)>& type_of) {
  if (current_seed() % 3 != 2) attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  for (const auto& [id, dims] : shapes) {
    for (const int either : {id, gradient(id)}) {
      const DataType type = type_of(either);
      const Desc usual = dense(dims, random.pick({"", dims.size() == 3 ? "ba" : "ab*c"}), type);
      const double draw = random.fraction();
      layouts[either] = draw < 0.3   ? any(dims, type)
                        : draw < 0.7 ? usual
                                     : random_layout(random, dims, type);
    }
  }
}

Values Model::draw_inputs(Random& random) const {
  Values values;
  for (const auto& [id, dims] : shapes) {
    if (is_output(id)) continue;
    const double scale = is_weights(id) ? 1 / std::sqrt(double(dims[2])) : 1;
    for (int64_t i = product(dims); i > 0; --i) values[id].push_back(float(scale * random.value()));
    values.try_emplace(id);
  }
  return values;
}

std::string Model::describe() const {
  std::string line = text("cell ", cell, " direction ", direction, " flags ", flags);
  for (const auto& [id, layout] : layouts) line += text(' ', id, '=', harness::describe(layout));
  return line;
}

Values Model::reference(const Values& given) const {
  Values results;
  for (const auto& [id, dims] : shapes)
    if (is_output(id)) results[id].resize(product(dims));
  const auto add = [&](int id, int64_t at, const Row& row) {
    if (!results.contains(id)) return;
    for (const double value : row) results[id][at++] += value;
  };
  const int64_t width = shapes.at(DNNL_ARG_DST_LAYER)[2];
  for (int64_t i = 0; i < directions * batch; ++i) {
    const int64_t d = i / batch, n = i % batch;
    std::vector<Row> sequence;
    sequence.reserve(steps);
    for (int64_t t = 0; t < steps; ++t)
      sequence.push_back(Unrolled::slice(given, DNNL_ARG_SRC_LAYER, t * batch + n, inputs));
    for (int64_t layer = d; layer < layers * directions; layer += directions) {
      Unrolled state(*this, given, layer, n);
      for (int64_t step = 0; step < steps; ++step) {
        const int64_t t =
            d || direction == dnnl_unidirectional_right2left ? steps - 1 - step : step;
        state.step(sequence[t],
                   Unrolled::slice(given, DNNL_ARG_AUGRU_ATTENTION, t * batch + n, 1)[0]);
        sequence[t] = state.h;
      }
      add(DNNL_ARG_DST_ITER, (layer * batch + n) * outputs, state.h);
      add(DNNL_ARG_DST_ITER_C, (layer * batch + n) * units, state.c);
    }
    for (int64_t t = 0; t < steps; ++t)
      add(DNNL_ARG_DST_LAYER, (t * batch + n) * width + d * (width - outputs), sequence[t]);
  }
  return results;
}

dnnl::primitive_desc Model::plan(dnnl_prop_kind_t pass, const_dnnl_primitive_desc_t hint) const {
  const auto at = [&](int id) -> const_dnnl_memory_desc_t {
    return layouts.contains(id) ? layouts.at(id).get() : nullptr;
  };
  dnnl_primitive_desc_t made = nullptr;
  const auto create = [&]<class... Ids>(auto forward, auto backward, auto before, auto after,
                                        Ids... ids) {
    const auto tensors = std::tuple_cat(std::tuple(&made, tested().get(), pass), before,
                                        std::tuple(direction, at(ids)...));
    if (pass != dnnl_backward)
      return std::apply(forward, std::tuple_cat(tensors, after, std::tuple(attributes.get())));
    return std::apply(backward, std::tuple_cat(tensors, std::tuple(at(gradient(ids))...), after,
                                               std::tuple(hint, attributes.get())));
  };
#define CREATE(name, before, after, ...)                                                    \
  create(dnnl_##name##_forward_primitive_desc_create,                                       \
         dnnl_##name##_backward_primitive_desc_create, std::tuple before, std::tuple after, \
         DNNL_ARG_SRC_LAYER, DNNL_ARG_SRC_ITER, __VA_ARGS__)
#define WEIGHTS DNNL_ARG_WEIGHTS_LAYER, DNNL_ARG_WEIGHTS_ITER
#define REST DNNL_ARG_BIAS, DNNL_ARG_DST_LAYER, DNNL_ARG_DST_ITER
  const auto status = [&] {
    switch (cell) {
      case dnnl_vanilla_rnn:
        return CREATE(vanilla_rnn, (activation), (flags, alpha, 0.0f), WEIGHTS, REST);
      case dnnl_vanilla_lstm:
        return CREATE(lstm, <>(), (flags), DNNL_ARG_SRC_ITER_C, WEIGHTS, DNNL_ARG_WEIGHTS_PEEPHOLE,
                      DNNL_ARG_WEIGHTS_PROJECTION, REST, DNNL_ARG_DST_ITER_C);
      case dnnl_vanilla_gru:
        return CREATE(gru, <>(), (flags), WEIGHTS, REST);
      case dnnl_lbr_gru:
        return CREATE(lbr_gru, <>(), (flags), WEIGHTS, REST);
      case dnnl_vanilla_augru:
        return CREATE(augru, <>(), (flags), DNNL_ARG_AUGRU_ATTENTION, WEIGHTS, REST);
      default:
        return CREATE(lbr_augru, <>(), (flags), DNNL_ARG_AUGRU_ATTENTION, WEIGHTS, REST);
    }
  };
  dnnl::error::wrap_c_api(status(), "the network was refused");
  dnnl::primitive_desc pd;
  pd.reset(made);
  return pd;
}

Values Model::infer(const Values& given, const dnnl::primitive_desc& pd) const {
  return run(*this, pd, given, {});
}

Values Model::train(const Values& given) const {
  const dnnl::primitive_desc forward = plan(dnnl_forward_training);
  const GuardedBuffer tape(forward.workspace_desc().get_size());
  const dnnl::memory workspace(forward.workspace_desc(), cpu(), tape.data());
  Values results = run(*this, forward, given, workspace), all = given;
  all.insert(results.begin(), results.end());
  results.merge(run(*this, plan(dnnl_backward, forward.get()), all, workspace));
  return results;
}

}  // namespace harness::rnn
