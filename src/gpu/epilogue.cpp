#include "gpu/epilogue.hpp"

#include "core/names.hpp"
#include "core/text.hpp"

namespace tilednn::gpu {
namespace {

using ops::Step;

/// Writes the statements of `stepped`, and gives the kernel what they use.
class Statements {
 public:
  Statements(Kernel& kernel, const Operation& op, const StridesOf& strides_of)
      : kernel_(kernel), op_(op), strides_of_(strides_of), written_(ops::destination_of(op)) {
    const Strides strides = strides_of(op.arguments[written_]);
    kernel.constant("PLACE_AXES", std::ssize(strides));
    kernel.writes("dst", view(written_));
    kernel.values("dst_strides", strides);
  }

  void add(const Step& step) {
    if (step.kind == Step::kDropout) return add_dropout();
    std::string function = step.kind == Step::kPrelu           ? "prelu"
                           : step.kind == Step::kPreluGradient ? "prelu_gradient"
                                                               : name_of(step.algorithm);
    if (step.kind == Step::kEltwiseGradient) function = element(step.y) + " * slope_of_" + function;

    out_ << "  x = " << function << "(x" << scaled_by(step.x_scale);
    if (step.kind == Step::kEltwise || step.kind == Step::kEltwiseGradient) {
      out_ << ", " << real(step.alpha);
      out_ << ", " << real(step.beta);
    } else {
      out_ << ", " << (step.y_type ? destination_as(step.y_type) : element(step.y));
      out_ << scaled_by(step.y_scale);
      // A weight of 1 is a value like any other, so that sums share their programs.
      if (step.algorithm == dnnl_binary_add) out_ << " * " << real(step.y_weight);
      if (step.z != kNoSlot) out_ << ", " << element(step.z);
    }
    out_ << ");\n";
  }

  std::string code() const {
    return includes_ +
           "INLINE real stepped(const Arguments* a, real x, const Index* at) {\n"
           "  const Index place = offset_of(at, a->dst_strides, PLACE_AXES);\n" +
           out_.str() +
           "  return x;\n}\n"
           "INLINE void finish(const Arguments* a, real x, const Index* at) {\n"
           "  store(dst, offset_of(at, a->dst_strides, PLACE_AXES), stepped(a, x, at));\n}\n";
  }

 private:
  View view(Slot slot) const { return {op_.arguments[slot].layout, slot}; }
  std::string new_name() { return "step" + std::to_string(names_++); }

  std::string real(double number) {
    const std::string name = new_name();
    kernel_.real(name, number);
    return "a->" + name;
  }

  std::string tensor(Slot slot) {
    std::string name = new_name();
    op_.arguments[slot].written ? kernel_.writes(name, view(slot))
                                : kernel_.reads(name, view(slot));
    return name;
  }

  /// The first arguments of `load` and `store`.
  std::string located(Slot slot) {
    if (slot == written_) return "dst, place";
    const std::string name = tensor(slot);
    kernel_.strides(name + "_strides", strides_of_(op_.arguments[slot]));
    return name + ", offset_of(at, a->" + name + "_strides, PLACE_AXES)";
  }

  std::string element(Slot slot) { return "load(" + located(slot) + ')'; }
  static std::string destination_as(dnnl_data_type_t type) {
    const std::string name = name_of(type);
    return "load_" + name + "((const global " + name + "*)a->dst, place)";
  }
  std::string scaled_by(Slot scale) {
    return scale == kNoSlot ? "" : " * load(" + tensor(scale) + ", 0)";
  }

  void add_dropout() {
    const auto integer = [&](int id) {
      return op_.has(id) ? "a->" + tensor(op_.slot(id)) + "[0]" : "0";
    };
    includes_ += "#include \"dropout.cl\"\n";
    out_ << "  const real chance = 1" << scaled_by(op_.slot(DNNL_ARG_ATTR_DROPOUT_PROBABILITY));
    out_ << ";\n  const bool keeps = toss(place, chance, " << integer(DNNL_ARG_ATTR_DROPOUT_SEED);
    out_ << ", " << integer(DNNL_ARG_ATTR_DROPOUT_OFFSET) << ");\n";
    if (const Slot mask = op_.slot(DNNL_ARG_ATTR_DROPOUT_MASK); mask != kNoSlot)
      out_ << "  store(" << located(mask) << ", keeps);\n";
    out_ << "  x = keeps ? x * kept_weight(chance) : 0;\n";
  }

  Kernel& kernel_;
  const Operation& op_;
  const StridesOf& strides_of_;
  Slot written_;
  int names_ = 0;
  std::string includes_ = "#include \"functions.cl\"\n";
  Text out_;
};

}  // namespace

void add_epilogue(Kernel& kernel, const Operation& op, const StridesOf& given,
                  ops::StepsDone done) {
  const StridesOf own = [](const Argument& argument) { return strides_of(argument.layout); };
  Statements statements(kernel, op, given ? given : own);
  ops::for_each_step(op, done, [&](const Step& step) { statements.add(step); });
  kernel.append(statements.code());
}

}  // namespace tilednn::gpu
