// What PyTorch's dispatcher calls. Python decides once what a signature comes to, and later calls
// with that signature run none of it. tilednn/_native.pyi states the contracts.
#include <algorithm>
#include <memory>

#include "operations.hpp"
#include "primitive.hpp"
#include "replay.hpp"

namespace tilednn::python {
namespace {

// Enough for the operators of a large model, forward and backward.
constexpr std::size_t kMostOutcomes = 1024;

// All of a call but the values in its tensors.
class Signature {
 public:
  explicit Signature(std::uint64_t kernel) : key(kernel) {}

  // False if it cannot be told from others.
  bool add(nb::handle value) {
    PyObject* const object = value.ptr();
    if (value.is_none() || PyBool_Check(object)) return add(kSingleton, object);
    if (PyFloat_CheckExact(object)) return add(kReal, PyFloat_AS_DOUBLE(object));
    if (PyUnicode_CheckExact(object)) return add(kText, PyObject_Hash(object));
    if (PyLong_CheckExact(object)) {
      int overflow = 0;
      return add(kInteger, PyLong_AsLongLongAndOverflow(object, &overflow)) && overflow == 0;
    }
    if (PyList_CheckExact(object) || PyTuple_CheckExact(object)) {
      const std::span items(PySequence_Fast_ITEMS(object), PySequence_Fast_GET_SIZE(object));
      return items.size() <= DNNL_MAX_NDIMS && add(kList, items.size()) &&
             std::ranges::all_of(items, [&](PyObject* item) { return add(item); });
    }
    return TorchTensor::is_one(value) && add_tensor(value);
  }

  Key key;
  Tensors tensors;

 private:
  enum Kind { kSingleton, kReal, kText, kInteger, kList, kTensor, kSameTensor };

  bool add(Kind kind, auto value) {
    key.add(kind);
    key.add(value);
    return true;
  }

  bool add_tensor(nb::handle object) {
    const int place = tensors.index_of(object);
    if (place < tensors.count) return add(kSameTensor, place);
    tensors.add(object, TorchTensor(object));
    const TorchTensor& tensor = tensors.tensors[place];
    if (tensor.shape().size() > DNNL_MAX_NDIMS) return false;
    // A storage may have been resized to nothing.
    if (!tensor.data(/*is_written=*/false) && std::ranges::count(tensor.shape(), 0) == 0)
      return false;
    add(kTensor, tensor.type());
    key.add(tensor.shape());
    key.add(tensor.strides());
    return true;
  }
};

struct Outcome {
  std::optional<Replay> replay;  // None if the call is declined.
  std::int64_t multiply_adds;
};

class Kernel {
 public:
  Kernel(nb::object decide, nb::object original, nb::object count_served, nb::object count_declined,
         nb::tuple settings)
      : decide_(std::move(decide)),
        original_(std::move(original)),
        count_served_(std::move(count_served)),
        count_declined_(std::move(count_declined)),
        settings_(std::move(settings)) {}

  nb::object call(const nb::args& arguments, const nb::kwargs& options) const {
    thread_local ByKey<std::shared_ptr<const Outcome>> outcomes;
    Signature signature(serial_);
    const bool is_signed = sign(signature, arguments, options);
    const auto known = is_signed ? outcomes.find(signature.key.bytes()) : outcomes.end();
    const bool is_known = known != outcomes.end();
    if (is_known) {
      // PyTorch's kernel may call another of ours, which may empty the map.
      const std::shared_ptr<const Outcome> outcome = known->second;
      if (nb::object result = repeat(*outcome, signature.tensors, arguments, options))
        return result;
    }

    Recording recording;
    const nb::object decision = apply(decide_, arguments, options);
    const nb::object result = decision[0], is_served = decision[1];
    if (!is_signed || is_known || is_served.is_none()) return result;
    Outcome outcome{.replay = {}, .multiply_adds = nb::cast<std::int64_t>(decision[2])};
    if (is_served.is(Py_True)) {
      outcome.replay = Replay::of(recording, signature.tensors, result);
      if (!outcome.replay) return result;
    }
    if (outcomes.size() == kMostOutcomes) outcomes.clear();
    outcomes.emplace(signature.key.bytes(), std::make_shared<Outcome>(std::move(outcome)));
    return result;
  }

 private:
  static nb::object apply(nb::handle function, nb::handle arguments, nb::handle options) {
    PyObject* const result = PyObject_Call(function.ptr(), arguments.ptr(), options.ptr());
    if (!result) throw nb::python_error();
    return nb::steal(result);
  }

  bool sign(Signature& signature, const nb::args& arguments, const nb::kwargs& options) const {
    for (const nb::handle setting : settings_) {
      if (!signature.add(setting())) return false;
    }
    for (std::size_t at = 1; at < arguments.size(); ++at) {  // The first is the dispatch keys.
      if (!signature.add(arguments[at])) return false;
    }
    if (options.empty()) return true;
    for (const auto [name, value] : options) {
      if (!signature.add(name) || !signature.add(value)) return false;
    }
    return true;
  }

  // Null if the replay is refused, as pooling's is for some values, or if it fails.
  nb::object repeat(const Outcome& outcome, Tensors& tensors, const nb::args& arguments,
                    const nb::kwargs& options) const {
    nb::object result;
    try {
      result = outcome.replay ? outcome.replay->run(tensors) : apply(original_, arguments, options);
    } catch (const std::invalid_argument&) {
      return {};
    } catch (const std::runtime_error&) {
      return {};
    }
    (outcome.replay ? count_served_ : count_declined_)(outcome.multiply_adds);
    return result;
  }

  static inline std::uint64_t kernels_ = 0;
  std::uint64_t serial_ = ++kernels_;
  nb::object decide_, original_, count_served_, count_declined_;
  nb::tuple settings_;
};

}  // namespace

void bind_kernel(nb::module_& module) {
  module.def("import_torch", import_torch);
  nb::class_<Kernel>(module, "Kernel")
      .def(nb::init<nb::object, nb::object, nb::object, nb::object, nb::tuple>())
      .def("call", &Kernel::call);
}

}  // namespace tilednn::python
