#include "replay.hpp"

#include <algorithm>
#include <memory>

namespace tilednn::python {
namespace {

constexpr int kMostPlaces = 2 * Tensors::kMost;

}  // namespace

int Tensors::index_of(nb::handle object) const {
  const auto given = std::span(objects).first(count);
  return static_cast<int>(std::ranges::find(given, object.ptr(), &nb::handle::ptr) - given.begin());
}

std::optional<Replay> Replay::of(Recording& recording, Tensors& arguments, nb::handle result) {
  if (!recording.is_complete) return std::nullopt;
  Replay replay;
  replay.is_tuple_ = nb::isinstance<nb::tuple>(result);
  for (const nb::handle each : replay.is_tuple_ ? nb::borrow(result) : nb::make_tuple(result)) {
    const int place = each.is_none() ? kNone : arguments.index_of(each);
    replay.results_.push_back(place);
    if (place != arguments.count) continue;
    arguments.add(each, TorchTensor(each));
    replay.made_.push_back(arguments.tensors[place].layout());
    replay.is_written_[place] = true;
  }

  std::vector<void*> temporaries;
  for (auto& [arrays, work] : recording.steps) {
    std::vector<int> places;
    for (const Array& array : arrays) {
      int place = arguments.index_of(array.owner);
      if (!array.owner && array.storage) {
        const auto found = std::ranges::find(temporaries, array.data);
        place += static_cast<int>(found - temporaries.begin());
        if (found == temporaries.end()) {
          temporaries.push_back(array.data);
          replay.temporary_bytes_.push_back(array.elements() * bytes_of(array.type));
        }
      } else if (place < arguments.count && arguments.tensors[place].data(false) == array.data) {
        replay.is_written_[place] |= array.is_written;
      } else {
        return std::nullopt;
      }
      if (place >= kMostPlaces) return std::nullopt;
      places.push_back(place);
    }
    replay.steps_.push_back({std::move(places), std::move(work)});
  }
  return replay;
}

nb::object Replay::run(Tensors& arguments) const {
  for (const TorchTensor::Layout& layout : made_) arguments.add({}, TorchTensor(layout));
  std::array<void*, kMostPlaces> places;
  for (const bool is_written : {true, false}) {  // Asking to write may move what another reads.
    for (int at = 0; at < arguments.count; ++at) {
      if (is_written_[at] == is_written) places[at] = arguments.tensors[at].data(is_written);
    }
  }
  {
    const nb::gil_scoped_release unlocked;
    std::vector<std::unique_ptr<char[]>> temporaries;  // NOLINT(modernize-avoid-c-arrays)
    for (int at = arguments.count; const std::size_t bytes : temporary_bytes_)
      places[at++] = temporaries.emplace_back(new char[bytes]).get();
    for (const Step& step : steps_) {
      std::array<void*, kMostPlaces> pointers;
      std::ranges::transform(step.places, pointers.begin(), [&](int at) { return places[at]; });
      step.work(std::span(pointers).first(step.places.size()));
    }
  }
  const auto object_at = [&](int place) {
    if (place == kNone) return nb::none();
    const nb::handle given = arguments.objects[place];
    return given ? nb::borrow(given) : arguments.tensors[place].object();
  };
  if (!is_tuple_) return object_at(results_[0]);
  nb::list results;
  for (const int place : results_) results.append(object_at(place));
  return nb::tuple(results);
}

}  // namespace tilednn::python
