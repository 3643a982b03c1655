#include "gpu/kernel.hpp"

#include <bit>

#include "core/error.hpp"
#include "core/names.hpp"
#include "core/text.hpp"
#include "ops/quantization.hpp"

namespace tilednn::gpu {
namespace {

/// Leaves room for a grid that overshoots, and for the sum of two indices.
constexpr Dim kNarrowLimit = Dim{1} << 30;

dnnl_data_type_t real_type_on(const Gpu& gpu, const Operation& op) {
  // Products sum integers as such, and only an s32 result shows more of a sum than f32 holds.
  const bool is_exact =
      ops::is_product(op) && !op.is_backward() && op.layout(DNNL_ARG_DST).type != dnnl_s32;
  return gpu.facts.has_doubles && !is_exact && ops::needs_doubles(op) ? dnnl_f64
                                                                      : ops::real_type_of(op);
}

}  // namespace

/// Writes the text that turns a kernel's parameters into its `Arguments`, and the words to pass.
class Kernel::Writer {
 public:
  /// With `bakes`, values are written into the text: for those too many for the device to pass.
  Writer(const Kernel& kernel, bool bakes) : kernel_(kernel), bakes_(bakes) {
    for (const Tensor& tensor : kernel.tensors_) add(tensor);
    if (kernel.complaint_) {
      parameters_ << "global int* complains, ";
      fields_ << "  global int* complains;\n";
      initializers_ << "complains, ";
    }
    for (const Field& field : kernel.fields_) add(field);
    if (words.empty()) words.push_back(0);
  }

  std::string source(const Extent& group) const {
    Text out;
    if (kernel_.real_type_ == dnnl_f64)
      out << "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#define DOUBLES\n";
    out << "typedef " << (kernel_.real_type_ == dnnl_f64 ? "double" : "float") << " real;\n"
        << "typedef " << (kernel_.is_wide_ ? "long" : "int") << " Index;\n"
        << "#define GROUP_X " << group[0] << "\n#define GROUP_Y " << group[1]
        << "\n#define GROUP_Z " << group[2] << '\n'
        << kernel_.constants_ << types_.view() << "#include \"common.cl\"\n"
        << "typedef struct { uint at[" << words.size() << "]; } Words;\n"
        << "typedef struct {\n"
        << fields_.view() << "} Arguments;\n"
        << "#define PARAMETERS " << parameters_.view() << "Words words\n"
        << "#define ARGUMENTS {" << initializers_.view() << "}\n"
        << kernel_.generated_ << "#include \"" << kernel_.name_ << ".cl\"\n";
    return std::move(out).str();
  }

  std::vector<uint32_t> words;

 private:
  void add(const Tensor& tensor) {
    const std::string &name = tensor.name, space = tensor.written ? "global " : "const global ";
    types_ << "#define " << name << "_type " << name_of(tensor.view.layout.type) << '\n';
    parameters_ << space << "char* " << name << "_buffer, ulong " << name << "_start, ";
    fields_ << "  " << space << name << "_type* " << name << ";\n";
    initializers_ << '(' << space << name << "_type*)(" << name << "_buffer + " << name
                  << "_start), ";
  }

  void add(const Field& field) {
    constexpr const char* kTypes[]{"Index", "Index", "Divisor", "real"};
    fields_ << "  " << kTypes[field.type] << ' ' << field.name;
    if (field.is_array) fields_ << '[' << field.integers.size() << ']';
    fields_ << ";\n";

    if (field.type == Field::kReal) write_real(field.real);
    if (field.is_array) initializers_ << '{';
    for (const Dim integer : field.integers) {
      if (field.type == Field::kDivisor) {
        write_divisor(integer);
      } else if (field.type == Field::kStride && (integer == 0 || integer == 1)) {
        initializers_ << integer << ", ";
      } else {
        write_index(integer);
      }
    }
    if (field.is_array) initializers_ << "}, ";
  }

  std::string word(uint32_t bits) {
    if (bakes_) return std::to_string(bits) + 'u';
    words.push_back(bits);
    return "words.at[" + std::to_string(words.size() - 1) + ']';
  }

  void write(const char* type, uint32_t bits) {
    initializers_ << "as_" << type << '(' << word(bits) << "), ";
  }
  void write(const char* type, uint64_t bits) {
    initializers_ << "as_" << type << "(upsample(" << word(bits >> 32);
    initializers_ << ", " << word(bits) << ")), ";
  }

  void write_index(Dim index) {
    kernel_.is_wide_ ? write("long", static_cast<uint64_t>(index))
                     : write("int", static_cast<uint32_t>(index));
  }

  void write_real(double real) {
    kernel_.real_type_ == dnnl_f64
        ? write("double", std::bit_cast<uint64_t>(real))
        : write("float", std::bit_cast<uint32_t>(static_cast<float>(real)));
  }

  /// By the method of Granlund and Montgomery (1994).
  void write_divisor(Dim size) {
    initializers_ << '{';
    write_index(size);
    if (!kernel_.is_wide_) {
      const uint32_t shift = std::bit_width(static_cast<uint32_t>(size - 1));
      write("uint", static_cast<uint32_t>((((Dim{1} << shift) - size) << 32) / size + 1));
      write("uint", shift);
    }
    initializers_ << "}, ";
  }

  const Kernel& kernel_;
  bool bakes_;
  Text types_, parameters_, fields_, initializers_;
};

Kernel::Kernel(const Gpu& gpu, const Operation& op, const char* name)
    : gpu_(gpu), name_(name), real_type_(real_type_on(gpu, op)) {
  if (real_type_ == dnnl_f64 && !gpu.facts.has_doubles)
    fail(dnnl_unimplemented, "this GPU has no f64 arithmetic");
}

void Kernel::reads(std::string_view name, const View& view) {
  const Layout& layout = view.layout;
  counts_to(layout.padded_elements());
  counts_to(static_cast<Dim>(layout.reach() / (bits_of(layout.type) / 4) * 2) - layout.offset);
  tensors_.push_back({std::string(name), view, false});
}

void Kernel::writes(std::string_view name, const View& view) {
  reads(name, view);
  tensors_.back().written = true;
}

void Kernel::add(Field::Type type, std::string_view name, bool is_array,
                 std::span<const Dim> integers) {
  for (const Dim integer : integers) counts_to(std::abs(integer));
  fields_.push_back({type, std::string(name), is_array, {integers.begin(), integers.end()}});
}

void Kernel::value(std::string_view name, Dim one) { add(Field::kIndex, name, false, {&one, 1}); }
void Kernel::stride(std::string_view name, Dim one) { add(Field::kStride, name, false, {&one, 1}); }
void Kernel::divisor(std::string_view name, Dim one) {
  add(Field::kDivisor, name, false, {&one, 1});
}
void Kernel::values(std::string_view name, std::span<const Dim> all) {
  add(Field::kIndex, name, true, all);
}
void Kernel::strides(std::string_view name, std::span<const Dim> all) {
  add(Field::kStride, name, true, all);
}
void Kernel::divisors(std::string_view name, std::span<const Dim> all) {
  add(Field::kDivisor, name, true, all);
}
void Kernel::real(std::string_view name, double real) {
  fields_.push_back({Field::kReal, std::string(name), false, {}, real});
}

void Kernel::constant(std::string_view name, Dim number) { constant(name, std::to_string(number)); }
void Kernel::constant(std::string_view name, std::string_view text) {
  constants_.append("#define ").append(name).append(" ").append(text).append("\n");
}

void Kernel::counts_to(Dim index) { is_wide_ |= index >= kNarrowLimit; }

void Kernel::add_to(ops::Program& program, const char* family, Extent groups, Extent group) const {
  Writer writer(*this, false);
  const size_t bytes = 2 * sizeof(uint64_t) * (tensors_.size() + 1) + 4 * writer.words.size();
  const auto fill = [&](Launch& launch, const Writer& from) {
    launch.code = {from.source(group), name_, complaint_};
    launch.words = from.words;
  };
  auto launch = std::make_unique<Launch>();
  bytes <= gpu_.facts.parameter_bytes ? fill(*launch, writer) : fill(*launch, Writer(*this, true));
  launch->name = family;
  launch->tensors = std::ssize(tensors_);
  launch->groups = groups;
  launch->group = group;

  std::vector<View> views;
  views.reserve(tensors_.size());
  for (const Tensor& tensor : tensors_) views.push_back(tensor.view);
  program.add(std::move(launch), views);
}

Strides strides_of(const Layout& layout) {
  Strides strides(layout.ndims);
  for (int axis = 0; axis < layout.ndims; ++axis)
    strides[axis] = layout.dims[axis] == 1 ? 0 : layout.strides[axis];
  return strides;
}

}  // namespace tilednn::gpu
