// The kernel's descriptions of threads, files and addresses, as the model's. Each keeps its memory when set again.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "dio/event.h"
#include "kernel/abi.h"

namespace dio::capture {

class ContainerWatcher;
struct Container;

// Both point into themselves, so they stay where they are.
class ThreadDescription {
 public:
  ThreadDescription() = default;
  ThreadDescription(const ThreadDescription&) = delete;

  // False if `part` is malformed.
  bool set(std::string_view part, bool hide_secrets);
  // Adds the container's names, if it has none yet and they are known by now.
  void name_container(const ContainerWatcher* containers);
  const Thread& thread() const { return thread_; }

 private:
  dio_thread raw_{};
  std::string title_;
  std::shared_ptr<const Container> container_;
  Thread thread_;
};

class FileDescription {
 public:
  FileDescription() = default;
  FileDescription(const FileDescription&) = delete;

  bool set(std::string_view part);
  // The file that a path argument names. `directory` is where a relative one starts.
  void set_named(const File* directory, std::string_view given);
  const File& file() const { return file_; }

 private:
  std::string text_;
  File file_;
};

// A struct sockaddr: "127.0.0.1:80", "[::1]:80", "/run/x.sock", "@abstract". Adds nothing if it names no address.
void append_address(std::string& out, std::string_view raw);

}  // namespace dio::capture
