#include "capture/stacks/address_spaces.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "base/clock.h"
#include "capture/descriptions.h"
#include "capture/stacks/process_files.h"
#include "store/bytes.h"
#include "store/format.h"

namespace dio::capture {
namespace {

constexpr size_t kMaxReplacedSpaces = 2048;
constexpr size_t kMaxMappings = 2048;  // of a space
constexpr size_t kMaxOpenFiles = 256;
constexpr int64_t kUnusedNs = 2 * kSecond;

// A path can name another file by now, or here. The last ways also reach a file that is deleted.
Fd open_mapped(const MappedFile& file) {
  const dio_mapping_record& seen = file.last_mapping;
  const auto is_same = [&](const struct stat& status) {
    return status.st_ino == file.inode && static_cast<uint64_t>(status.st_size) == seen.file_size;
  };
  for (const uint32_t pid : {0U, seen.pid, seen.parent_pid}) {
    if (Fd opened = open_found(detach_from_mount(find_in_root(root_of_process(pid), file.path)), is_same))
      return opened;
  }
  for (const std::string& link : {fmt::format("map_files/{:x}-{:x}", seen.start, seen.end), std::string("exe")}) {
    if (Fd opened = open_found(detach_from_mount(find_file(fmt::format("/proc/{}/{}", seen.pid, link))), is_same))
      return opened;
  }
  return {};
}

}  // namespace

bool has_ended(uint32_t pid) { return kill(static_cast<pid_t>(pid), 0) != 0 && errno == ESRCH; }

void AddressSpaces::add(std::string_view record) {
  dio_mapping_record mapping;
  FileDescription description;
  if (record.size() < sizeof mapping || !description.set(record.substr(0, record.size() - sizeof mapping))) return;
  std::memcpy(&mapping, &record[record.size() - sizeof mapping], sizeof mapping);

  const uint64_t before = std::exchange(current_.at(mapping.slot), mapping.space);
  if (before != mapping.space && before != 0) replaced_.emplace_back(before, mapping.slot);
  if (replaced_.size() > kMaxReplacedSpaces) {
    const auto [key, slot] = replaced_.front();
    if (current_[slot] != key) spaces_.erase(key);
    replaced_.pop_front();
  }
  AddressSpace& space = spaces_[mapping.space];
  space.process = mapping;
  space.encoded_ns = 0;
  if (space.mappings.size() == kMaxMappings) return;

  const File& described = description.file();
  const std::string_view path = described.path.empty() ? described.label : described.path;
  const uint64_t id =
      store::checksum(fmt::format("{} {} {} {}", described.tag, mapping.file_size, mapping.file_version, path)) | 1;
  std::shared_ptr<MappedFile> file = files_[id].lock();
  if (!file) files_[id] = file = std::make_shared<MappedFile>(MappedFile{id, std::string(path), described.inode});
  file->last_mapping = mapping;
  space.mappings[mapping.start] = {mapping.end, mapping.offset, file};
  open(file);
}

void AddressSpaces::open(const std::shared_ptr<MappedFile>& file) {
  file->used_ns = monotonic_ns();
  if (file->file) return;
  file->file = open_mapped(*file);
  if (!file->file) return;
  open_.push_back(file);
  if (open_.size() <= kMaxOpenFiles) return;
  const auto oldest = std::ranges::min_element(open_, {}, &MappedFile::used_ns);
  (*oldest)->file.reset();
  closed_.push_back((*oldest)->id);
  open_.erase(oldest);
}

const AddressSpace* AddressSpaces::find(uint64_t key) const {
  const auto found = spaces_.find(key);
  return found != spaces_.end() ? &found->second : nullptr;
}

std::string_view AddressSpaces::encode(uint64_t key) {
  AddressSpace& space = spaces_.at(key);
  const int64_t now = monotonic_ns();
  if (space.encoded_ns != 0 && now - space.encoded_ns < kUnusedNs / 2) return space.encoded;
  store::ByteWriter out;
  out.number(space.mappings.size());
  for (const auto& [start, mapping] : space.mappings) {
    for (const uint64_t number : {start, mapping.end, mapping.offset, mapping.file->id}) out.number(number);
    // The process that mapped it last may have ended, where this one goes on.
    dio_mapping_record& last = mapping.file->last_mapping;
    std::tie(last.pid, last.parent_pid, last.start, last.end) =
        std::tie(space.process.pid, space.process.parent_pid, start, mapping.end);
    mapping.file->used_ns = now;
  }
  space.encoded_ns = now;
  return space.encoded = out.view();
}

std::shared_ptr<MappedFile> AddressSpaces::use(uint64_t id) {
  const auto found = files_.find(id);
  std::shared_ptr<MappedFile> file = found != files_.end() ? found->second.lock() : nullptr;
  if (file) open(file);
  return file;
}

std::vector<uint64_t> AddressSpaces::close_unused() {
  const int64_t now = monotonic_ns();
  std::erase_if(open_, [&](const std::shared_ptr<MappedFile>& file) {
    if (now - file->used_ns < kUnusedNs) return false;
    file->used_ns = now;
    if (!has_ended(file->last_mapping.pid)) return false;
    file->file.reset();
    closed_.push_back(file->id);
    return true;
  });
  erase_if(files_, [](const auto& entry) { return entry.second.expired(); });
  return std::exchange(closed_, {});
}

}  // namespace dio::capture
