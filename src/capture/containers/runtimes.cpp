#include "capture/containers/runtimes.h"

#include <fmt/core.h>
#include <pwd.h>
#include <simdjson.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "base/text.h"
#include "base/units.h"
#include "capture/cgroups.h"
#include "capture/containers/bolt.h"
#include "capture/stacks/process_files.h"
#include "model/containers.h"

namespace dio::capture {
namespace {

using Element = simdjson::simdjson_result<simdjson::dom::element>;

// Where each containerd keeps what lasts until a reboot, and the rest.
constexpr auto kContainerds = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"/run/containerd", "/var/lib/containerd"},
    {"/run/docker/containerd/daemon", ""},
    {"/run/k3s/containerd", "/var/lib/rancher/k3s/agent/containerd"},
    {"/run/k0s/containerd", "/var/lib/k0s/containerd"},
    {"/var/snap/microk8s/common/run/containerd", "/var/snap/microk8s/common/var/lib/containerd"},
});
constexpr std::string_view kBundles = "io.containerd.runtime.v2.task";

// Podman and CRI-O share these.
constexpr std::string_view kStorage = "/var/lib/containers/storage";
constexpr std::string_view kRunningStorage = "/run/containers/storage";

constexpr size_t kMaxNameBytes = 1024;
constexpr size_t kMaxVolumesBytes = 12 * kKiB;

// A user's own files are named by that user, and the tracer is root.
Fd open_regular(const std::string& path, uid_t owner = 0) {
  return open_found(find_file(path), [&](const struct stat& status) { return owner == 0 || status.st_uid == owner; });
}

// Anything that is missing or malformed reads as empty.
class JsonFile {
 public:
  explicit JsonFile(const std::string& path, uid_t owner = 0) {
    const Fd file = open_regular(path, owner);
    const auto bytes = file ? read_all(file.get(), path, 32 * kMiB) : Error{};
    root_ = parser_.parse(bytes ? *bytes : std::string());
  }
  const Element& root() const { return root_; }

 private:
  simdjson::dom::parser parser_;
  Element root_;
};

std::string_view text_of(const Element& value) {
  std::string_view text;
  return value.get(text) == simdjson::SUCCESS ? text : std::string_view();
}

std::vector<Element> items_of(const Element& value) {
  std::vector<Element> items;
  if (simdjson::dom::array array; value.get(array) == simdjson::SUCCESS) {
    for (simdjson::dom::element item : array) items.emplace_back(simdjson::dom::element(item));
  }
  return items;
}

// The first source to tell a thing is the most exact.
void learn(std::string& known, std::string_view text) {
  if (known.empty()) known = text.substr(0, kMaxNameBytes);
}

// Annotations of an OCI bundle, or Docker's labels.
void read_labels(Container& container, const Element& labels) {
  const auto take = [&](std::string& known, std::initializer_list<std::string_view> keys) {
    for (const std::string_view key : keys) learn(known, text_of(labels[key]));
  };
  take(container.name, {"io.kubernetes.cri.container-name", "io.kubernetes.container.name", "nerdctl/name"});
  take(container.image, {"io.kubernetes.cri.image-name", "io.kubernetes.cri-o.ImageName"});
  take(container.pod, {"io.kubernetes.cri.sandbox-name", "io.kubernetes.pod.name"});
  take(container.pod_namespace, {"io.kubernetes.cri.sandbox-namespace", "io.kubernetes.pod.namespace"});
}

// The config.json that runc or crun was given.
bool read_bundle(Container& container, const std::string& folder, uid_t owner = 0) {
  const JsonFile config(folder + "/config.json", owner);
  if (!config.root().is_object()) return false;
  read_labels(container, config.root()["annotations"]);
  container.volumes.clear();
  for (const Element& mount : items_of(config.root()["mounts"])) {
    const Volume volume{.inside = text_of(mount["destination"]), .on_host = text_of(mount["source"])};
    // A source can also be a filesystem's name, such as tmpfs.
    if (!volume.on_host.starts_with('/') || volume.inside.empty()) continue;
    if (container.volumes.size() + volume.inside.size() + volume.on_host.size() <= kMaxVolumesBytes)
      append_volume(container.volumes, volume);
  }
  return true;
}

std::vector<std::string> names_in(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code gone;
  for (std::filesystem::directory_iterator entry(folder, gone), end; entry != end; entry.increment(gone))
    names.push_back(entry->path().filename());
  return names;
}

// A folder such as overlay-containers.
void read_storage_index(Container& container, const std::string& folder, uid_t owner) {
  for (const char* name : {"/containers.json", "/volatile-containers.json"}) {
    const JsonFile index(folder + name, owner);
    for (const Element& entry : items_of(index.root())) {
      if (text_of(entry["id"]) != container.id) continue;
      learn(container.name, text_of(entry["names"].at(0)));
      simdjson::dom::parser parser;
      learn(container.image, text_of(parser.parse(std::string(text_of(entry["metadata"])))["image-name"]));
    }
  }
}

// systemd puts a user's containers below user.slice/user-UID.slice. 0 for the system's.
uid_t user_of(std::string_view cgroup) {
  constexpr std::string_view kUsers = "/user.slice/user-";
  if (!cgroup.starts_with(kUsers)) return 0;
  cgroup.remove_prefix(kUsers.size());
  return parse_integer<uid_t>(cgroup.substr(0, cgroup.find('.'))).value_or(0);
}

std::string home_of(uid_t user) {
  std::array<char, 4096> room;
  passwd entry{};
  passwd* found = nullptr;
  getpwuid_r(user, &entry, room.data(), room.size(), &found);
  return found != nullptr ? entry.pw_dir : "";
}

}  // namespace

bool Runtimes::any_is_installed() const {
  const auto exists = [&](std::string_view path) { return access((root_ + std::string(path)).c_str(), F_OK) == 0; };
  return exists("/etc/containers") || exists(kStorage) || exists("/var/lib/docker") ||
         std::ranges::any_of(kContainerds, [&](const auto& folders) { return exists(folders.first); });
}

bool Runtimes::ask_containerd(Container& container, std::string_view only_namespace) const {
  for (const auto& [running, lasting] : kContainerds) {
    const std::string bundles = fmt::format("{}{}/{}", root_, running, kBundles);
    for (const std::string& space : names_in(bundles)) {
      if (!only_namespace.empty() && space != only_namespace) continue;
      if (!read_bundle(container, fmt::format("{}/{}/{}", bundles, space, container.id))) continue;
      if (!container.image.empty() || lasting.empty() || space == "moby") return true;
      const Fd database = open_regular(fmt::format("{}{}/io.containerd.metadata.v1.bolt/meta.db", root_, lasting));
      learn(container.image, read_bolt_value(database, {"v1", space, "containers", container.id, "image"}));
      return true;
    }
  }
  return false;
}

void Runtimes::ask_docker(Container& container) const {
  const JsonFile daemon(root_ + "/etc/docker/daemon.json");
  for (const std::string_view data : {text_of(daemon.root()["data-root"]), std::string_view("/var/lib/docker"),
                                      std::string_view("/var/snap/docker/common/var-lib-docker")}) {
    if (data.empty()) continue;
    const JsonFile config(fmt::format("{}{}/containers/{}/config.v2.json", root_, data, container.id));
    read_labels(container, config.root()["Config"]["Labels"]);
    const std::string_view name = text_of(config.root()["Name"]);
    learn(container.name, name.substr(name.starts_with('/') ? 1 : 0));
    learn(container.image, text_of(config.root()["Config"]["Image"]));
  }
}

void Runtimes::ask_podman(Container& container, std::string_view cgroup) const {
  std::vector<std::pair<std::string, uid_t>> stores{{std::string(kRunningStorage), 0}, {std::string(kStorage), 0}};
  if (const uid_t user = user_of(cgroup)) stores.emplace_back(home_of(user) + "/.local/share/containers/storage", user);
  for (const auto& [store, owner] : stores) {
    for (const std::string& name : names_in(root_ + store)) {
      const std::string folder = fmt::format("{}{}/{}", root_, store, name);
      if (!name.ends_with("-containers") || access(fmt::format("{}/{}", folder, container.id).c_str(), F_OK) != 0)
        continue;
      read_bundle(container, fmt::format("{}/{}/userdata", folder, container.id), owner);
      read_storage_index(container, folder, owner);
    }
  }
}

std::optional<Container> Runtimes::container_at(std::string_view cgroup) const {
  const std::vector<std::string_view> names = split(cgroup, '/');
  if (names.size() < 2) return std::nullopt;
  Container container{.id = std::string(container_id_in(names.back()))};
  if (!container.id.empty()) {
    ask_containerd(container, {});
    ask_docker(container);
    ask_podman(container, cgroup);
    return container;
  }
  // containerd's own client takes any word for an id, and makes the cgroup /NAMESPACE/ID.
  container.id = names.back();
  if (names.size() != 3 || !ask_containerd(container, names[1])) return std::nullopt;
  learn(container.name, container.id);
  return container;
}

}  // namespace dio::capture
