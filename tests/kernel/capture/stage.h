// The setting for a test of one call: files to act on, and the whole document that the call has to yield.
#pragma once

#include <sys/stat.h>
#include <sys/syscall.h>

#include <array>
#include <deque>

#include "support/tracing/tracer.h"

namespace dio::test {

class Stage {
 public:
  explicit Stage(Tracer& tracer);

  // The working directory holds "file" (100 bytes, with the attribute user.old), "link" to it, and the directory "sub"
  // with "inner" in it.
  TempDir dir;
  int fd;   // of "file", for reading and writing, at position 11
  int sub;  // of "sub"
  alignas(16) char buffer[4096] = {};

  // Makes the call in a traced child that does nothing else.
  template <class... Arguments>
  Stage& call(Arguments... arguments) {
    return call_with({as_register(arguments)...});
  }
  // The same for a call that makes a file with no name to find it by. The descriptor is its result, or else the first
  // of two that it leaves in `buffer`.
  template <class... Arguments>
  Stage& call_making(Arguments... arguments) {
    return call_with({as_register(arguments)...}, true);
  }
  // For the events that are no system call: runs `body` in a traced child.
  Stage& run(const std::function<void()>& body);
  long result() const { return outcome_.result; }
  int own(long descriptor);  // closes it when the test ends

  // These add to what is expected. Paths are relative to `dir`.
  Stage& returns(long value);
  Stage& fails(int code, const std::string& name);
  Stage& returns_if_known(long value);  // or ENOSYS, from a kernel that is older than the call
  Stage& made(const std::string& filesystem, bool second = false);  // the file of call_making, and its descriptors
  Stage& labelled(const std::string& label) { return with({{"dio.label", label}}); }
  Stage& on(int descriptor);  // dio.fd, and its file
  Stage& on() { return on(fd); }
  Stage& on_file_of(int descriptor, bool second = false);
  Stage& opens(const std::string& given, const std::string& path);  // the result is its descriptor
  Stage& names(const std::string& given, const std::string& path);
  Stage& names(const std::string& path) { return names(path, path); }
  Stage& follows_link() { return on_file_of(fd).args({{"path", "link"}}); }
  Stage& names_in_sub(const std::string& name) {
    return names(name, "sub/" + name).args({{"dirfd", std::to_string(sub)}});
  }
  Stage& names_second(const std::string& given, const std::string& path);
  Stage& moves(long size, long offset);
  Stage& reads(long size, long offset) { return moves(size, offset).with({{"dio.disk_read_bytes", "0"}}); }
  Stage& with(const Fields& fields);
  Stage& args(const Fields& fields);
  Stage& any(const std::string& field);  // has to be there, with a value that the test cannot know
  Stage& without(const std::string& field);

  // Runs a case, and compares every field of its event.
  void check(const std::string& action, long number, const std::string& category, void (*body)(Stage&));

 private:
  template <class T>
  long as_register(T value) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      return static_cast<long>(value);
    } else if constexpr (std::is_same_v<T, const char*>) {
      // A literal's page is not resident in a new child, and a call that the kernel lacks never brings it in.
      return reinterpret_cast<long>(strings_.emplace_back(value).c_str());
    } else {
      return reinterpret_cast<long>(value);
    }
  }
  Stage& call_with(std::array<long, 6> arguments, bool makes_a_file = false);
  Stage& describes(const struct stat& status, const std::string& filesystem, bool second);

  // What the child saw of its call.
  struct Outcome {
    long result = 0;
    std::array<int, 2> pair{};
    struct stat made{};
  };

  Tracer& tracer_;
  std::vector<Fd> owned_;
  std::deque<std::string> strings_;
  std::string action_;
  long number_ = 0;
  Outcome outcome_;
  Document actual_;
  Fields expected_;
};

// The number of a call that this architecture lacks.
inline constexpr long kNoSuchCall = -2;
#ifdef __aarch64__
enum OnlyOnX86 : long {
  SYS_access = kNoSuchCall,
  SYS_chmod = kNoSuchCall,
  SYS_chown = kNoSuchCall,
  SYS_creat = kNoSuchCall,
  SYS_dup2 = kNoSuchCall,
  SYS_futimesat = kNoSuchCall,
  SYS_getdents = kNoSuchCall,
  SYS_lchown = kNoSuchCall,
  SYS_link = kNoSuchCall,
  SYS_lstat = kNoSuchCall,
  SYS_mkdir = kNoSuchCall,
  SYS_mknod = kNoSuchCall,
  SYS_open = kNoSuchCall,
  SYS_pipe = kNoSuchCall,
  SYS_readlink = kNoSuchCall,
  SYS_rename = kNoSuchCall,
  SYS_rmdir = kNoSuchCall,
  SYS_stat = kNoSuchCall,
  SYS_symlink = kNoSuchCall,
  SYS_unlink = kNoSuchCall,
  SYS_utime = kNoSuchCall,
  SYS_utimes = kNoSuchCall,
};
#endif

struct CallCase {
  const char* name;
  long number;  // or -1 for an event that is no system call
  const char* category;
  void (*body)(Stage&);
};

std::vector<CallCase>& call_cases();

}  // namespace dio::test

// Defines the test of one row of the call table. Its body has the Stage as `s`.
#define CALL_CASE(name, category) NUMBERED_CASE(name, SYS_##name, category)
#define NUMBERED_CASE(name, number, category)                                                          \
  void case_##name(Stage& s);                                                                          \
  const bool has_case_##name = (call_cases().push_back({#name, number, category, case_##name}), true); \
  void case_##name(Stage& s)
