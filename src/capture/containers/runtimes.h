// What container runtimes know of a container, read from their own files. Their sockets would give the tracer control
// of every container, and a daemon that is stuck on the disk would not answer.
#pragma once

#include <optional>
#include <string>

namespace dio::capture {

struct Container {
  std::string id;
  std::string name;
  std::string image;
  std::string pod;
  std::string pod_namespace;
  std::string volumes;  // as Thread has them
};

class Runtimes {
 public:
  // Their files are looked for below `root`.
  explicit Runtimes(std::string root = {}) : root_(std::move(root)) {}

  bool any_is_installed() const;

  // The container whose own cgroup this is, given by its path in the hierarchy. Of a runtime that is not known, only
  // the id is.
  std::optional<Container> container_at(std::string_view cgroup) const;

 private:
  bool ask_containerd(Container& container, std::string_view only_namespace) const;
  void ask_docker(Container& container) const;
  void ask_podman(Container& container, std::string_view cgroup) const;

  std::string root_;
};

}  // namespace dio::capture
