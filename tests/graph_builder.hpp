// Builds a graph tersely through the public API, and runs it on the engine under test.
#pragma once

#include <map>
#include <oneapi/dnnl/dnnl_graph.hpp>
#include <variant>

#include "harness/engines.hpp"
#include "harness/random.hpp"
#include "harness/types.hpp"

namespace harness {

using Kind = dnnl::graph::op::kind;
using Attr = dnnl::graph::op::attr;
using Policy = dnnl::graph::partition::policy;
using Id = size_t;  // A tensor's.

constexpr auto kBoolean = static_cast<DataType>(dnnl_boolean);
constexpr auto kS64 = static_cast<DataType>(dnnl_s64);

// A single number is set as the attribute's own type.
struct Setting {
  Setting(Attr name, double number) : name(name), value(number) {}
  Setting(Attr name, std::integral auto number) : Setting(name, double(number)) {}
  Setting(Attr name, std::initializer_list<int64_t> list) : name(name), value(Dims(list)) {}
  Setting(Attr name, const Dims& list) : name(name), value(list) {}
  Setting(Attr name, const std::vector<float>& list) : name(name), value(list) {}
  Setting(Attr name, const char* word) : name(name), value(std::string(word)) {}

  Attr name;
  std::variant<double, Dims, std::vector<float>, std::string> value;
};
using Settings = std::vector<Setting>;

struct Array {
  Dims dims;
  std::vector<double> values;  // In row-major order.
};

class GraphBuilder {
 public:
  explicit GraphBuilder(uint64_t seed = 0) : random_(seed) {}

  // With no `values`, they are drawn: between -1 and 1, or over all of an integer type up to 8
  // bits.
  Id input(const Dims& dims, DataType type = kF32, std::vector<double> values = {});
  Id constant(const Dims& dims, DataType type = kF32, std::vector<double> values = {});
  Id host_scalar(double value, DataType type = kF32);
  // An input is row-major, and a result's shape is left to be inferred, unless they are stated.
  void lay_out(Id tensor, const Dims& dims, const Dims& strides);
  // An input's, as its type holds them. They may be changed between runs.
  std::vector<double>& values(Id input) { return tensors_.at(input).values; }

  // Operations are named "op0", "op1" and so on. `undef` is the first input's type.
  Id op(Kind kind, const std::vector<Id>& inputs, const Settings& settings = {},
        DataType type = DataType::undef);
  std::vector<Id> op(Kind kind, const std::vector<Id>& inputs, const Settings& settings,
                     const std::vector<DataType>& types);

  std::vector<dnnl::graph::partition> partitions(const std::vector<Id>& outputs,
                                                 Policy policy = Policy::fusion) const;
  // Compiles each partition in turn, and executes it `times` times on poisoned outputs.
  std::vector<Array> run_all(const std::vector<Id>& outputs, Policy policy = Policy::fusion,
                             int times = 1) const;
  Array run(Id output, Policy policy = Policy::fusion) const {
    return run_all({output}, policy)[0];
  }

  // Whether each in-place pair that a partition offers is given one buffer.
  bool shares_pairs = false;

 private:
  using Property = dnnl::graph::logical_tensor::property_type;
  struct Described {
    dnnl::graph::logical_tensor logical;
    std::vector<double> values;
    bool is_input = false;
  };
  struct Step {
    Kind kind;
    std::vector<Id> inputs, outputs;
    Settings settings;
  };

  Id add_input(const Dims& dims, DataType type, std::vector<double> values, Property property);

  Random random_;
  std::vector<Described> tensors_;
  std::vector<Step> steps_;
};

}  // namespace harness
