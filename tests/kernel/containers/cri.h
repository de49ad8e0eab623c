// Asks containerd for pods as a kubelet does, through the Container Runtime Interface.
#pragma once

#include "support/process.h"

namespace dio::test {

struct Pod {
  std::string id;
  std::string config;
};

struct PodContainer {
  std::string name;
  std::string image;
  Words arguments;
  std::vector<std::pair<std::string, std::string>> read_only;  // volumes, as the path inside and the host's
  std::vector<std::pair<std::string, std::string>> writable;
  Words capabilities;  // if there are any, it has no others, a read-only root, and the host's PID namespace
  int attempt = 0;
};

Pod run_pod(const std::string& space, const std::string& name, bool host_pid = false);
// Returns its id. Its output goes to /logs/NAME.
std::string start_in_pod(const Pod& pod, const PodContainer& container);
bool is_running(const std::string& container);
void stop_container(const std::string& container);

}  // namespace dio::test
