// Layouts and faults that the guest with real runtimes does not show, and the choice of containers by name.
#include <fcntl.h>

#include <filesystem>

#include "capture/containers/bolt.h"
#include "capture/containers/selection.h"
#include "model/containers.h"
#include "support/bolt_sample.h"
#include "support/checks.h"
#include "support/files.h"

namespace dio::test {
namespace {

using capture::Container;
using capture::ContainerSelection;
using testing::ElementsAre;
using testing::HasSubstr;

const std::string kId = "db" + std::string(62, '1');

class RuntimeFiles : public testing::Test {
 protected:
  void put(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(root / path).parent_path());
    put_file(root / path, text);
  }
  Container at(const std::string& cgroup) const { return capture::Runtimes(root.path()).container_at(cgroup).value(); }

  TempDir root;
};

TEST_F(RuntimeFiles, OfCriONameThePod) {
  put("run/containers/storage/overlay-containers/" + kId + "/userdata/config.json", R"({"annotations": {
    "io.kubernetes.container.name": "app", "io.kubernetes.pod.name": "db-0", "io.kubernetes.pod.namespace": "shop",
    "io.kubernetes.cri-o.ImageName": "shop/db:7"},
    "mounts": [{"destination": "/tmp", "source": "tmpfs"}, {"destination": "/data/", "source": "/srv//a"}]})");
  const Container container = at("/kubepods.slice/crio-" + kId + ".scope");
  EXPECT_THAT((std::array{container.id, container.name, container.image, container.pod, container.pod_namespace}),
              ElementsAre(kId, "app", "shop/db:7", "db-0", "shop"));
  EXPECT_EQ(container.volumes, std::string("/data\0/srv/a\0", 13));
}

TEST_F(RuntimeFiles, OfDockerAreFoundInItsDataRoot) {
  put("etc/docker/daemon.json", "{\"data-root\": \"/big\"}\r\n");
  put("big/containers/" + kId + "/config.v2.json", R"({"Name": "/db", "Config": {"Image": "redis", "Labels": null}})");
  const Container container = at("/system.slice/docker-" + kId + ".scope");
  EXPECT_EQ(container.name + " " + container.image, "db redis");
}

TEST_F(RuntimeFiles, ThatAreMalformedLeaveTheId) {
  const std::string store = "var/lib/containers/storage/overlay-containers/";
  for (const char* text : {"", "{", "[]", "[7, {}]", R"({"annotations": 7, "mounts": [7, {"source": "/a"}]})"}) {
    put(store + kId + "/userdata/config.json", text);
    put(store + "containers.json", text);
    const Container container = at("/libpod-" + kId);
    EXPECT_EQ(container.id + container.name, kId) << text;
    EXPECT_EQ(container.volumes, "") << text;
  }
  EXPECT_FALSE(capture::Runtimes(root.path()).container_at("/system.slice/cron.service"));
}

TEST_F(RuntimeFiles, InBoltAreReadFromTheNewestTree) {
  const auto read = [&](const std::string& bytes, std::initializer_list<std::string_view> path) {
    put("meta.db", bytes);
    return capture::read_bolt_value(Fd(open((root / "meta.db").c_str(), O_RDONLY | O_CLOEXEC)), path);
  };
  EXPECT_EQ(read(bolt_database(), {"v1", "image"}), "redis");
  EXPECT_EQ(read(bolt_database(), {"a"}), "first");
  EXPECT_EQ(read(bolt_database(), {"v2", "image"}), "");
}

ContainerSelection select(const std::string& word, const std::vector<Container>& running) {
  return must(ContainerSelection::make({.containers = {word}}, running));
}

TEST(ContainerSelections, PreferANameToTheStartOfAnId) {
  const Container stranger{.id = kId, .name = "web"};
  const Container named{.id = std::string(64, '2'), .name = "db"};
  EXPECT_FALSE(select("db", {stranger, named}).holds(stranger));
  EXPECT_TRUE(select("db", {stranger, named}).holds(named));
  for (const std::string& word : {std::string("DB1"), "containerd://" + kId, std::string("/web")})
    EXPECT_TRUE(select(word, {stranger, named}).holds(stranger)) << word;
  const std::vector<Container> twins{stranger, {.id = "db" + std::string(62, '3')}};
  EXPECT_THAT(failure(ContainerSelection::make({.containers = {"db"}}, twins)), HasSubstr("2 containers"));
}

TEST(ContainerSelections, TakeALaterContainerByItsNameOrAShortIdAndSaySo) {
  const ContainerSelection selection = select("db", {{.id = "7", .name = "dba"}});
  EXPECT_THAT(selection.warnings().at(0).hint, HasSubstr("'dba'"));
  EXPECT_TRUE(selection.holds({.id = "8", .name = "db"}));
  EXPECT_FALSE(selection.holds({.id = kId, .name = "web"}));
  EXPECT_TRUE(select(kId.substr(0, 12), {}).holds({.id = kId}));
}

TEST(ContainerSelections, TakeAPodOnlyInItsNamespace) {
  const ContainerSelection selection = must(ContainerSelection::make({.pods = {"Shop/DB-0"}}, {}));
  EXPECT_TRUE(selection.holds({.pod = "db-0", .pod_namespace = "shop"}));
  EXPECT_FALSE(selection.holds({.pod = "db-0", .pod_namespace = "other"}));
}

TEST(Volumes, LeadFromEitherSideToTheOther) {
  std::string volumes;
  for (const Volume& volume : {Volume{"/data", "/srv/a"}, {"/data/log", "/logs"}, {"/host", "/"}})
    append_volume(volumes, volume);
  EXPECT_EQ(path_on_host(volumes, "/data/x"), "/srv/a/x");
  EXPECT_EQ(path_on_host(volumes, "/data/log/x"), "/logs/x");
  EXPECT_EQ(path_on_host(volumes, "/host/etc"), "/etc");
  EXPECT_EQ(path_on_host(volumes, "/database"), "");
  EXPECT_THAT(paths_inside(volumes, "/srv"), ElementsAre("/data", "/host/srv"));
  EXPECT_THAT(paths_inside(volumes, "/srv/a/x"), ElementsAre("/data/x", "/host/srv/a/x"));
}

}  // namespace
}  // namespace dio::test
