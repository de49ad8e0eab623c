// `record` as a flight recorder, on a full disk, and killed.
#include <fcntl.h>
#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <set>

#include "base/fd.h"
#include "base/units.h"
#include "support/cli/fixture.h"
#include "support/servers/bulk_store.h"
#include "support/servers/fault_server.h"

namespace dio::test {
namespace {

using std::filesystem::exists;
using std::filesystem::file_size;
using testing::HasSubstr;

// Each BPF object that a process holds: the command that opens its kind by id, and its id.
using BpfObject = std::pair<bpf_cmd, uint32_t>;

std::set<BpfObject> bpf_objects_of(pid_t pid) {
  std::set<BpfObject> objects;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/" + std::to_string(pid) + "/fdinfo")) {
    const auto text = read_file(entry.path());  // it may have been closed since
    for (const std::string& line : lines_of(text ? *text : "")) {
      const auto id = [&] { return static_cast<uint32_t>(std::stoul(line.substr(line.find(':') + 1))); };
      if (line.starts_with("prog_id:")) objects.emplace(BPF_PROG_GET_FD_BY_ID, id());
      if (line.starts_with("map_id:")) objects.emplace(BPF_MAP_GET_FD_BY_ID, id());
      if (line.starts_with("link_id:")) objects.emplace(BPF_LINK_GET_FD_BY_ID, id());
    }
  }
  return objects;
}

bool is_loaded(const BpfObject& object) {
  bpf_attr attributes{};
  attributes.start_id = object.second;
  const Fd found(static_cast<int>(syscall(SYS_bpf, object.first, &attributes, sizeof attributes)));
  return found || errno != ENOENT;
}

class Endurance : public Recording {
 protected:
  static constexpr uint64_t kCalls = 5001;

  // Makes kCalls calls, several times what the file holds. Then waits for a line in the pipe "gate", and ends.
  Words flight_recorder(const Words& options) const {
    EXPECT_EQ(run({"mkfifo", folder / "gate"}).status, 0);
    return Words{tracer, "record", "--keep", "1MiB", "-e", "getxattr"} + options +
           Words{"--", "sh", "-c", "\"$0\" noise 5000 && echo made >&2 && read line <gate", workload};
  }
  void open_gate() const { put_file(folder / "gate", "\n"); }

  void expect_the_newest_part(const std::string& trace) const {
    EXPECT_LE(file_size(folder / trace), kMiB);
    const Fields totals = summary(trace);
    EXPECT_EQ(totals.at("complete"), "true");
    EXPECT_GT(number(totals, "events"), 100U);
    EXPECT_GT(number(totals, "lost_by_cause.overwritten"), 0U);
    EXPECT_EQ(number(totals, "events") + number(totals, "lost"), kCalls);
    EXPECT_EQ(events(trace).back().at("file.path"), folder / "last");
  }
};

TEST_F(Endurance, KeepHoldsTheNewestPartAndSavesItOnEachSigusr1) {
  Process recorder(flight_recorder({"--name", "mine"}), folder.path());
  ASSERT_TRUE(says(recorder, "made")) << recorder.err();
  for (const std::string number : {"1", "2"}) {
    const std::string snapshot = "trace.snapshot-" + number + ".dio";
    recorder.signal(SIGUSR1);
    ASSERT_TRUE(says(recorder, snapshot + ", after SIGUSR1")) << recorder.err();
    expect_the_newest_part(snapshot);
    EXPECT_EQ(summary(snapshot).at("trace.name"), "mine-snapshot-" + number);
    EXPECT_NE(summary(snapshot).at("trace.id"), summary().at("trace.id"));
  }
  open_gate();
  EXPECT_EQ(recorder.wait().status, 0);
  expect_the_newest_part("trace.dio");
}

TEST_F(Endurance, KeepAndItsSnapshotsHoldAnUnbrokenWindowOfAllCpus) {
  constexpr uint64_t kHops = 30'000;
  Process recorder({tracer, "record", "--keep", "1MiB", "-e", "getxattr", "--", workload, "hop", std::to_string(kHops)},
                   folder.path());
  ASSERT_TRUE(eventually([&] { return recorder.out() == "made\n"; })) << recorder.err();
  recorder.signal(SIGUSR1);
  ASSERT_TRUE(says(recorder, "after SIGUSR1")) << recorder.err();
  put_file(folder / "stop", "");
  ASSERT_EQ(recorder.wait().status, 0);
  for (const char* trace : {"trace.dio", "trace.snapshot-1.dio"}) {
    const std::vector<Fields> held = events(trace);
    ASSERT_FALSE(held.empty()) << trace;
    uint64_t expected = kHops - held.size();
    EXPECT_EQ(number(summary(trace), "lost_by_cause.overwritten"), expected) << trace;
    EXPECT_EQ(summary(trace).at("complete"), "true");
    for (const Fields& event : held)
      ASSERT_EQ(std::stoull(event.at("file.path").substr(folder.path().size() + 1)), expected++) << trace;
  }
}

TEST_F(Endurance, PrintSaysHowManyEventsKeepOverwroteBeforeIt) {
  ASSERT_EQ(run({"mkfifo", folder / "pager"}).status, 0);
  const Fd pager(open((folder / "pager").c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  Process recorder(
      {"sh", "-c", R"(exec "$0" record --print --keep 1MiB -e getxattr "$1" noise 5000 2>pager)", tracer, workload},
      folder.path());
  ASSERT_TRUE(
      eventually([&] { return dio({"summary", "--json"}).out.find(R"("complete":true)") != std::string::npos; }));
  fcntl(pager.get(), F_SETFL, 0);
  const std::string printed = must(read_all(pager.get(), "the pager", 1 << 24));
  const auto is_event = [](const std::string& line) { return line.find("getxattr(") != std::string::npos; };
  const uint64_t missed = kCalls - static_cast<uint64_t>(std::ranges::count_if(lines_of(printed), is_event));
  EXPECT_TRUE(printed.find(format_count(missed, "event") + " overwritten before they were printed") !=
              std::string::npos);
}

TEST_F(Endurance, ASigusr1AfterTheRecordingsEndSparesTheCommand) {
  Process recorder({tracer, "record", "--keep", "1MiB", "--duration", "100ms", "--", workload, "tick"}, folder.path());
  ASSERT_TRUE(says(recorder, "continues untraced")) << recorder.err();
  recorder.signal(SIGUSR1);
  ASSERT_TRUE(says(recorder, "no snapshot was saved")) << recorder.err();
  put_file(folder / "stop", "");
  EXPECT_EQ(recorder.wait().status, 0);
}

TEST_F(Endurance, SnapshotOnSavesTheSlowCallAndNothingWithoutOne) {
  ASSERT_EQ(dio({"record", "--keep", "1MiB", "--snapshot-on", "1h", "--", workload, "family"}).status, 0);
  EXPECT_FALSE(exists(folder / "trace.snapshot-1.dio"));
  const std::string script = "sleep 1 | cat; exec \"$0\" tick";
  Process recorder({tracer, "record", "--keep", "1MiB", "--snapshot-on", "100ms", "--snapshot-calls", "all", "--type",
                    "pipe", "--", "sh", "-c", script, workload},
                   folder.path());
  ASSERT_TRUE(says(recorder, "trace.snapshot-1.dio, after read by cat")) << recorder.err();
  EXPECT_THAT(dio({"show", "trace.snapshot-1.dio", "--min-latency", "100ms"}).out, HasSubstr("<cat> "));
}

TEST_F(Endurance, KeepDoesNotWaitForAStalledExporterAndCountsWhatItDropped) {
  BulkStore store;
  std::atomic<bool> stalled = true;
  const FaultServer server([&](Peer& peer, size_t /*number*/) {
    eventually([&] { return !stalled; });
    if (peer.request().target.starts_with("/_bulk")) return store.serve(peer);
    if (peer.request().method != "GET") return peer.reply(200, "{}");
    peer.reply(404, error_json(404, "index_not_found_exception", "no such index"));
  });
  Process recorder(flight_recorder({"--es", server.url()}), folder.path());
  ASSERT_TRUE(says(recorder, "made")) << recorder.err();
  open_gate();
  ASSERT_TRUE(says(recorder, "next: ")) << recorder.err();
  expect_the_newest_part("trace.dio");
  EXPECT_EQ(store.size(), 0U);
  stalled = false;
  const Finished finished = recorder.wait();
  EXPECT_EQ(finished.status, 0) << finished.err;
  const auto is_event = [](const auto& document) { return document.second.find("\"sequence\":") != std::string::npos; };
  const auto shipped = static_cast<uint64_t>(std::ranges::count_if(store.documents(), is_event));
  EXPECT_GE(shipped, number(summary(), "events"));
  EXPECT_THAT(finished.err, HasSubstr(format_count(kCalls - shipped) + " overwritten before they were exported"));
}

TEST_F(Endurance, KeepGoesOnWithADeadBackend) {
  const Port closed;
  Process recorder(flight_recorder({"--es", closed.authority()}), folder.path());
  ASSERT_TRUE(says(recorder, "made")) << recorder.err();
  open_gate();
  const Finished finished = recorder.wait();
  EXPECT_EQ(finished.status, 125);
  EXPECT_THAT(finished.err, HasSubstr("--keep overwrote " + format_count(number(summary(), "lost"))));
  expect_the_newest_part("trace.dio");
}

TEST_F(Endurance, AFullDiskEndsTheRecordingAndNotTheCommand) {
  const std::string script =
      "mkdir small && mount -t tmpfs -o size=2m none small &&"
      " \"$0\" record -o small/trace.dio --min-free 0 -- \"$1\" flood && cp small/trace.dio .";
  Process recorder({"unshare", "-m", "sh", "-c", script, tracer, workload}, folder.path());
  ASSERT_TRUE(says(recorder, "continues untraced")) << recorder.err();
  put_file(folder / "stop", "");
  const Finished finished = recorder.wait();
  ASSERT_EQ(finished.status, 0) << finished.err;
  EXPECT_EQ(finished.out, "finished\n");
  EXPECT_THAT(finished.err, HasSubstr("recording stopped"));
  const Fields totals = summary();
  EXPECT_THAT(totals.at("trace.stop_reason"), testing::ContainsRegex("space|free"));
  EXPECT_FALSE(totals.contains("damage.0"));
  EXPECT_GT(number(totals, "events"), 100U);
  EXPECT_EQ(events().size(), number(totals, "events"));
}

TEST_F(Endurance, AKilledTracerLeavesAllButTheLastSecondAndNothingInTheKernel) {
  Process recorder({tracer, "record", "--", workload, "tick"}, folder.path());
  const std::string ticks = folder / "ticks";
  ASSERT_TRUE(eventually([&] { return exists(ticks) && file_size(ticks) > 50; })) << recorder.err();
  const std::set<BpfObject> objects = bpf_objects_of(recorder.pid());
  for (const bpf_cmd kind : {BPF_PROG_GET_FD_BY_ID, BPF_MAP_GET_FD_BY_ID})
    ASSERT_GT(std::ranges::count(objects, kind, &BpfObject::first), 0);
  ASSERT_TRUE(std::ranges::all_of(objects, is_loaded));

  const size_t a_second_before = file_size(ticks);
  sleep(1);
  recorder.signal(SIGKILL);
  EXPECT_TRUE(eventually([&] { return std::ranges::none_of(objects, is_loaded); }));
  EXPECT_EQ(summary().at("complete"), "false");
  EXPECT_EQ(summary().at("recording"), "false");
  EXPECT_THAT(dio({"summary"}).out, HasSubstr("INCOMPLETE"));
  EXPECT_THAT(dio({"show"}).err, HasSubstr("incomplete"));
  EXPECT_GE(written().size(), a_second_before);

  put_file(folder / "stop", "");
  EXPECT_TRUE(eventually([&] { return recorder.out() == "finished\n"; }));
}

}  // namespace
}  // namespace dio::test
