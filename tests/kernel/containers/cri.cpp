// The field numbers are those of k8s.io/cri-api's api.proto.
#include "cri.h"

#include <arpa/inet.h>

#include <stdexcept>

#include "store/bytes.h"
#include "store/format.h"

namespace dio::test {
namespace {

std::string field(uint64_t number, std::string_view bytes) {
  store::ByteWriter out;
  out.number(number << 3 | 2);
  out.text(bytes);
  return std::string(out.view());
}

std::string field(uint64_t number, int value) {
  store::ByteWriter out;
  out.number(number << 3);
  out.number(value);
  return std::string(out.view());
}

// Returns the reply's first field.
std::string call(const std::string& method, const std::string& request) {
  const TempDir folder;
  const uint32_t size = htonl(request.size());
  put_file(folder / "request", '\0' + std::string(store::bytes_of(size)) + request);
  const Finished answer =
      run({"curl", "-sS", "--http2-prior-knowledge", "--unix-socket", "/run/containerd/containerd.sock", "-H",
           "content-type: application/grpc", "--data-binary", "@request", "-D", "head",
           "http://localhost/runtime.v1.RuntimeService/" + method},
          folder.path());
  if (answer.status != 0 || get_file(folder / "head").find("grpc-status: 0") == std::string::npos)
    throw std::runtime_error(method + " failed: " + answer.err + get_file(folder / "head"));
  store::ByteReader reply(std::string_view(answer.out).substr(5));
  reply.number();
  return std::string(reply.text());
}

// The network is the host's, so that no plugin is needed.
std::string namespaces(bool host_pid) {
  constexpr int kOwn = 1;
  constexpr int kNode = 2;
  return field(1, kNode) + field(2, host_pid ? kNode : kOwn);
}

}  // namespace

Pod run_pod(const std::string& space, const std::string& name, bool host_pid) {
  const std::string uid = space + "-" + name;
  const std::string config =
      field(1, field(1, name) + field(2, uid) + field(3, space)) + field(3, "/logs") +
      field(8, field(1, "/kubepods/besteffort/pod" + uid) + field(2, field(1, namespaces(host_pid))));
  return {call("RunPodSandbox", field(1, config)), config};
}

std::string start_in_pod(const Pod& pod, const PodContainer& container) {
  std::string config = field(1, field(1, container.name) + field(2, container.attempt)) +
                       field(2, field(1, container.image)) + field(11, container.name);
  for (const std::string& word : container.arguments) config += field(4, word);
  for (const auto& [inside, on_host] : container.read_only)
    config += field(7, field(1, inside) + field(2, on_host) + field(3, 1));
  for (const auto& [inside, on_host] : container.writable) config += field(7, field(1, inside) + field(2, on_host));
  std::string added;
  for (const std::string& name : container.capabilities) added += field(1, name);
  // Also no_new_privs, and the runtime's default seccomp profile.
  const std::string limits = field(1, added + field(2, "ALL")) + field(7, 1) + field(11, 1) + field(15, "");
  config += field(15, field(2, field(3, namespaces(!added.empty())) + (added.empty() ? "" : limits)));
  const std::string id = call("CreateContainer", field(1, pod.id) + field(2, config) + field(3, pod.config));
  call("StartContainer", field(1, id));
  return id;
}

bool is_running(const std::string& container) {
  constexpr int kRunning = 1;
  return !call("ListContainers", field(1, field(1, container) + field(2, field(1, kRunning)))).empty();
}

void stop_container(const std::string& container) { call("StopContainer", field(1, container) + field(2, 60)); }

}  // namespace dio::test
