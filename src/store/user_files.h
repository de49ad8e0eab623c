// The user's files around a trace: temporary copies, the trace that a new one replaces, and outputs that are not
// traces.
#pragma once

#include "store/writer.h"

namespace dio::store {

// Who ran sudo, if this is running under it.
std::optional<Owner> sudo_user();

// A temporary trace file. It has no name, so it cannot be left behind.
struct Scratch {
  Fd file;
  std::string description;  // for errors

  WriterOptions output() const { return {.path = description, .fd = file.get()}; }
};
std::string scratch_directory();
Result<Scratch> make_scratch();
Result<Scratch> make_scratch_in_memory();
// Gives an out-of-space error the hint that fits such a file.
Error blame_scratch(Error error);

// Notes which file is at `path` before a new trace is made there, to tell later whether it became PATH.old.
class EarlierTrace {
 public:
  explicit EarlierTrace(const std::string& path) : path_(path), inode_(inode_of(path)) {}
  bool was_moved() const;

 private:
  using Inode = std::optional<std::pair<dev_t, ino_t>>;
  static Inode inode_of(const std::string& path);

  std::string path_;
  Inode inode_;
};

// The rest refuse an existing file, unless it is empty or of the same kind, and check links as for a trace.

// A new file with mode 0600, which belongs to the user who ran sudo. An older one stays until the new one is on disk.
Result<> replace_file(const std::string& path, const FileKind& kind, std::string_view bytes);
// Fails as replace_file would for this path, so that the error can come before the work is done.
Result<Location> find_replaceable(const std::string& path, const FileKind& kind);
// In place, as a shell's > does, so `path` can be a pipe or a terminal. Root is refused another user's symbolic link,
// and a file with several hard links.
Result<> overwrite_file(const std::string& path, const FileKind& kind, std::string_view bytes);

}  // namespace dio::store
