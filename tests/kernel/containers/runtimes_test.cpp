// --container and --pod with real Podman, containerd and Docker. Each recording sees all that a test does, since
// starting one takes seconds in a guest.
#include <filesystem>

#include "cri.h"
#include "fixture.h"

namespace dio::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string write_of(const std::string& container, const std::string& path, const std::string& pod = "/") {
  return pod + " " + container + " " + kWorkloadImage + " " + path;
}

const Words kRecord = {"record", "--stacks", "all", "-e", "pwrite64"};

// Options for podman run or docker run that give the tracer what the DaemonSet gives it.
Words as_in_daemonset(const Words& runtime_folders) {
  Words options{"--pid=host", "--cgroupns=host", "--cap-drop=ALL", "--read-only", "-v", "/traces:/traces"};
  for (const std::string& name : daemonset_values("add")) options.push_back("--cap-add=" + name);
  for (const std::string& folder : runtime_folders) options = options + Words{"-v", folder + ":" + folder + ":ro"};
  return options;
}

TEST(Podman, ContainersAreTracedByNameFromOutsideAndFromOurImage) {
  const Words podman{"podman", "--cgroup-manager=cgroupfs", "--events-backend=none", "--storage-driver=overlay"};
  const Words run = podman + Words{"run", "--network=host"};
  for (const char* image : {"/workload.tar", "/tracer.tar"}) must_run(podman + Words{"load", "-i", image});

  Recorder outside(Words{"/dio-trace"} + kRecord + Words{"--container", "db", "-o", "/traces/outside.dio"});
  EXPECT_THAT(outside.messages(), HasSubstr("no container 'db' is running; it will be traced when it starts"));
  Recorder inside(run + as_in_daemonset({"/var/lib/containers"}) +
                  Words{"--security-opt=seccomp=unconfined", kTracerImage} + kRecord +
                  Words{"--container", "db", "--container", "other", "-P", "/volumes/a", "-o", "inside.dio"});
  must_run(run + Words{"--name", "db", "-v", "/volumes/a:/data", kWorkloadImage, "/data/one", "/private"});
  must_run(run + Words{"--rm", "--name", "other", "-v", "/volumes/b:/data", kWorkloadImage, "/data/two"});
  must_run(podman + Words{"start", "--attach", "db"});
  outside.stop();
  inside.stop();

  const std::string in_volume = write_of("db", "/data/one");
  const std::string beside = write_of("db", "/private");
  EXPECT_THAT(writes_in("/traces/outside.dio"), ElementsAre(in_volume, beside, in_volume, beside));
  EXPECT_THAT(writes_in("/traces/outside.dio", {"-P", "/volumes/a/one"}), ElementsAre(in_volume, in_volume));
  EXPECT_THAT(writes_in("/traces/inside.dio"), ElementsAre(in_volume, in_volume));
}

class Containerd : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    put_file("/containerd.toml", std::string("version = 2\n[plugins.\"io.containerd.grpc.v1.cri\"]\n") +
                                     "disable_apparmor = true\nsandbox_image = \"" + kWorkloadImage + "\"\n");
    daemon = new Process({"containerd", "--config", "/containerd.toml"});
    ASSERT_TRUE(eventually([] { return daemon->err().find("successfully booted") != std::string::npos; }))
        << daemon->err();
  }
  static void TearDownTestSuite() { delete daemon; }

  static inline Process* daemon = nullptr;
};

TEST_F(Containerd, PodsAreTracedAsTheyStartAndRestartFromOutsideAndFromTheDaemonSet) {
  for (const char* image : {"/workload.tar", "/tracer.tar"})
    must_run({"ctr", "-n", "k8s.io", "images", "import", image});
  const Pod neighbour = run_pod("other", "db-0");

  Recorder outside(Words{"/dio-trace"} + kRecord +
                   Words{"--pod", "shop/db-0", "--container", "plain", "-o", "/traces/outside.dio"});
  EXPECT_THAT(outside.messages(), HasSubstr("'other/db-0' is the most alike"));
  PodContainer agent{.name = "dio-trace",
                     .image = kTracerImage,
                     .arguments = daemonset_values("args") + Words{"--stacks", "all", "-e", "pwrite64"},
                     .capabilities = daemonset_values("add")};
  const Words paths = daemonset_values("mountPath");
  const Words host_paths = daemonset_values("path");
  for (size_t index = 0; index < paths.size(); ++index) {
    std::filesystem::create_directories(host_paths.at(index));
    (daemonset_values("readOnly").at(index) == "true" ? agent.read_only : agent.writable)
        .emplace_back(paths[index], host_paths[index]);
  }
  const std::string agent_id = start_in_pod(run_pod("monitoring", "dio-trace", true), agent);
  ASSERT_TRUE(eventually(
      [&] { return get_file("/logs/dio-trace").find("Ctrl-C stops") != std::string::npos || !is_running(agent_id); }));
  ASSERT_TRUE(is_running(agent_id)) << get_file("/logs/dio-trace");

  const auto run_in = [](const Pod& pod, const std::string& file, int attempt) {
    const std::string id = start_in_pod(pod, {.name = "app",
                                              .image = kWorkloadImage,
                                              .arguments = {file},
                                              .writable = {{"/data", "/volumes/a"}},
                                              .attempt = attempt});
    EXPECT_TRUE(eventually([&] { return !is_running(id); }));
  };
  const Pod pod = run_pod("shop", "db-0");
  run_in(pod, "/data/first", 0);
  run_in(neighbour, "/data/stranger", 0);
  run_in(pod, "/data/restarted", 1);
  must_run({"ctr", "images", "import", "/workload.tar"});
  must_run({"ctr", "run", "--rm", kWorkloadImage, "plain", "/workload", "/data/ctr"});
  outside.stop();
  stop_container(agent_id);

  const std::string first = write_of("app", "/data/first", "shop/db-0");
  const std::string restarted = write_of("app", "/data/restarted", "shop/db-0");
  const std::string plain = write_of("plain", "/data/ctr");
  EXPECT_THAT(writes_in("/traces/outside.dio"), ElementsAre(first, restarted, plain));
  EXPECT_THAT(writes_in("/var/lib/dio-trace/flight.dio"),
              ElementsAre(first, write_of("app", "/data/stranger", "other/db-0"), restarted,
                          "/ plain  /data/ctr"))  // its image is only in containerd's database, which is not mounted
      << get_file("/logs/dio-trace");
}

TEST_F(Containerd, DockersContainersAreTracedAndGuardedByName) {
  const Process docker({"dockerd", "--containerd", "/run/containerd/containerd.sock", "--iptables=false",
                        "--ip-forward=false", "--bridge=none"});
  ASSERT_TRUE(
      eventually([&] { return docker.err().find("API listen") != std::string::npos || !docker.running(); }, 180));
  ASSERT_TRUE(docker.running()) << docker.err();
  must_run({"docker", "load", "-i", "/workload.tar"});
  must_run({"docker", "run", "-d", "--network=host", "--name", "shop", "-v", "orders:/data", kWorkloadImage});

  const std::string volume = "/var/lib/docker/volumes/orders";
  put_file("/rules.toml", "[[rule]]\npath = '" + volume + "/_data/order'\naction = 'deny'\n");
  Recorder outside(Words{"/dio-trace"} + kRecord +
                   Words{"--container", "shop", "-P", volume, "--guard", "/rules.toml", "-o", "/traces/outside.dio"});
  EXPECT_THAT(outside.messages(), testing::Not(HasSubstr("no container")));
  const Words files{"/private", "/data/order"};
  EXPECT_EQ(must_run(Words{"docker", "exec", "shop", "/workload"} + files + Words{"--ring"} + files),
            "/private ok\n/data/order EACCES\n");
  outside.stop();
  EXPECT_THAT(writes_in("/traces/outside.dio"), ElementsAre(write_of("shop", "/data/order")));
}

}  // namespace
}  // namespace dio::test
