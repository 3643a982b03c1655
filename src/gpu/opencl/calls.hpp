// The part of OpenCL 1.2 that the library uses, declared here so that it builds without OpenCL's
// headers. Every OpenCL object starts with a pointer to its driver's table of functions. Calls go
// through that, so they reach any driver, whether or not a loader knows of it.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "core/error.hpp"
#include "oneapi/dnnl/c/graph_opencl.h"

namespace tilednn::cl {

using Platform = struct PlatformObject*;
using Device = _cl_device_id*;
using Context = _cl_context*;
using Queue = _cl_command_queue*;
using Buffer = _cl_mem*;
using Program = struct ProgramObject*;
using Kernel = struct KernelObject*;
using Event = _cl_event*;

/// What can be asked of an object, as CL_DEVICE_TYPE and so on.
enum Property : uint32_t {
  kDeviceType = 0x1000,
  kMaxGroup = 0x1004,
  kVectorFloats = 0x100a,
  kMaxBufferBytes = 0x1010,
  kParameterBytes = 0x1017,
  kFloatFeatures = 0x101b,
  kLocalBytes = 0x1023,
  kHasCompiler = 0x1028,
  kDeviceName = 0x102b,
  kDeviceVendor = 0x102c,
  kDriverVersion = 0x102d,
  kDeviceVersion = 0x102f,
  kDevicePlatform = 0x1031,
  kDoubleFeatures = 0x1032,
  kContextDevices = 0x1081,
  kQueueContext = 0x1090,
  kQueueDevice = 0x1091,
  kQueueFlags = 0x1093,
  kMemoryType = 0x1100,
  kBufferBytes = 0x1102,
  kBufferContext = 0x1106,
  kBinarySizes = 0x1165,
  kBinaries = 0x1166,
  kBuildLog = 0x1183,
  kEventStatus = 0x11d3,
  kStartTime = 0x1282,
  kEndTime = 0x1283,
};

using Flags = uint64_t;
constexpr Flags kCpu = 2, kGpu = 4, kAllDevices = 0xffffffff;
constexpr Flags kRoundsDivision = 128;
constexpr Flags kOutOfOrder = 1, kProfiles = 2;
constexpr Flags kReadWrite = 1, kCopiesHost = 32;
constexpr Flags kMapReadWrite = 3;

using Table = void* const*;
inline Table table_of(const void* object) { return *static_cast<const Table*>(object); }

template <class Signature>
struct Call {
  /// The function of the driver that made `object`. Since version 2 of `cl_khr_icd`, a driver may
  /// leave its table empty, and give its functions only to a loader.
  Signature* find(const void* object) const {
    return reinterpret_cast<Signature*>(table_of(object)[slot]);
  }
  Signature* of(const void* object) const {
    Signature* function = find(object);
    if (!function) fail(dnnl_unimplemented, "an OpenCL driver has no ", name, " in its table");
    return function;
  }
  int slot;
  const char* name;
};

template <class Object>
using Getter = Call<int(Object, Property, size_t, void*, size_t*)>;
/// These end in the events that they wait for, and the event that they make.
template <class... Parameters>
using Command = Call<int(Queue, Parameters..., uint32_t, const Event*, Event*)>;
using Triple = const size_t*;
using Rectangle =
    Command<Buffer, uint32_t, Triple, Triple, Triple, size_t, size_t, size_t, size_t, void*>;

// clang-format off
#define CALL(slot, name) name{slot, #name}
constexpr Call<int(Platform, Flags, uint32_t, Device*, uint32_t*)> CALL(2, clGetDeviceIDs);
constexpr Getter<Device> CALL(3, clGetDeviceInfo);
constexpr Call<Context(const intptr_t*, uint32_t, const Device*, void*, void*, int*)>
    CALL(4, clCreateContext);
constexpr Call<int(Context)> CALL(6, clRetainContext), CALL(7, clReleaseContext);
constexpr Getter<Context> CALL(8, clGetContextInfo);
constexpr Call<Queue(Context, Device, Flags, int*)> CALL(9, clCreateCommandQueue);
constexpr Call<int(Queue)> CALL(10, clRetainCommandQueue), CALL(11, clReleaseCommandQueue);
constexpr Getter<Queue> CALL(12, clGetCommandQueueInfo);
constexpr Call<Buffer(Context, Flags, size_t, const void*, int*)> CALL(14, clCreateBuffer);
constexpr Call<int(Buffer)> CALL(17, clRetainMemObject), CALL(18, clReleaseMemObject);
constexpr Getter<Buffer> CALL(20, clGetMemObjectInfo);
constexpr Call<Program(Context, uint32_t, const char* const*, const size_t*, int*)>
    CALL(26, clCreateProgramWithSource);
constexpr Call<Program(Context, uint32_t, const Device*, const size_t*, const char* const*, int*, int*)>
    CALL(27, clCreateProgramWithBinary);
constexpr Call<int(Program)> CALL(29, clReleaseProgram);
constexpr Call<int(Program, uint32_t, const Device*, const char*, void*, void*)>
    CALL(30, clBuildProgram);
constexpr Getter<Program> CALL(32, clGetProgramInfo);
constexpr Call<int(Program, Device, Property, size_t, void*, size_t*)>
    CALL(33, clGetProgramBuildInfo);
constexpr Call<Kernel(Program, const char*, int*)> CALL(34, clCreateKernel);
constexpr Call<int(Kernel)> CALL(37, clReleaseKernel);
constexpr Call<int(Kernel, uint32_t, size_t, const void*)> CALL(38, clSetKernelArg);
constexpr Getter<Event> CALL(42, clGetEventInfo), CALL(45, clGetEventProfilingInfo);
constexpr Call<int(Event)> CALL(43, clRetainEvent), CALL(44, clReleaseEvent);
constexpr Call<int(Queue)> CALL(46, clFlush), CALL(47, clFinish);
constexpr Command<Buffer, uint32_t, size_t, size_t, void*>
    CALL(48, clEnqueueReadBuffer), CALL(49, clEnqueueWriteBuffer);
constexpr Call<void*(Queue, Buffer, uint32_t, Flags, size_t, size_t, uint32_t, const Event*, Event*, int*)>
    CALL(56, clEnqueueMapBuffer);
constexpr Command<Buffer, void*> CALL(58, clEnqueueUnmapMemObject);
constexpr Command<Kernel, uint32_t, Triple, Triple, Triple> CALL(59, clEnqueueNDRangeKernel);
constexpr Rectangle CALL(86, clEnqueueReadBufferRect), CALL(87, clEnqueueWriteBufferRect);
constexpr Command<Buffer, const void*, size_t, size_t, size_t> CALL(102, clEnqueueFillBuffer);
constexpr Command<> CALL(105, clEnqueueMarkerWithWaitList), CALL(106, clEnqueueBarrierWithWaitList);
#undef CALL
// clang-format on

/// Throws an OpenCL error as the status that it stands for.
[[noreturn]] void raise(int status, const char* what);
inline void check(int status, const char* what) {
  if (status != 0) raise(status, what);
}

void call(const auto& function, auto* object, auto... arguments) {
  check(function.of(object)(object, arguments...), function.name);
}

struct Release {
  void operator()(Context context) const { clReleaseContext.of(context)(context); }
  void operator()(Queue queue) const { clReleaseCommandQueue.of(queue)(queue); }
  void operator()(Buffer buffer) const { clReleaseMemObject.of(buffer)(buffer); }
  void operator()(Program program) const { clReleaseProgram.of(program)(program); }
  void operator()(Kernel kernel) const { clReleaseKernel.of(kernel)(kernel); }
  void operator()(Event event) const { clReleaseEvent.of(event)(event); }
};
/// One reference. The driver keeps a released object until the commands that use it have run.
template <class Object>
using Owned = std::unique_ptr<std::remove_pointer_t<Object>, Release>;

auto make(const auto& function, auto* parent, auto... arguments) {
  int status = 0;
  auto* made = function.of(parent)(parent, arguments..., &status);
  check(status, function.name);
  return Owned<decltype(made)>(made);
}

template <class Object>
Owned<Object> share(const Call<int(Object)>& retain, Object object) {
  call(retain, object);
  return Owned<Object>(object);
}

template <class T>
T ask(const auto& getter, auto* object, Property property) {
  T value{};
  call(getter, object, property, sizeof(T[1]), static_cast<void*>(&value), nullptr);
  return value;
}

template <class T>
std::vector<T> ask_list(const auto& getter, auto... question) {
  size_t bytes = 0;
  call(getter, question..., size_t{0}, nullptr, &bytes);
  std::vector<T> list(bytes / sizeof(T[1]));
  if (bytes > 0) call(getter, question..., bytes, static_cast<void*>(list.data()), nullptr);
  return list;
}

std::string ask_text(const auto& getter, auto... question) {
  const std::vector<char> letters = ask_list<char>(getter, question...);
  return {letters.begin(), std::ranges::find(letters, '\0')};
}

/// Why the kernels cannot run on a device; null if they can.
const char* shortcoming_of(Device);

/// The devices that get engines, GPUs first. The first call loads the drivers.
struct Listing {
  std::vector<Device> devices;
  std::string remarks;  ///< on why there are no more
};
const Listing& listing();

}  // namespace tilednn::cl
