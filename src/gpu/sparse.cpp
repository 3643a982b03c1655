// A product with a sparse factor: its indices are checked, its values are sorted into lines of the
// destination unless they come that way, and each work-item then sums one line for one column.
#include "gpu/epilogue.hpp"
#include "gpu/planners.hpp"

namespace tilednn::gpu {
namespace {

constexpr Dim kGroup = 256;

struct Lines {
  View values, depths, starts;
};

class Sorter {
 public:
  Sorter(const Gpu& gpu, const Operation& op, int id, ops::Program& program)
      : gpu_(gpu),
        op_(op),
        program_(program),
        matrix_(op.layout(id)),
        axis_(id == DNNL_ARG_WEIGHTS),
        given_{View::of(op, id), View::of(op, buffer_id(id, 1)), View::of(op, buffer_id(id, 2))},
        sorts_(axis_ == 1 || matrix_.sparsity.encoding == dnnl_coo),
        counts_(vector(2 + (sorts_ ? matrix_.dims[axis_] : 0), dnnl_s32)) {
    given_.values.layout = matrix_.buffer(0);
    program.add_zeros(counts_);
  }

  /// Its first element is set if an index is out of range.
  const View& faults() const { return counts_; }

  Lines lines() {
    const Dim stored = sorts_ ? matrix_.sparsity.stored : 0;
    tickets_ = vector(stored, dnnl_s32);
    arrivals_ = vector(stored, dnnl_s32);
    sorted_ = {vector(stored, matrix_.type), vector(stored, dnnl_s32), counts_};
    sorted_.starts.offset += sizeof(int32_t);
    const bool has_pointers = matrix_.sparsity.encoding == dnnl_csr;
    add("check", std::max(matrix_.sparsity.stored, has_pointers ? matrix_.dims[0] : 0));
    if (!sorts_) return given_;
    add("sum_counts", kGroup);
    add("arrive", stored);
    add("take_rank", stored);
    return sorted_;
  }

 private:
  View vector(Dim size, dnnl_data_type_t type) {
    return program_.temporary(Layout::vector(size, type));
  }

  void add(const char* stage, Dim items) {
    Kernel kernel(gpu_, op_, "sparse_sort");
    kernel.constant("STAGE", stage);
    kernel.constant("IS_CSR", matrix_.sparsity.encoding == dnnl_csr);
    kernel.constant("LINE_AXIS", axis_);
    kernel.constant("SORTS", sorts_);
    kernel.may_complain(axis_ ? "DNNL_ARG_WEIGHTS has an index or a pointer that is out of range"
                              : "DNNL_ARG_SRC has an index or a pointer that is out of range");
    kernel.reads("values", given_.values);
    kernel.reads("first", given_.depths);
    kernel.reads("second", given_.starts);
    kernel.writes("faults", counts_);
    kernel.writes("starts", sorted_.starts);
    kernel.writes("tickets", tickets_);
    kernel.writes("arrivals", arrivals_);
    kernel.writes("sorted_values", sorted_.values);
    kernel.writes("depths", sorted_.depths);
    kernel.values("dims", matrix_.shape());
    kernel.value("stored", matrix_.sparsity.stored);
    if (items > 0) kernel.add_to(program_, "sparse", items, kGroup);
  }

  const Gpu& gpu_;
  const Operation& op_;
  ops::Program& program_;
  const Layout& matrix_;
  int axis_;  ///< that numbers the lines
  Lines given_;
  bool sorts_;
  View counts_, tickets_, arrivals_;
  Lines sorted_;
};

}  // namespace

void add_sparse_matmul(ops::Program& program, const Gpu& gpu, Operation& op) {
  const int axis = op.layout(DNNL_ARG_SRC).is_sparse() ? 0 : 1;
  const int dense_id = axis ? DNNL_ARG_SRC : DNNL_ARG_WEIGHTS;
  Layout& dense = op.layout(dense_id);
  if (dense.is_any()) dense = dense.row_major();

  Sorter sorter(gpu, op, axis ? DNNL_ARG_WEIGHTS : DNNL_ARG_SRC, program);
  const Lines lines = sorter.lines();
  const Layout& destination = op.layout(DNNL_ARG_DST);
  Kernel kernel(gpu, op, "sparse");
  kernel.constant("LINE_AXIS", axis);
  kernel.reads("faults", sorter.faults());
  kernel.reads("values", lines.values);
  kernel.reads("depths", lines.depths);
  kernel.reads("starts", lines.starts);
  kernel.reads("dense", View::of(op, dense_id));
  kernel.values("dense_strides", strides_of(dense));
  kernel.divisors("sizes", destination.shape());
  add_epilogue(kernel, op);
  kernel.add_to(program, "sparse", destination.elements(), kGroup);
  program.name = "sparse";
}

}  // namespace tilednn::gpu
