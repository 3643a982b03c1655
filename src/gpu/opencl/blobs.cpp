// Cache blobs. They are stored data: a change to this format needs a new `kVersion`.
//
// A blob is `kMagic`, then fields, then the FNV-1a hash of all that. A field is its size and its
// bytes, and numbers are 64-bit and little-endian. The fields are the version, the device and its
// driver, and then each program's whole source and its binary.
#include <map>
#include <set>

#include "core/blob.hpp"
#include "gpu/opencl/context.hpp"

namespace tilednn::gpu {
namespace {

constexpr std::string_view kMagic = "tileDNN OpenCL", kVersion = "1";
constexpr size_t kNumberBytes = 8;

std::string number(uint64_t value) {
  std::string bytes;
  for (size_t i = 0; i < kNumberBytes; ++i) bytes += static_cast<char>(value >> 8 * i);
  return bytes;
}

std::string field(std::string_view bytes) { return number(bytes.size()).append(bytes); }

std::string_view take(std::string_view& rest, size_t bytes) {
  require(bytes <= rest.size(), "the cache blob is damaged: it ends early");
  const std::string_view taken = rest.substr(0, bytes);
  rest.remove_prefix(bytes);
  return taken;
}

std::string_view take_field(std::string_view& rest) {
  const std::string_view bytes = take(rest, kNumberBytes);
  uint64_t size = 0;
  for (size_t i = kNumberBytes; i-- > 0;) size = size << 8 | static_cast<uint8_t>(bytes[i]);
  return take(rest, size);
}

std::string identity_of(cl::Device device) {
  std::string identity;
  for (const cl::Property property :
       {cl::kDeviceVendor, cl::kDeviceName, cl::kDeviceVersion, cl::kDriverVersion})
    identity += (identity.empty() ? "" : ", ") + ask_text(cl::clGetDeviceInfo, device, property);
  return identity;
}

Blob sealed(cl::Device device, const std::string& fields) {
  std::string bytes = std::string(kMagic) + field(kVersion) + field(identity_of(device)) + fields;
  bytes += number(hash_of(bytes));
  return {bytes.begin(), bytes.end()};
}

/// The fields that `sealed` was given.
std::string_view opened(cl::Device device, std::span<const uint8_t> blob) {
  std::string_view checksum(reinterpret_cast<const char*>(blob.data()), blob.size());
  require(checksum.starts_with(kMagic), "the cache blob is not one of tileDNN's");
  std::string_view rest = take(checksum, blob.size() - kNumberBytes);
  require(checksum == number(hash_of(rest)), "the cache blob is damaged: its checksum is wrong");
  take(rest, kMagic.size());
  const std::string_view version = take_field(rest);
  require(version == kVersion, "the cache blob has version ", version, ", not ", kVersion);
  const std::string_view identity = take_field(rest);
  require(identity == identity_of(device), "the cache blob is for another device or driver (",
          identity, ')');
  return rest;
}

}  // namespace

Blob blob_of(cl::Device device) { return sealed(device, ""); }

void check_blob(cl::Device device, std::span<const uint8_t> blob) { opened(device, blob); }

Blob Executable::blob() const {
  std::string fields;
  std::set<std::string_view> written;
  for (const Launch* launch : launches_) {
    if (!written.insert(launch->code.source).second) continue;
    const std::scoped_lock lock(of(*launch).mutex);
    fields += field(with_includes(launch->code.source)) + field(of(*launch).binary());
  }
  return sealed(context->device, fields);
}

const Blob& Executable::blob_id() {
  const std::scoped_lock lock(mutex_);
  if (!id_.empty()) return id_;
  std::string hashes;
  for (const Launch* launch : launches_)
    hashes += number(hash_of(with_includes(launch->code.source)));
  return id_ = sealed(context->device, field(hashes));
}

void Executable::build_from(std::span<const uint8_t> blob) {
  std::map<std::string_view, std::string_view> binaries;
  for (std::string_view rest = opened(context->device, blob); !rest.empty();) {
    const std::string_view source = take_field(rest);
    binaries[source] = take_field(rest);
  }
  build([&](const Code& code) {
    const auto found = binaries.find(with_includes(code.source));
    require(found != binaries.end(), "the cache blob lacks this primitive's kernel `",
            code.function, "`: it is of another primitive, or another version of tileDNN");
    return found->second;
  });
}

}  // namespace tilednn::gpu
