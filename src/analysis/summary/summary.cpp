#include "analysis/summary/summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "analysis/stats/directories.h"
#include "analysis/stats/subtotals.h"
#include "analysis/stats/top_table.h"
#include "base/clock.h"
#include "base/errors.h"

namespace dio {
namespace {

struct FileRow {
  stats::Figures figures;

  uint64_t weight() const { return figures.total_ns; }
  void merge(const FileRow& other) { figures.merge(other.figures); }
};

struct TaskRow : TaskSummary {
  int64_t named_ns = INT64_MIN;

  uint64_t weight() const { return figures.total_ns; }
  void merge(const TaskRow& other) {
    major_faults += other.major_faults;
    add({.figures = other.figures, .last_ns = other.named_ns}, other.pid, other.tid, other.name, other.title);
  }
  void add(const stats::Subtotal& more, uint32_t its_pid, uint32_t its_tid, std::string_view its_name,
           std::string_view its_title) {
    figures.merge(more.figures);
    if (more.last_ns < named_ns) return;
    std::tie(named_ns, pid, tid, name, title) = std::tie(more.last_ns, its_pid, its_tid, its_name, its_title);
  }
};

struct FaultRow : TaskRow {
  uint64_t weight() const { return major_faults; }
};

std::string describe(const File* file) {
  if (file == nullptr) return {};
  if (!file->path.empty() || !file->label.empty()) return std::string(file->path.empty() ? file->label : file->path);
  return file->type == FileType::unknown ? "" : fmt::format("{}:[{}]", name_of(file->type), file->inode);
}

bool is_faults(const Event& event) {
  return event.call->source == Source::process && event.call->name == "major_faults";
}

template <class Table>
Ranking<TaskSummary> rank_tasks(const Table& table, size_t top) {
  Ranking<TaskSummary> ranking{{}, table.size(), table.approximate(), table.error()};
  for (const auto& entry : table.top(top)) ranking.top.push_back(entry.second);
  return ranking;
}

// One worker's part of a summary.
class alignas(64) Summarizer {
 public:
  explicit Summarizer(const SummaryOptions& options) : options_(options) {}

  void add(const EventBatch& batch, const Filter& filter) {
    const uint64_t on_rings = events_on_rings();
    subtotals_.sum(batch, [&](const Event& event, stats::Outcome outcome) {
      add_event(event, outcome);
      if (is_faults(event) && batch.unfiltered.empty()) add_faults(event);
    });
    // A fault has no file, result or latency, so a filter on those says nothing about it.
    for (const Event& event : batch.unfiltered) {
      if (is_faults(event) && filter.matches_time_and_task(event)) add_faults(event);
    }
    // A second pass, so that a batch without rings pays nothing for them.
    if (events_on_rings() != on_rings) uring_.add(batch.events, options_.table_size);
    for (size_t index = 0; index < batch.files.size(); ++index) add_file(batch.files[index], subtotals_.files[index]);
    for (size_t index = 0; index < batch.threads.size(); ++index) {
      add_thread(batch.threads[index], subtotals_.threads[index]);
    }
  }

  void add_in_flight(const Event& event) {
    ++in_flight_.count;
    keep_in_flight({event.call, event.thread->pid, event.thread->tid, std::string(event.thread->name),
                    describe(event.file), event.time_ns, event.duration_ns});
  }

  void merge(const Summarizer& other) {
    for (size_t id = 0; id < calls_.size(); ++id) {
      if (other.calls_[id].call == nullptr) continue;
      calls_[id].call = other.calls_[id].call;
      calls_[id].events.merge(other.calls_[id].events);
    }
    first_ns_ = std::min(first_ns_, other.first_ns_);
    last_ns_ = std::max(last_ns_, other.last_ns_);
    on_files_ += other.on_files_;
    with_path_ += other.with_path_;
    waits_.merge(other.waits_);
    stacks_.merge(other.stacks_);
    files_.merge(other.files_);
    directories_.merge(other.directories_);
    processes_.merge(other.processes_);
    threads_.merge(other.threads_);
    faults_.merge(other.faults_);
    uring_.merge(other.uring_, options_.table_size);
    in_flight_.count += other.in_flight_.count;
    for (const CallInFlight& call : other.in_flight_.top) keep_in_flight(call);
  }

  void fill(Summary& summary) const {
    stats::Distribution total;
    for (const auto& [call, events] : calls_) {
      if (call == nullptr) continue;
      summary.calls.push_back({call, events.figures()});
      total.merge(events);
    }
    std::ranges::sort(summary.calls, std::greater{}, [](const CallSummary& row) {
      return std::tuple(row.figures.total_ns, row.figures.count, -row.call->id);
    });
    summary.total = total.figures();
    summary.events = summary.total.count;
    if (summary.events != 0) std::tie(summary.first_ns, summary.last_ns) = std::tie(first_ns_, last_ns_);
    summary.events_on_files = on_files_;
    summary.events_on_files_with_path = with_path_;
    summary.files = {{}, files_.size(), files_.approximate(), files_.error()};
    for (const auto& [path, row] : files_.top(options_.top)) summary.files.top.push_back({path, row.figures});
    stats::DirectoryTree<FileRow> tree;
    for (const auto& [path, row] : directories_.top(directories_.size())) tree.add(path, row);
    const auto ranked = tree.ranked();
    summary.directories = {{}, ranked.size(), directories_.approximate(), directories_.error()};
    for (const auto* entry : std::span(ranked).first(std::min(ranked.size(), options_.top)))
      summary.directories.top.push_back({entry->first, entry->second.total.figures});
    summary.processes = rank_tasks(processes_, options_.top);
    summary.threads = rank_tasks(threads_, options_.top);
    summary.major_faults = rank_tasks(faults_, options_.top);
    summary.waits = waits_;
    summary.stacks = stacks_;
    summary.in_flight = in_flight_;
    if (events_on_rings() != 0) summary.io_uring = uring_;
  }

 private:
  struct CallRow {
    const Call* call = nullptr;
    stats::Distribution events;
  };

  uint64_t events_on_rings() const {
    uint64_t count = 0;
    for (const CallSpec& call : calls()) count += is_on_ring(call) ? calls_[call.id].events.sums.count : 0;
    return count;
  }

  void add_event(const Event& event, stats::Outcome outcome) {
    CallRow& row = calls_[event.call->id];
    row.call = event.call;
    row.events.add(event, outcome);
    waits_.add(event, outcome);
    stacks_.add(event);
    if (event.file != nullptr && event.file->type == FileType::file) {
      ++on_files_;
      if (!event.file->path.empty() && !event.file->path_truncated) ++with_path_;
    }
    if (event.has(Event::kUnfinished) && event.duration_ns > kSecond) add_in_flight(event);
  }

  void add_faults(const Event& event) {
    const Argument* count = event.find(Arg::count);
    if (count == nullptr || count->number == 0) return;
    const Thread& thread = *event.thread;
    FaultRow& row = faults_[thread.pid];
    row.major_faults += count->number;
    row.add({.last_ns = event.time_ns}, thread.pid, 0, thread.process_name, thread.title);
  }

  void add_file(const File& file, const stats::Subtotal& subtotal) {
    if (subtotal.empty()) return;
    key_ = stats::directory_for(file);
    if (!key_.empty()) directories_[key_].figures.merge(subtotal.figures);
    key_ = stats::file_name(&file);
    if (options_.file_key != nullptr) key_ = options_.file_key(key_);
    if (!key_.empty()) files_[key_].figures.merge(subtotal.figures);
  }

  void add_thread(const Thread& thread, const stats::Subtotal& subtotal) {
    if (subtotal.empty()) return;
    first_ns_ = std::min(first_ns_, subtotal.first_ns);
    last_ns_ = std::max(last_ns_, subtotal.last_ns);
    threads_[uint64_t{thread.pid} << 32 | thread.tid].add(subtotal, thread.pid, thread.tid, thread.name, thread.title);
    processes_[thread.pid].add(subtotal, thread.pid, 0, thread.process_name, thread.title);
  }

  void keep_in_flight(const CallInFlight& call) {
    std::vector<CallInFlight>& longest = in_flight_.top;
    const auto rank = [](const CallInFlight& each) { return std::tuple(each.duration_ns, each.tid); };
    longest.insert(std::ranges::upper_bound(longest, rank(call), std::greater{}, rank), call);
    if (longest.size() > options_.top) longest.pop_back();
  }

  SummaryOptions options_;
  std::vector<CallRow> calls_{call_id_limit()};  // by Call::id
  int64_t first_ns_ = INT64_MAX;
  int64_t last_ns_ = INT64_MIN;
  uint64_t on_files_ = 0;
  uint64_t with_path_ = 0;
  TopTable<std::string, FileRow> files_{options_.table_size};
  TopTable<std::string, FileRow> directories_{options_.table_size};  // without those below them
  TopTable<uint32_t, TaskRow> processes_{options_.table_size};
  TopTable<uint64_t, TaskRow> threads_{options_.table_size};
  TopTable<uint32_t, FaultRow> faults_{options_.table_size};
  stats::WaitTotals waits_;
  stats::StackCounts stacks_;
  UringSummary uring_;
  Ranking<CallInFlight> in_flight_;
  stats::Subtotals subtotals_;
  std::string key_;
};

}  // namespace

Result<Summary> summarize(EventSource& source, const SummaryOptions& options) {
  std::vector<Summarizer> parts(source.workers(), Summarizer(options));
  DIO_TRY(
      source.each_batch([&](size_t worker, const EventBatch& batch) { parts[worker].add(batch, source.filter()); }));
  Summarizer& whole = parts.front();
  for (const Summarizer& part : std::span(parts).subspan(1)) whole.merge(part);
  DIO_TRY(source.each_in_flight([&](const Event& event) { whole.add_in_flight(event); }));

  DIO_ASSIGN(stats::SampleTotals samples, stats::total_samples(source, options.table_size));
  for (auto* list : {&samples.device_users, &samples.threads}) list->resize(std::min(list->size(), options.top));

  Summary summary{
      .info = source.info(), .health = source.health(), .narrowed = source.narrowed(), .samples = std::move(samples)};
  whole.fill(summary);
  return summary;
}

}  // namespace dio
