#include "capture/descriptions.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <array>
#include <cstring>

#include "base/text.h"
#include "capture/cgroups.h"
#include "capture/containers/watcher.h"
#include "capture/secrets.h"
#include "model/paths.h"

namespace dio::capture {
namespace {

template <size_t Size>
std::string_view up_to_nul(const char (&text)[Size]) {
  return {text, strnlen(text, Size)};
}

// The finalizer of SplitMix64. Tags are stored and compared across traces, so this must never change.
uint64_t scramble(uint64_t value) {
  value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9ULL;
  value = (value ^ value >> 27) * 0x94d049bb133111ebULL;
  return value ^ value >> 31;
}

void append_endpoint(std::string& out, int family, const void* address, uint16_t port) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(family, address, text.data(), text.size());
  if (family == AF_INET6) {
    fmt::format_to(std::back_inserter(out), "[{}]:{}", text.data(), port);
  } else {
    fmt::format_to(std::back_inserter(out), "{}:{}", text.data(), port);
  }
}

void append_socket(std::string& out, const dio_file& raw) {
  if ((raw.family != AF_INET && raw.family != AF_INET6) || raw.local_port == 0) return;
  if (!out.empty()) out += ' ';
  append_endpoint(out, raw.family, raw.local_address, raw.local_port);
  if (raw.peer_port == 0) return;
  out += "->";
  append_endpoint(out, raw.family, raw.peer_address, ntohs(raw.peer_port));
}

}  // namespace

bool ThreadDescription::set(std::string_view part, bool hide_secrets) {
  if (part.size() != sizeof raw_) return false;
  std::memcpy(&raw_, part.data(), sizeof raw_);
  std::string_view title = up_to_nul(raw_.title);
  if (hide_secrets && !title.empty()) {
    mask_secrets(title, title_);
    title = title_.c_str();
  }
  thread_ = {.pid = raw_.pid,
             .tid = raw_.tid,
             .parent_pid = raw_.parent_pid,
             .uid = raw_.uid,
             .name = up_to_nul(raw_.name),
             .process_name = up_to_nul(raw_.process_name),
             .title = trim(title),  // some servers pad theirs with spaces
             .container_id = container_id_in(up_to_nul(raw_.cgroup))};
  container_.reset();
  return true;
}

void ThreadDescription::name_container(const ContainerWatcher* containers) {
  if (containers == nullptr || container_) return;
  container_ = containers->container_in(raw_.cgroup_id);
  if (!container_) return;
  thread_.container_id = container_->id;
  thread_.container_name = container_->name;
  thread_.container_image = container_->image;
  thread_.pod = container_->pod;
  thread_.pod_namespace = container_->pod_namespace;
  thread_.volumes = container_->volumes;
}

bool FileDescription::set(std::string_view part) {
  dio_file raw;
  if (part.size() < sizeof raw) return false;
  std::string_view path = part.substr(0, part.size() - sizeof raw);
  std::memcpy(&raw, part.data() + path.size(), sizeof raw);
  if (raw.type < DIO_TYPE_FILE || raw.type > DIO_TYPE_OTHER) return false;
  const bool truncated = (raw.flags & DIO_TRUNCATED) != 0;
  if (path.empty() && !truncated) path = "/";
  if ((raw.flags & DIO_PSEUDO) != 0) path.remove_prefix(std::min<size_t>(1, path.size()));

  text_ = path;
  append_socket(text_, raw);
  const size_t name_size = text_.size();
  text_ += up_to_nul(raw.filesystem);
  const std::string_view name = std::string_view(text_).substr(0, name_size);
  const bool has_path = (raw.flags & (DIO_PSEUDO | DIO_TEMPORARY)) == 0;
  const uint64_t tag = scramble(scramble(raw.inode) ^ (uint64_t{raw.device} << 32 | raw.generation));
  file_ = {.path = has_path ? name : std::string_view{},
           .label = has_path ? std::string_view{} : name,
           .filesystem = std::string_view(text_).substr(name_size),
           .type = static_cast<FileType>(raw.type),
           .device_major = raw.device >> 20,
           .device_minor = raw.device & 0xfffff,
           .inode = raw.inode,
           .tag = (raw.flags & DIO_SHARED_INODE) != 0 ? 0 : std::max<uint64_t>(tag, 1),
           .deleted = (raw.flags & DIO_DELETED) != 0,
           .path_truncated = truncated,
           .other_links = (raw.flags & DIO_OTHER_LINKS) != 0};
  return true;
}

void FileDescription::set_named(const File* directory, std::string_view given) {
  join_path(text_, directory != nullptr ? directory->path : "/", given);
  std::string_view path = text_;
  const bool too_long = path.size() > kMaxPathLength;
  if (too_long) {
    path.remove_prefix(path.size() - kMaxPathLength);
    if (const size_t slash = path.find('/'); slash != std::string_view::npos) path.remove_prefix(slash);
  }
  const bool directory_uncertain = directory != nullptr && (directory->path_truncated || directory->path.empty());
  file_ = {.path = path, .path_truncated = too_long || directory_uncertain || given.size() > kMaxPathLength};
}

void append_address(std::string& out, std::string_view raw) {
  sockaddr_storage address{};
  if (raw.size() < sizeof address.ss_family) return;
  std::memcpy(&address, raw.data(), std::min(raw.size(), sizeof address));
  if (address.ss_family == AF_INET && raw.size() >= offsetof(sockaddr_in, sin_zero)) {
    const auto& inet = reinterpret_cast<const sockaddr_in&>(address);
    append_endpoint(out, AF_INET, &inet.sin_addr, ntohs(inet.sin_port));
  } else if (address.ss_family == AF_INET6 && raw.size() >= offsetof(sockaddr_in6, sin6_scope_id)) {
    const auto& inet = reinterpret_cast<const sockaddr_in6&>(address);
    append_endpoint(out, AF_INET6, &inet.sin6_addr, ntohs(inet.sin6_port));
  } else if (address.ss_family == AF_UNIX) {
    const std::string_view name = raw.substr(sizeof address.ss_family);
    if (name.starts_with('\0')) out += '@';
    out += name.starts_with('\0') ? name.substr(1) : name.substr(0, name.find('\0'));
  } else {
    fmt::format_to(std::back_inserter(out), "family {}", address.ss_family);
  }
}

}  // namespace dio::capture
