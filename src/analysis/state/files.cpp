// The state model's files and their names.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "analysis/state/state_model.h"
#include "base/capped.h"
#include "model/paths.h"

namespace dio {
namespace {

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

bool sets_times(const Step& step) {
  return step.action == Action::other && step.event->call->name.starts_with("utime");
}

}  // namespace

bool is_synthetic(const File& file) {
  return is_among(file.filesystem, {"proc", "sysfs", "cgroup", "cgroup2", "debugfs", "tracefs", "securityfs",
                                    "configfs", "bpf", "mqueue", "nsfs"});
}

bool is_synchronous(const Step& write) {
  // A descriptor whose open was not seen is taken for a copy of the file's latest.
  const bool known = write.descriptor != nullptr && write.descriptor->tag == write.file_state->tag;
  const bool by_descriptor = known ? (write.descriptor->flags & O_DSYNC) != 0 : write.file_state->last_open_dsync;
  return by_descriptor || (write.number(Arg::rw_flags) & (RWF_DSYNC | RWF_SYNC)) != 0;
}

const FileState::Opener* FileState::opener_of(const Thread& thread) const {
  for (const uint32_t pid : {thread.pid, thread.parent_pid}) {
    const auto* found = std::ranges::find(openers, pid, &Opener::pid);
    if (pid != 0 && found != openers.end()) return found;
  }
  return nullptr;
}

int64_t FileState::last_read_ns(uint32_t pid) const {
  const auto* found = std::ranges::find(readers, pid, &Reader::pid);
  return found != readers.end() ? found->last_ns : 0;
}

// Only an open that did not create its file has that file's size.
bool FileState::is_emptied_by(const Step& step) const {
  return step.action == Action::truncate && step.offset == 0 &&
         (size != 0 || (!is_new && step.event->find(Arg::file_size) != nullptr));
}

std::optional<bool> StateModel::exists(uint64_t path) const {
  const auto& set = lookups_[path % lookups_.size()];
  const auto* found = std::ranges::find(set, path, &Lookup::path);
  return found != set.end() ? std::optional(found->exists) : std::nullopt;
}

int64_t StateModel::synced_ns(uint64_t directory) const {
  const int64_t* own_ns = synced_.peek(directory);
  return std::max(own_ns != nullptr ? *own_ns : 0, last_sync_all_.time_ns);
}

uint64_t StateModel::bytes_to_sync(const Step& step) const {
  if (step.action == Action::sync_all) return unsynced_bytes_;
  return step.action == Action::sync && step.file_state != nullptr ? step.file_state->unsynced_bytes : 0;
}

void StateModel::resolve_files(Step& step) {
  const bool is_regular = step.file != nullptr && step.file->type == FileType::file && step.file->tag != 0;
  const bool changes_path = step.action == Action::rename || step.action == Action::unlink ||
                            step.action == Action::link || step.action == Action::truncate || sets_times(step);
  file_ = is_regular ? file_of_descriptor(step) : changes_path ? file_at(step, step.file) : nullptr;
  replaced_ = step.action == Action::rename ? file_at(step, step.event->file2) : nullptr;
  if (file_ != nullptr && file_->unsynced_bytes != 0 && file_->last_write.time_ns < last_sync_all_.time_ns) {
    file_->unsynced_bytes = 0;
    file_->last_sync = last_sync_all_;
  }
  if (file_ != nullptr && file_->last_map.time_ns < last_sync_all_.time_ns) file_->unsynced_mapped = 0;
  if (file_ != nullptr && file_->locks) file_->locks->release_exited(std::bind_front(&StateModel::exit_ns, this));
  step.file_state = file_;
  step.replaced = replaced_;
}

FileState* StateModel::file_of_descriptor(const Step& step) {
  const File& file = *step.file;
  // A file is followed from its first selected event on, so a filter still saves memory.
  if (!step.selected && files_.find(file.tag) == nullptr) return nullptr;
  FileState& state = files_.get(file.tag, file.path.size());
  if (state.tag == 0) {
    state.tag = file.tag;
    state.synthetic = is_synthetic(file);
    state.durable = !state.synthetic && !is_among(file.filesystem, {"tmpfs", "devtmpfs", "ramfs", "hugetlbfs"});
  }
  if (state.path != file.path) {
    state.path = file.path;
    state.indexed = false;
  }
  // Files that are only opened and inspected have no data to lose, and can be most of a trace.
  const bool holds_data = step.action == Action::open ? (step.open_flags & (O_ACCMODE | O_CREAT)) != O_RDONLY
                                                      : step.event->call->category == Category::data;
  if (!state.indexed && holds_data && !file.deleted && !file.path.empty()) {
    tags_.get(path_key(step, file.path)) = file.tag;
    state.indexed = true;
  }
  return &state;
}

FileState* StateModel::file_at(const Step& step, const File* file) {
  const uint64_t* tag = file != nullptr ? tags_.find(path_key(step, file->path)) : nullptr;
  return tag != nullptr ? files_.find(*tag) : nullptr;
}

void StateModel::apply_to_names(const Step& step) {
  const auto note = [&](std::string_view path, bool found) {
    const uint64_t key = path_key(step, path);
    auto& set = lookups_[key % lookups_.size()];
    std::shift_right(set.begin(), std::ranges::find(set.begin(), set.end() - 1, key, &Lookup::path) + 1, 1);
    set[0] = {key, found};
  };
  const auto bind = [&](std::string_view path, FileState* file) {
    if (file == nullptr) return tags_.erase(path_key(step, path));
    tags_.get(path_key(step, path)) = file->tag;
    if (step.action == Action::rename) file->path = path;
  };
  const bool looks_up = step.action == Action::open || step.action == Action::lookup || step.action == Action::unlink;
  if (looks_up && (step.ok || step.failed_with(ENOENT))) note(step.path(), step.ok && step.action != Action::unlink);
  const File* destination = step.event->file2;
  const bool renames = step.action == Action::rename && destination != nullptr;
  if (renames && (step.ok || step.failed_with(EEXIST))) note(destination->path, true);
  if (!step.ok) return;

  if (renames) {
    const bool exchanges = (step.number(Arg::rename_flags) & RENAME_EXCHANGE) != 0;
    note(step.path(), exchanges);
    bind(step.path(), exchanges ? replaced_ : nullptr);
    bind(destination->path, file_);
  }
  if (step.action == Action::link && destination != nullptr && file_ != nullptr) bind(destination->path, file_);
  if (step.action == Action::unlink) bind(step.path(), nullptr);
  if (step.action == Action::sync && step.file != nullptr && step.file->type == FileType::dir) {
    synced_.get(path_key(step, step.path())) = step.event->time_ns;
  }
}

void StateModel::apply_to_file(const Step& step) {
  unsynced_bytes_ -= std::min(unsynced_bytes_, bytes_to_sync(step));
  if (step.action == Action::sync_all) last_sync_all_ = step.ref();
  if (file_ == nullptr) return;
  switch (step.action) {
    case Action::write:
      if (step.bytes == 0) break;
      file_->last_write = step.ref();
      file_->seen_with_name = file_->seen_with_name || !step.file->deleted;
      unsynced_bytes_ += file_->durable ? step.bytes : 0;
      if (is_synchronous(step)) {
        file_->last_sync = step.ref();
      } else {
        file_->unsynced_bytes += step.bytes;
      }
      [[fallthrough]];
    case Action::read:
      if (step.has_offset && step.bytes != 0) file_->size = std::max(file_->size, step.end());
      if (step.action == Action::read && step.bytes != 0 && step.at_position()) note_reader(step);
      break;
    case Action::seek:
      if (step.number(Arg::whence) == SEEK_END) {
        file_->size = static_cast<uint64_t>(step.event->ret) - step.number(Arg::seek_offset);
      }
      break;
    case Action::truncate:
      if (file_->is_emptied_by(step)) file_->emptied = step.ref();
      file_->size = step.offset;
      file_->unsynced_mapped = std::min(file_->unsynced_mapped, step.offset);
      file_->unsynced_bytes = std::min(file_->unsynced_bytes, step.offset);
      break;
    case Action::sync:
      file_->unsynced_bytes = file_->unsynced_mapped = 0;
      ++file_->syncs;
      file_->last_sync = step.ref();
      break;
    case Action::map: apply_map(step); break;
    case Action::close:
      if (file_->locks) file_->locks->close(step);
      break;
    case Action::lock:
    case Action::fcntl:
      if (const auto request = lock_request(step)) {
        if (!file_->locks) file_->locks = std::make_unique<FileLocks>();
        file_->locks->apply(step, *request);
      }
      break;
    case Action::link: file_->linked = true; break;
    case Action::open: apply_open(step); break;
    default: file_->is_derived = file_->is_derived || sets_times(step);
  }
}

void StateModel::note_reader(const Step& step) {
  const uint32_t pid = step.thread().pid;
  auto& readers = file_->readers;
  if (readers[0].pid != pid) {
    auto* reader = std::ranges::find(readers.begin(), readers.end() - 1, pid, &FileState::Reader::pid);
    *reader = {pid, program_of(step.kind)};
    std::rotate(readers.begin(), reader, reader + 1);
  }
  readers[0].last_ns = step.event->time_ns;
}

// Stores make no events, so a mapping that allows them is taken to be written.
void StateModel::apply_map(const Step& step) {
  if ((step.number(Arg::map_flags) & MAP_SHARED) == 0) return;
  file_->mapped_shared = true;
  if ((step.number(Arg::protection) & PROT_WRITE) == 0) return;
  file_->last_map = step.ref();
  add_capped(file_->unsynced_mapped, step.event->size);
  if (file_->size != 0) file_->unsynced_mapped = std::min(file_->unsynced_mapped, file_->size);
}

void StateModel::apply_open(const Step& step) {
  file_->size = std::max(file_->size, step.number(Arg::file_size));
  if ((step.number(Arg::mode) & S_IXUSR) != 0) file_->is_derived = true;
  if ((step.open_flags & O_ACCMODE) != O_RDONLY) {
    file_->last_open_dsync = (step.open_flags & O_DSYNC) != 0;  // O_SYNC has this bit too
    file_->seen_with_name = file_->seen_with_name || !step.file->deleted;
    file_->is_new = file_->is_new || ((step.open_flags & O_CREAT) != 0 && step.event->find(Arg::file_size) == nullptr);
    file_->is_log = (step.open_flags & (O_APPEND | O_TRUNC | O_EXCL)) == O_APPEND;
    file_->created = file_->created || (step.open_flags & O_CREAT) != 0;
    const uint32_t pid = step.thread().pid;
    auto* opener = std::ranges::find(file_->openers.begin(), file_->openers.end() - 1, pid, &FileState::Opener::pid);
    if (opener->pid != pid) *opener = {pid};
    opener->reads = opener->reads || (step.open_flags & O_ACCMODE) == O_RDWR;
    std::rotate(file_->openers.begin(), opener, opener + 1);
  }
  // Where links were not followed (kPathUnresolved, older traces), a later rename names the file as this call did.
  const Argument* given = step.event->find(Arg::path);
  if (given == nullptr || !given->text.starts_with('/') || given->text == file_->path) return;
  const auto last_name = [](std::string_view path) { return path.substr(path.rfind('/') + 1); };
  if (last_name(given->text) != last_name(file_->path)) return;  // then that name is the link's, not the file's
  std::string alias;
  join_path(alias, "/", given->text);
  tags_.get(path_key(step, alias)) = file_->tag;
}

}  // namespace dio
