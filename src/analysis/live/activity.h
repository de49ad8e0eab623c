// What calls add up to by file, directory, process, thread or call, with each row's latency, waits and cache hits.
#pragma once

#include <array>

#include "analysis/source.h"
#include "analysis/stats/subtotals.h"
#include "analysis/stats/top_table.h"
#include "model/waits.h"

namespace dio::live {

enum class Group : uint8_t { files, directories, processes, threads, calls };
inline constexpr size_t kGroups = 5;

struct ActivityRow {
  std::string name;  // raw bytes; of a task, the last that it had
  uint32_t pid = 0;
  uint32_t tid = 0;
  stats::Figures figures;
  SparseHistogram durations;
  Waits waits;
  uint64_t cache_hits = 0;  // of the calls whose reads from disk are known
  uint64_t cache_misses = 0;

  uint64_t weight() const { return figures.total_ns; }
  void merge(const ActivityRow& other);
};

class Activity {
 public:
  explicit Activity(std::span<const Group> wanted);

  void add(const EventBatch& batch);

  const stats::Figures& total() const { return total_; }
  // In any order, with percentiles. A directory has all that is below it.
  std::vector<ActivityRow> rows(Group group) const;
  // Whether there were too many to hold, so that the lightest are missing and others may be too low.
  bool is_approximate(Group group) const { return table(group).approximate(); }

 private:
  using Table = TopTable<std::string, ActivityRow>;

  const Table& table(Group group) const { return tables_[static_cast<size_t>(group)]; }
  bool wants(Group group) const { return wanted_[static_cast<size_t>(group)]; }
  void credit(Group group, const std::string& key, const ActivityRow& row);

  std::array<bool, kGroups> wanted_{};
  std::vector<Table> tables_;
  stats::Figures total_;
  stats::Subtotals subtotals_;
};

}  // namespace dio::live
