#include <cctype>
#include <ranges>

#include "core/types.hpp"
#include "graph/kind_table.hpp"

namespace tilednn::graph {
namespace {

using enum Attr;

struct AttributeName {
  Attr attr;
  dnnl_graph_op_attr_t id;
  const char* text;
};
#define NAME(name) {name, dnnl_graph_op_attr_##name, #name},
constexpr AttributeName kAttributes[] = {TILEDNN_GRAPH_ATTRIBUTES(NAME)};
#undef NAME

const Attribute* find(const Op& op, Attr name) {
  const auto found = op.attributes.find(kAttributes[static_cast<int>(name)].id);
  return found == op.attributes.end() ? nullptr : &found->second;
}

std::string_view words_of(const Kind& kind, Attr name) {
  switch (name) {
    case accumulation_mode:
      return "strict relaxed any f32 s32 f16";
    case auto_broadcast:
      return "numpy none";
    case auto_pad:
      return "None SAME_UPPER SAME_LOWER VALID";
    case coordinate_transformation_mode:
      return "half_pixel align_corners";
    case data_format:
      return "NXC NCX";
    case rounding_type:
      return "floor ceil";
    default:
      return kind.words;
  }
}

template <class... Parts>
void expect(bool condition, const Op& op, const Parts&... parts) {
  if (!condition) fail(dnnl_invalid_graph_op, label_of(op).c_str(), ": ", parts...);
}

void check_operands(const Op& op, const char* noun, std::span<const LogicalTensor> given,
                    Count count) {
  const bool lacks = given.size() < count.least;
  expect(!lacks && given.size() <= count.most, op, "it has ", given.size(), " ", noun,
         ", and takes ", lacks ? "at least " : "at most ", lacks ? count.least : count.most);
}

void check_value(const Op& op, const Kind& kind, const AttributeName& name,
                 const Attribute& value) {
  const auto [attr, id, text] = name;
  const auto* reals = std::get_if<std::vector<float>>(&value);
  const auto* integers = std::get_if<std::vector<Dim>>(&value);
  if (attr < scales) {
    expect(reals && reals->size() == 1, op, "`", text, "` must be one f32");
  } else if (attr == scales) {
    expect(reals, op, "`", text, "` must be a list of f32");
  } else if (axes <= attr && attr <= group_shape) {
    expect(integers, op, "`", text, "` must be a list of s64");
  } else if (attr < auto_broadcast) {
    expect(integers && integers->size() == 1, op, "`", text, "` must be one ",
           attr < axes ? "s64" : "bool");
  } else {
    bool is_known = false;
    for (const auto word : std::views::split(words_of(kind, attr), ' '))
      is_known |= Settings{op}.is(attr, {word.begin(), word.end()});
    expect(is_known, op, "`", text, "` must be one of: ", words_of(kind, attr));
  }
}

/// Some attributes ask for more outputs, or for another attribute.
void check_agreement(const Op& op, const Kind& kind) {
  const Settings given{op};
  const Attr adds_outputs = op.kind == dnnl_graph_op_layer_norm_backward ? use_affine : keep_stats;
  if (kind.optional.meets(adds_outputs) && given.integer(adds_outputs, true))
    expect(op.outputs.size() == 3, op, "it must have 3 outputs with `", name_of(adds_outputs), "`");
  expect(given.is(qtype, "per_group") == given.has(group_shape), op,
         "`group_shape` and a `qtype` of per_group need each other");
}

bool has_supported_types(const Op& op) {
  const auto input = [&](int index) { return op.inputs[index].data_type; };
  const auto is_computable = [](const LogicalTensor& tensor) {
    return tensor.data_type == dnnl_boolean || is_number(tensor.data_type);
  };
  if (!std::ranges::all_of(op.outputs, is_computable)) return false;
  if (op.kind == dnnl_graph_op_dropout)
    return is_computable(op.inputs[0]) && (input(1) == dnnl_s64 || input(1) == dnnl_s32) &&
           input(2) == dnnl_s64 && is_computable(op.inputs[3]);
  const bool reads_zero_points = op.inputs.size() == 3 && kind_of(op)->optional.meets(qtype);
  return std::ranges::all_of(op.inputs, is_computable) &&
         (!reads_zero_points || is_integer(input(2)));
}

}  // namespace

const char* name_of(Attr name) { return kAttributes[static_cast<int>(name)].text; }

bool Settings::has(Attr name) const { return find(op, name); }

std::span<const float> Settings::reals(Attr name) const {
  if (const auto* values = std::get_if<std::vector<float>>(find(op, name))) return *values;
  return {};
}

std::span<const Dim> Settings::integers(Attr name) const {
  if (const auto* values = std::get_if<std::vector<Dim>>(find(op, name))) return *values;
  return {};
}

bool Settings::is(Attr name, std::string_view word) const {
  const auto lower_case = [](unsigned char letter) { return std::tolower(letter); };
  const auto* given = std::get_if<Word>(find(op, name));
  return given && std::ranges::equal(given->text, word, {}, lower_case, lower_case);
}

std::string label_of(const Op& op) {
  const Kind* kind = kind_of(op);
  return (kind ? kind->name : "operation") + (op.name.empty() ? "" : " \"" + op.name + "\"") +
         " (id " + std::to_string(op.id) + ")";
}

void check(const Op& op) {
  const Kind* kind = kind_of(op);
  if (!kind) fail(dnnl_invalid_graph_op, label_of(op).c_str(), ": there is no kind ", int{op.kind});
  check_operands(op, "inputs", op.inputs, kind->inputs);
  check_operands(op, "outputs", op.outputs, kind->outputs);
  if (op.kind == dnnl_graph_op_wildcard) return;
  size_t known = 0;
  for (const AttributeName& name : kAttributes) {
    const bool is_required = kind->required.meets(name.attr);
    if (const Attribute* value = find(op, name.attr)) {
      expect(is_required || kind->optional.meets(name.attr), op, "it takes no `", name.text, "`");
      check_value(op, *kind, name, *value);
      ++known;
    } else {
      expect(!is_required, op, "it needs `", name.text, "`");
    }
  }
  expect(known == op.attributes.size(), op, "it has an attribute that the API does not name");
  check_agreement(op, *kind);
}

bool is_supported(const Op& op) {
  const Kind& kind = *kind_of(op);
  const Settings given{op};
  // Plans are made before any tensor is read, so one that holds axes or sizes can decide nothing.
  const bool has_all_inputs = op.inputs.size() == kind.inputs.most;
  if (has_all_inputs && kind.optional.meets(axes)) return false;
  if (has_all_inputs && kind.optional.meets({dst_shape, src_shape, weights_shape, sizes}) &&
      !given.declared_shape())
    return false;
  return kind.lower && has_supported_types(op) &&
         !given.is(coordinate_transformation_mode, "align_corners");
}

std::vector<Value> lower(Network& net, const Op& op, std::span<const Value> inputs) {
  const Kind& kind = *kind_of(op);
  const bool compares = op.kind == dnnl_graph_op_greater_equal;
  dnnl_data_type_t type = op.outputs[0].data_type;
  if (type == dnnl_boolean) type = compares ? dnnl_u8 : real_type(net.type(inputs[0]));
  Results results = kind.lower({{op}, net, inputs, kind.algorithm, type});
  results.resize(op.outputs.size());
  for (size_t i = 0; i < results.size(); ++i) {
    Value& result = results[i];
    const bool is_truth =
        net.type(result) == dnnl_u8 && (compares || op.inputs[0].data_type == dnnl_boolean);
    if (op.outputs[i].data_type != dnnl_boolean)
      result = as_type(net, result, op.outputs[i].data_type);
    else if (!is_truth)
      result = net.binary(dnnl_binary_ne, result, net.scalar(0), dnnl_u8);
  }
  return results;
}

}  // namespace tilednn::graph
