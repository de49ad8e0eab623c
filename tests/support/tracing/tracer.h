// Traces pieces of a test through the product's own capture library and the real kernel.
#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "capture/recording.h"
#include "dio/reader.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/tracing/documents.h"

namespace dio::test {

// The system calls that the C library makes for these functions.
#ifdef __aarch64__
inline constexpr const char *kAccess = "faccessat", *kDup2 = "dup3", *kMkdir = "mkdirat", *kRename = "renameat",
                            *kUnlink = "unlinkat";
#else
inline constexpr const char *kAccess = "access", *kDup2 = "dup2", *kMkdir = "mkdir", *kRename = "rename",
                            *kUnlink = "unlink";
#endif

// A value that a test and its forked children share.
template <class T>
std::shared_ptr<T> shared_with_children();

// For system calls that have to work: returns the result, or throws.
long ok(long result);

// A forked process that runs a function once it is let go. It makes no traced call of its own before or after.
class Child {
 public:
  explicit Child(const std::function<void()>& body);
  Child(const Child&) = delete;
  ~Child();  // kills it if it was not waited for

  pid_t pid() const { return pid_; }
  void go() const;
  // Returns the status as a shell gives it. Throws if the function threw.
  int wait();

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
  pid_t pid_;
};

class Tracer {
 public:
  explicit Tracer(const capture::Options& options);

  // One for all tests, with every call on, since loading takes seconds in a guest.
  static Tracer& shared(bool direct_loads = true);

  // Runs `body` in a traced child, waits for it and its descendants, and returns their events in order of time.
  Documents run(const std::function<void()>& body);

  // The same in steps.
  std::unique_ptr<Child> start(const std::function<void()>& body);
  void await_targets();
  // The events since either was last called, which the second passes on in any order, for when they are many.
  Documents collect();
  void each_new_event(const std::function<void(const Event&)>& visit);

  capture::Recording& recording() { return *recording_; }
  Losses lost() const { return recording_->progress().lost; }
  std::string path() const { return folder_ / "trace.dio"; }

 private:
  TempDir folder_;
  std::unique_ptr<capture::Recording> recording_;
  std::optional<TraceReader> reader_;
  size_t blocks_seen_ = 0;
};

// Options with the calls that an -e expression names.
capture::Options tracing(const std::string& calls);

bool can_trace();
void move_to_cpu(int cpu);

void* map_shared(size_t size);
void unmap_shared(void* memory, size_t size);

template <class T>
std::shared_ptr<T> shared_with_children() {
  return {new (map_shared(sizeof(T))) T{}, [](T* value) { unmap_shared(value, sizeof(T)); }};
}

// The base of tests that load BPF programs. Each has a folder of its own.
class KernelTest : public testing::Test {
 protected:
  void SetUp() override { DIO_NEEDS(can_trace(), "root, or CAP_BPF and CAP_PERFMON"); }

  // Runs `body` under the shared tracer, in the test's folder.
  Documents trace(const std::function<void()>& body) const;

  TempDir dir;
};

// Throws if it fails.
int open_file(const std::string& path, int flags);
// Runs `body` in another process with this name, and waits for it. One that a traced process starts is traced.
void as_process(const char* name, const std::function<void()>& body);

}  // namespace dio::test
