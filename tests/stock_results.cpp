// Tiny problems of every kind, on both libraries, judged by the reference. Ours must be right.
// Stock must mostly agree, which shows that the reference means by a call what oneDNN does.
#include "harness/harness.hpp"
#include "harness/narrowing.hpp"
#include "harness/stock.hpp"
#include "rnn_model.hpp"

namespace harness {
namespace {

using enum Outcome::Verdict;

void compare(int cases, const std::function<Outcome(Random&)>& trial) {
  int64_t agreed = 0, differed = 0;
  side_by_side(cases, trial, [&](const Outcome& ours, const Outcome& stocks) {
    EXPECT_EQ(ours.verdict, kRight) << ours.words << " TILEDNN_TEST_SEED=" << current_seed();
    agreed += stocks.verdict == kRight || stocks.verdict == kClose;
    differed += stocks.verdict == kWrong;
  });
  if (agreed + differed >= 30) {
    EXPECT_GT(agreed, differed);
  }
}

// What a careless kernel may lose, as a share of a result's largest magnitude.
double slack_of(const Problem& problem) {
  double slack = problem.fpmath == dnnl::fpmath_mode::strict ? 1e-3 : 0.03;
  for (const auto& [arg, operand] : problem.operands) {
    const Format& format = format_of(operand.type());
    if (format.exponent_bits > 0 && format.bits < 32)
      slack = std::max(slack, format.bits == 16 ? 0.03 : 0.3);
  }
  return slack;
}

Outcome judged(const Problem& problem) {
  Outcome outcome{kRight, problem.describe()};
  try {
    Execution execution(problem);
    outcome.words += text(" [", execution.descriptor.impl_info_str(), ']');
    const Outputs outputs = execution.run();
    const Results expected = reference::results(problem, outputs);
    for (const auto& [arg, found] : outputs) {
      const DataType type = problem.operands.at(arg).type();
      double largest = 1, worst = 0;
      for (size_t i = 0; i < found.size(); ++i) {
        const Value right = stored_as(type, expected.at(arg)[i]);
        if (std::isfinite(right.exact)) largest = std::max(largest, std::abs(right.exact));
        if (right.admits(found[i])) continue;
        if (outcome.verdict == kRight)
          outcome.words +=
              text(": ", argument_name(arg), ' ', i, " is ", found[i], ", not ", right.exact);
        outcome.verdict = kClose;
        const double miss = std::abs(found[i] - right.exact);
        worst = std::isnan(miss) ? kInfinity : std::max(worst, miss);
      }
      if (worst > is_integer(type) + largest * slack_of(problem)) return {kWrong, outcome.words};
    }
  } catch (const std::runtime_error& error) {
    return {kWrong, outcome.words + ": " + error.what()};
  }
  return outcome;
}

// Stock takes few of the layouts that the generators draw, and ignores the offset of some.
Problem in_usual_layouts(Random& random, Problem problem) {
  const char* order = random.pick({"", "a*b"});
  const bool is_matmul = problem.operation == "matmul";
  problem.lay_out_all([&](const Operand& operand) {
    return is_any(operand.desc) ? operand.desc
                                : dense(operand.dims, is_matmul ? "" : order, operand.type());
  });
  return problem;
}

Problem in_any_type(Random& random, Problem problem) {
  using enum DataType;
  const double draw = random.fraction();
  if (draw < 0.4) return problem;
  if (draw < 0.45) return in_doubles(random, std::move(problem));
  if (draw < 0.7 && !problem.forward) return in_int8(random, std::move(problem));
  if (draw < 0.9 || !problem.is_product())
    return in_floats(random, std::move(problem), random.pick({bf16, bf16, bf16, f16}));
  if (draw < 0.95) return in_floats(random, std::move(problem), random.pick({f8_e5m2, f8_e4m3}));
  problem.fpmath = random.pick({dnnl::fpmath_mode::bf16, dnnl::fpmath_mode::any});
  return problem;
}

class Stock : public EveryFamily {};
FOR_EVERY_FAMILY(Stock);

TEST_P(Stock, Results) {
  compare(200, [](Random& random) {
    Problem problem = draw(random, Size::kTiny);
    if (random.chance(0.5)) problem = in_usual_layouts(random, std::move(problem));
    return judged(in_any_type(random, std::move(problem)));
  });
}

TEST(StockResults, OfQuantizedProducts) {
  compare(900, [](Random& random) {
    const double draw = random.fraction();
    if (draw < 0.6) return judged(random_compressed_product(random, Size::kTiny, draw < 0.4));
    return judged(
        (draw < 0.9 ? random_grouped_matmul : random_dynamic_matmul)(random, Size::kTiny));
  });
}

TEST(StockResults, OfQuantizingReorders) {
  compare(500,
          [](Random& random) { return judged(random_quantizing_reorder(random, Size::kTiny)); });
}

// The largest error in an output, or in the slope that the gradients give along a random heading.
double error_of(Random& random, const rnn::Model& model, bool trains) {
  constexpr double kStep = 1e-7;
  const rnn::Values inputs = model.draw_inputs(random), heading = model.draw_inputs(random);
  rnn::Values given = inputs;
  for (const auto& [id, dims] : model.shapes) {
    if (!rnn::is_output(id) && !rnn::is_weights(id)) continue;
    std::vector<double>& gradient = given[rnn::gradient(id)] = std::vector<double>(product(dims));
    if (rnn::is_output(id)) std::ranges::generate(gradient, [&] { return random.value(); });
  }
  const rnn::Values found = trains ? model.train(given) : model.infer(inputs);
  double worst = 0, slope = 0, size = 1;
  const auto note = [&](double error) {
    worst = std::isnan(error) ? kInfinity : std::max(worst, std::abs(error));
  };
  for (const auto& [id, values] : model.reference(inputs))
    for (size_t i = 0; i < values.size(); ++i) note(found.at(id)[i] - values[i]);
  if (!trains) return worst;
  for (const double step : {kStep, -kStep}) {
    rnn::Values moved = inputs;
    for (auto& [id, values] : moved)
      for (size_t i = 0; i < values.size(); ++i) values[i] += step * heading.at(id)[i];
    for (const auto& [id, values] : model.reference(moved))
      for (size_t i = 0; i < values.size(); ++i)
        slope += values[i] * given.at(rnn::gradient(id))[i] / (2 * step);
  }
  for (const auto& [id, steps] : heading) {
    for (size_t i = 0; i < steps.size(); ++i) {
      const double gradient = found.at(rnn::gradient(id))[i];
      slope -= gradient * steps[i];
      size += gradient * gradient;
    }
  }
  note(slope / std::sqrt(size));
  return worst;
}

TEST(StockResults, OfRecurrentNetworks) {
  compare(400, [](Random& random) -> Outcome {
    rnn::Model model(random, 10, 4, 3);
    model.lay_out(random);
    if (random.chance(0.7))
      for (auto& [id, layout] : model.layouts) layout = any(layout.get_dims());
    // A step across the corner of a ReLU would spoil the slope.
    const bool has_corner = model.cell == dnnl_vanilla_rnn && model.activation == dnnl_eltwise_relu;
    const bool trains = random.chance(0.4) && !has_corner;
    try {
      const double error = error_of(random, model, trains);
      return {error <= 2e-5   ? kRight
              : error <= 1e-3 ? kClose
                              : kWrong,
              text(model.describe(), trains ? " trains" : "", ": off by ", error)};
    } catch (const std::runtime_error& error) {
      return {kWrong, model.describe() + ": " + error.what()};
    }
  });
}

}  // namespace
}  // namespace harness
