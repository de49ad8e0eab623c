// Capture options and the call table in the form that the kernel programs read.
#pragma once

#include <map>

#include "capture/cpus.h"
#include "capture/features.h"
#include "capture/options.h"
#include "kernel/abi.h"

namespace dio::capture {

struct KernelSettings {
  dio_settings constants{};
  std::map<uint64_t, uint8_t> wanted;  // the contents of the maps of these names
  std::map<uint64_t, uint32_t> path_filters;
  bool follows_releases = false;  // a call that can close a file is traced
  bool follows_requests = false;  // of io_uring, from submission to completion
};

// Nothing if this architecture lacks the call.
std::optional<uint32_t> syscall_number(std::string_view name);

inline uint64_t target_key(uint64_t kind, uint64_t id) { return kind << 56 | id; }
Result<uint64_t> path_filter_key(const std::string& path);

Result<KernelSettings> make_settings(const Options& options, const Features& features, const RingLayout& layout);

}  // namespace dio::capture
