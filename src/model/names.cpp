#include "model/names.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace dio {
namespace {

constexpr auto kSources = std::to_array<std::string_view>({"syscall", "io_uring", "aio", "process", "fault"});
constexpr auto kCategories =
    std::to_array<std::string_view>({"data", "metadata", "xattr", "directory", "network", "process"});
constexpr auto kFileTypes =
    std::to_array<std::string_view>({"", "file", "dir", "symlink", "socket", "pipe", "block", "char", "other"});

// Codes from 512 are the kernel's own, which the C library has no names for.
constexpr int64_t kFirstKernelError = 512;
constexpr auto kKernelErrors = std::to_array<std::string_view>(
    {"ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND", "ENOIOCTLCMD", "ERESTART_RESTARTBLOCK", "EPROBE_DEFER",
     "EOPENSTALE", "ENOPARAM", "", "EBADHANDLE", "ENOTSYNC", "EBADCOOKIE", "ENOTSUPP", "ETOOSMALL", "ESERVERFAULT",
     "EBADTYPE", "EJUKEBOX", "EIOCBQUEUED"});

template <class Enum>
std::optional<Enum> find_name(std::span<const std::string_view> names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  if (name.empty() || found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

}  // namespace

std::string_view name_of(Source source) {
  return source == Source::unknown ? "unknown" : kSources.at(static_cast<size_t>(source));
}
std::string_view name_of(Category category) { return kCategories.at(static_cast<size_t>(category)); }
std::string_view name_of(FileType type) { return kFileTypes.at(static_cast<size_t>(type)); }

std::optional<Source> parse_source(std::string_view name) { return find_name<Source>(kSources, name); }
std::optional<Category> parse_category(std::string_view name) { return find_name<Category>(kCategories, name); }
std::optional<FileType> parse_file_type(std::string_view name) { return find_name<FileType>(kFileTypes, name); }
std::span<const std::string_view> file_type_names() { return std::span(kFileTypes).subspan(1); }

std::string error_name(int64_t ret) {
  const int64_t code = -ret;
  if (const char* name = strerrorname_np(static_cast<int>(code))) return name;
  const auto index = static_cast<size_t>(code - kFirstKernelError);
  if (index < kKernelErrors.size() && !kKernelErrors[index].empty()) return std::string(kKernelErrors[index]);
  return fmt::format("E{}", code);
}

const std::vector<LossCause>& loss_causes() {
  static const std::vector<LossCause> kCauses = {
      {Loss::ring_full, "ring_full", "a ring buffer was full", "raise --buffer, or trace less with -e or -P"},
      {Loss::no_memory, "no_memory", "the kernel had no memory for a thread's state", "free some memory"},
      {Loss::missed_exit, "missed_exit", "a call began and its end was not seen", "record again"},
      {Loss::skipped_hooks, "skipped_hooks", "the kernel skipped a hook, for a traced task or any other",
       "record again; this is an upper bound"},
      {Loss::unsupported_abi, "unsupported_abi", "a 32-bit call, of any kind, which is not decoded",
       "trace a 64-bit build of the program"},
      {Loss::no_space, "no_space", "the trace file could take no more", "raise --max-size, free space, or use --keep"},
      {Loss::overwritten, "overwritten", "a flight recorder, or retention, dropped the oldest part",
       "raise --keep or --es-retention"},
      {Loss::damaged, "damaged", "part of the trace file cannot be read", "copy the file again from its source"},
      {Loss::malformed_record, "malformed_record", "the kernel side sent a record that could not be decoded",
       "report this as a bug, with the kernel's version"},
  };
  return kCauses;
}

}  // namespace dio
