#include "fixture.h"

#include <linux/magic.h>
#include <sys/vfs.h>
#include <sys/wait.h>

#include <algorithm>

#include "base/clock.h"
#include "base/errors.h"

namespace dio {

void PrintTo(const Finding& finding, std::ostream* out) { *out << finding_json(finding); }

namespace test {
namespace {

// The part of the shared tracer's file that one body made, as if it were a whole recording of a command.
class OneRun final : public EventSource {
 public:
  OneRun(const std::string& path, int64_t from_ns)
      : whole_(narrow(must(open_trace(path)), {.from_ns = from_ns})),
        info_{.start_ns = from_ns, .end_ns = wall_ns(), .exit_status = 0} {}

  const TraceInfo& info() const override { return info_; }
  TraceHealth health() const override { return {.ended = true, .lost = whole_->health().lost}; }
  bool narrowed() const override { return false; }
  size_t workers() const override { return whole_->workers(); }
  Result<> each_batch(const std::function<void(size_t, const EventBatch&)>& visit) override {
    return whole_->each_batch(visit);
  }
  Result<> each_in_time_order(const std::function<bool(const Event&)>& visit) override {
    return whole_->each_in_time_order(visit);
  }
  EventCursor cursor() override { return whole_->cursor(); }
  Result<> each_in_flight(const std::function<void(const Event&)>&) override { return {}; }
  SampleCursor samples() override { return whole_->samples(); }

 private:
  std::unique_ptr<EventSource> whole_;
  TraceInfo info_;
};

}  // namespace

Report Findings::report_of(const std::function<void()>& body, const ReportOptions& options) {
  Tracer& tracer = Tracer::shared();
  // Times in a trace are within a millisecond of the clock's.
  usleep(2000);
  const int64_t from_ns = wall_ns();
  usleep(2000);
  const auto child = tracer.start([&] {
    ok(chdir(dir.path().c_str()));
    body();
  });
  child->wait();
  tracer.await_targets();
  tracer.recording().flush();

  OneRun source(tracer.path(), from_ns);
  ReportOptions small_scale = options;
  for (const char* name : {"time-spent-min", "time-spent-share"}) small_scale.thresholds.try_emplace(name, 0);
  Report report = must(make_report(source, small_scale));
  calls_ = must(describe_evidence(source, report, [](const Event& event) { return std::string(event.call->name); }));
  return report;
}

std::vector<Finding> Findings::found(std::string_view id, const std::function<void()>& body,
                                     const ReportOptions& options) {
  std::vector<Finding> findings = report_of(body, options).findings;
  std::erase_if(findings, [&](const Finding& finding) { return finding.id != id; });
  return findings;
}

std::vector<std::string> Findings::evidence_of(const Finding& finding) const {
  std::vector<std::string> names(finding.evidence.size());
  std::ranges::transform(finding.evidence, names.begin(),
                         [&](const EventRef& event) { return calls_.at(event.sequence); });
  return names;
}

uint64_t figure(const Finding& finding, std::string_view name) {
  const auto found = std::ranges::find(finding.figures, name, &Figure::name);
  if (found == finding.figures.end()) throw std::runtime_error("there is no figure " + std::string(name));
  return found->value;
}

void PrintTo(const Twins& twins, std::ostream* out) { *out << twins.name; }

bool is_on_disk(const std::string& path) {
  struct statfs about{};
  return statfs(path.c_str(), &about) == 0 && about.f_type != TMPFS_MAGIC;
}

void repeat(size_t times, const std::function<void(size_t)>& body) {
  for (size_t index = 0; index < times; ++index) body(index);
}

void write_bytes(int fd, size_t count) { ok(write(fd, std::string(count, 'x').data(), count)); }

size_t read_bytes(int fd, size_t most) { return static_cast<size_t>(ok(read(fd, std::string(most, 0).data(), most))); }

}  // namespace test
}  // namespace dio
