#include "analysis/live/activity.h"

#include <fmt/core.h>

#include "analysis/stats/directories.h"
#include "analysis/trace_facts.h"
#include "model/calls.h"

namespace dio::live {
namespace {

constexpr size_t kTableSize = 16384;

// All but its figures.
void add_details(ActivityRow& row, const Event& event, stats::Outcome outcome) {
  if (outcome.read && event.has(Event::kHasDiskRead))
    ++(event.disk_read_bytes != 0 ? row.cache_misses : row.cache_hits);
  if (!outcome.timed) return;
  row.durations.add(event.duration_ns);
  if (has_waits(event)) row.waits.merge(waits_of(event));
}

}  // namespace

void ActivityRow::merge(const ActivityRow& other) {
  if (!other.name.empty()) std::tie(name, pid, tid) = std::tie(other.name, other.pid, other.tid);
  figures.merge(other.figures);
  durations.merge(other.durations);
  waits.merge(other.waits);
  cache_hits += other.cache_hits;
  cache_misses += other.cache_misses;
}

Activity::Activity(std::span<const Group> wanted) : tables_(kGroups, Table(kTableSize)) {
  for (const Group group : wanted) wanted_[static_cast<size_t>(group)] = true;
}

void Activity::credit(Group group, const std::string& key, const ActivityRow& row) {
  if (wants(group) && !key.empty()) tables_[static_cast<size_t>(group)][key].merge(row);
}

void Activity::add(const EventBatch& batch) {
  std::vector<ActivityRow> files(wants(Group::files) || wants(Group::directories) ? batch.files.size() : 0);
  std::vector<ActivityRow> threads(wants(Group::processes) || wants(Group::threads) ? batch.threads.size() : 0);
  HashMap<const Call*, ActivityRow> calls;
  subtotals_.sum(batch, [&](const Event& event, stats::Outcome outcome) {
    total_.add(event, outcome);
    if (!threads.empty())
      add_details(threads[static_cast<size_t>(event.thread - batch.threads.data())], event, outcome);
    if (wants(Group::calls)) {
      ActivityRow& row = calls[event.call];
      row.figures.add(event, outcome);
      add_details(row, event, outcome);
    }
    if (files.empty()) return;
    if (event.file != nullptr) add_details(files[static_cast<size_t>(event.file - batch.files.data())], event, outcome);
    if (event.file2 == nullptr || !stats::has_two_files(event) ||
        stats::file_name(event.file) == stats::file_name(event.file2))
      return;
    outcome.read = false;
    add_details(files[static_cast<size_t>(event.file2 - batch.files.data())], event, outcome);
  });
  for (const auto& [call, row] : calls) credit(Group::calls, call_name(*call), row);
  for (size_t index = 0; index < files.size(); ++index) {
    if (subtotals_.files[index].empty()) continue;
    files[index].figures = subtotals_.files[index].figures;
    credit(Group::files, std::string(stats::file_name(&batch.files[index])), files[index]);
    credit(Group::directories, std::string(stats::directory_for(batch.files[index])), files[index]);
  }
  for (size_t index = 0; index < threads.size(); ++index) {
    if (subtotals_.threads[index].empty()) continue;
    const Thread& thread = batch.threads[index];
    ActivityRow& row = threads[index];
    row.figures = subtotals_.threads[index].figures;
    std::tie(row.name, row.pid) = std::tie(thread.process_name, thread.pid);
    credit(Group::processes, std::to_string(thread.pid), row);
    std::tie(row.name, row.tid) = std::tie(thread.name, thread.tid);
    credit(Group::threads, fmt::format("{} {}", thread.pid, thread.tid), row);
  }
}

std::vector<ActivityRow> Activity::rows(Group group) const {
  std::vector<ActivityRow> rows;
  stats::DirectoryTree<ActivityRow> tree;
  for (auto& [key, row] : table(group).top(SIZE_MAX)) {
    if (group == Group::directories) {
      tree.add(key, row);
      continue;
    }
    if (row.pid == 0) row.name = key;
    rows.push_back(std::move(row));
  }
  for (const auto* entry : tree.ranked()) rows.emplace_back(entry->second.total).name = entry->first;
  for (ActivityRow& row : rows) {
    for (const auto& [member, share] : stats::kPercentiles)
      row.figures.*member = row.durations.quantile(share, row.figures.max_ns);
  }
  return rows;
}

}  // namespace dio::live
