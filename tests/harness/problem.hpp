// A problem is data: one call of one primitive, with the values of all of its operands.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "harness/layouts.hpp"
#include "harness/value.hpp"

namespace harness {

constexpr int kSrc = DNNL_ARG_SRC, kSrc1 = DNNL_ARG_SRC_1, kCondition = DNNL_ARG_SRC_2;
constexpr int kWeights = DNNL_ARG_WEIGHTS, kBias = DNNL_ARG_BIAS, kDst = DNNL_ARG_DST;
constexpr int scales_of(int arg) { return DNNL_ARG_ATTR_SCALES | arg; }
constexpr int of_post_op(size_t index, int arg) {
  return DNNL_ARG_ATTR_MULTIPLE_POST_OP(int(index)) | arg;
}

constexpr int kPostOpStep = of_post_op(0, 0);
constexpr bool is_scales(int arg) { return (arg & DNNL_ARG_ATTR_SCALES) != 0; }

struct Operand {
  Dims dims;  // As it broadcasts; scales are passed flat.
  Desc desc;
  std::vector<float> values;  // In row-major order. The destination's matter only to a sum.
  int mask = 0;               // Of scales and PReLU weights.
};

struct PostOp {
  enum Kind { kEltwise, kSum, kBinary, kPrelu };
  Kind kind;
  Algorithm algorithm = Algorithm::undef;
  float alpha = 0, beta = 0;  // A sum's scale is `alpha`.
};

struct Problem {
  std::string operation;
  std::function<dnnl::primitive_desc_base(const Problem&, const dnnl::primitive_attr&)> create;
  // The reference's result before post-ops.
  std::function<std::vector<Value>(const Problem&)> compute;
  std::map<int, Operand> operands;
  std::vector<PostOp> post_ops;
  bool user_scratchpad = false;
  bool in_place = false;

  // Adds an operand of seeded values.
  Operand& add(Random& random, int arg, const Desc& desc);
  void add_scales(Random& random, int arg, int mask);
  // Appends a post-op and its operands, which broadcast from `dims` or less.
  void append(Random& random, const PostOp& post_op, const Dims& dims);

  bool has(int arg) const { return operands.contains(arg); }
  const Dims& dims(int arg) const { return operands.at(arg).dims; }
  // Empty if the operand is absent.
  Desc desc(int arg) const { return has(arg) ? operands.at(arg).desc : Desc(); }
  std::vector<float>& values(int arg) { return operands.at(arg).values; }
  void lay_out(int arg, const Desc& desc) { operands.at(arg).desc = desc; }
  // Replaces each layout that the caller is free to choose.
  void lay_out_all(const std::function<Desc(const Operand&)>& layout);
  void make_in_place();
  // Leaves the bare operation: no bias, scales or post-ops, and not in place.
  void strip();

  dnnl::primitive_attr attributes() const;
  bool reads_destination() const;
  // One line, ending in the seed.
  std::string describe() const;
};

std::string argument_name(int arg);

}  // namespace harness
