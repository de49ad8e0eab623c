// The first pass of an aggregation.
#include <algorithm>
#include <deque>

#include "analysis/explore/file/aggregate.h"
#include "analysis/explore/file/grouper.h"
#include "analysis/explore/file/spill.h"
#include "base/errors.h"
#include "store/bytes.h"

namespace dio::explore {
namespace {

constexpr size_t kMinTableBytes = 128 << 10;

// One worker's groups.
struct alignas(64) Groups {
  struct Name {
    uint64_t key = 0;
    std::span<const std::string_view> values;
  };

  using Words = std::array<uint64_t, sizeof(Figures) / sizeof(uint64_t)>;

  explicit Groups(const Aggregation& aggregation)
      : grouper(aggregation), has_durations(stats::is_percentile(aggregation.order)) {}

  uint32_t append(const Name& name) {
    names.push_back(name);
    figures.emplace_back();
    if (has_durations) durations.emplace_back();
    bytes += sizeof(Name) + name.values.size_bytes() + sizeof(Figures) + kBytesForKey;
    return indexes[name.key] = static_cast<uint32_t>(figures.size() - 1);
  }

  void add_duration(uint32_t group, uint64_t duration_ns) {
    SparseHistogram& histogram = durations[group];
    const size_t before = histogram.counts.capacity();
    histogram.add(duration_ns);
    bytes += (histogram.counts.capacity() - before) * 2 * sizeof(uint64_t);
  }

  // Copies, since the block and its dictionary may be gone before the pass ends.
  template <class Text>
  std::span<const std::string_view> copy_values(size_t count, Text text_at) {
    std::pmr::polymorphic_allocator<> allocator(&memory);
    auto* const values = allocator.allocate_object<std::string_view>(count);
    for (size_t index = 0; index < count; ++index) {
      const std::string_view text = text_at(index);
      char* const copy = allocator.allocate_object<char>(text.size());
      bytes += text.size();
      std::construct_at(values + index, copy, text.copy(copy, text.size()));
    }
    return {values, count};
  }

  void clear() {
    indexes.clear();
    names.clear();
    figures.clear();
    repeated.clear();
    durations.clear();
    memory.release();
    bytes = 0;
  }

  void move_to(Spill& spill) {
    std::vector<std::vector<uint32_t>> partitions(Spill::kPartitions);
    for (uint32_t index = 0; const Name& name : names) partitions[name.key % Spill::kPartitions].push_back(index++);
    store::ByteWriter out;
    for (size_t partition = 0; partition < partitions.size(); ++partition, out.cut_to(0)) {
      for (const uint32_t index : partitions[partition]) {
        const auto share = repeated.find(names[index].key);
        out.number(names[index].key);
        for (const Figures& each : {figures[index], share != repeated.end() ? share->second : Figures()}) {
          for (const uint64_t word : std::bit_cast<Words>(each)) out.number(word);
        }
        for (const std::string_view value : names[index].values) out.text(value);
        if (!has_durations) continue;
        out.number(durations[index].counts.size());
        for (const auto& [bucket, times] : durations[index].counts) {
          out.number(bucket);
          out.number(times);
        }
      }
      spill.append(partition, out.view());
    }
    clear();
  }

  // Each has `count` values.
  void merge(std::string_view spilled, size_t count) {
    for (store::ByteReader in(spilled); !in.done();) {
      const uint64_t key = in.number();
      std::array<Words, 2> words;
      for (Words& each : words) std::ranges::generate(each, [&] { return in.number(); });
      const auto found = indexes.find(key);
      const auto next_text = [&](size_t) { return in.text(); };
      for (size_t index = 0; found != indexes.end() && index < count; ++index) in.text();
      const uint32_t own = found != indexes.end() ? found->second : append({key, copy_values(count, next_text)});
      figures[own].merge(std::bit_cast<Figures>(words[0]));
      if (words[1] != Words()) repeated[key].merge(std::bit_cast<Figures>(words[1]));
      for (uint64_t left = has_durations ? in.number() : 0; left != 0; --left) {
        const uint64_t bucket = in.number();
        durations[own].counts[bucket] += in.number();
      }
    }
  }

  void merge(const Groups& other) {
    for (size_t index = 0; index < other.names.size(); ++index) {
      const auto found = indexes.find(other.names[index].key);
      const uint32_t own = found != indexes.end() ? found->second : append(other.names[index]);
      figures[own].merge(other.figures[index]);
      if (has_durations) durations[own].merge(other.durations[index]);
    }
    for (const auto& [key, share] : other.repeated) repeated[key].merge(share);
  }

  Grouper grouper;
  ByHash<uint32_t> indexes;
  std::vector<Name> names;
  std::vector<Figures> figures;  // these add up to the total
  ByHash<Figures> repeated;      // by key
  bool has_durations;
  std::vector<SparseHistogram> durations;  // beside `figures`, to rank by a percentile
  std::pmr::monotonic_buffer_resource memory;
  size_t bytes = 0;
};

// When there are more groups than fit, they go to a temporary file, and are ranked a partition at a time.
class Ranker {
 public:
  Ranker(Scan& scan, const Aggregation& aggregation) : scan_(scan), asked_(aggregation) {}

  Result<RankedTable> run() {
    DIO_TRY(count());
    RankedTable ranked{{.total = {.figures = total_}, .more = groups_ > asked_.limit}, {}};
    for (auto& [key, row] : best_) {
      ranked.rows[key] = static_cast<uint32_t>(ranked.table.rows.size());
      ranked.table.rows.push_back(std::move(row));
    }
    return ranked;
  }

 private:
  Result<> count() {
    std::deque<Groups> workers;
    while (workers.size() < scan_.workers()) workers.emplace_back(asked_);
    DIO_TRY(scan_.run(asked_.selection, [&](const Scan::Batch& batch) { add(batch, workers[batch.worker]); }));
    Groups& all = workers[0];
    if (spill_.empty()) {
      for (size_t worker = 1; worker < workers.size(); ++worker) all.merge(workers[worker]);
      keep_best(all);
      return {};
    }
    for (Groups& groups : workers) groups.move_to(spill_);
    for (size_t partition = 0; partition < Spill::kPartitions; ++partition, all.clear()) {
      DIO_TRY(spill_.each(partition, [&](std::string_view spilled) { all.merge(spilled, asked_.group.size()); }));
      keep_best(all);
    }
    return {};
  }

  void add(const Scan::Batch& batch, Groups& groups) {
    if (groups.bytes > std::max(scan_.worker_bytes(), kMinTableBytes)) groups.move_to(spill_);
    const auto find = [&](uint64_t key, size_t event, uint64_t file) {
      if (const auto found = groups.indexes.find(key); found != groups.indexes.end()) return found->second;
      const auto value_at = [&](size_t index) { return groups.grouper.value_of(asked_.group[index], event, file); };
      return groups.append({key, groups.copy_values(asked_.group.size(), value_at)});
    };
    groups.grouper.start(batch.block);
    const Adder adder(batch.block, asked_.offsets);
    for (const TwoFileCall& call : batch.two_file_calls) {
      groups.grouper.credit(call, [&](uint64_t key, uint64_t file, const Figures& share, bool repeated) {
        const uint32_t group = find(key, call.event, file);
        (repeated ? groups.repeated[key] : groups.figures[group]).merge(share);
        if (groups.has_durations && share.count != 0 && adder.is_timed(call.event))
          groups.add_duration(group, share.total_ns);
      });
    }
    const auto only = groups.grouper.only_scope();
    if (only && !groups.has_durations && batch.block.sums[*only].events == batch.picks.size()) {
      const PackedBlock::EntrySums& sums = batch.block.sums[*only];
      for (size_t index = 0; const uint32_t group : groups.grouper.groups(sums.examples, groups.indexes, find)) {
        Figures entry = sums.figures[index++];
        if (!asked_.offsets) entry.max_offset = 0;
        groups.figures[group].merge(entry);
      }
      return;
    }
    const auto found = groups.grouper.groups(batch.picks, groups.indexes, find);
    Figures* const figures = groups.figures.data();
    for (size_t index = 0; index < found.size(); ++index) {
      adder.add(figures[found[index]], batch.picks[index]);
    }
    for (size_t index = 0; groups.has_durations && index < found.size(); ++index) {
      if (adder.is_timed(batch.picks[index])) groups.add_duration(found[index], adder.duration(batch.picks[index]));
    }
  }

  void keep_best(Groups& groups) {
    groups_ += groups.figures.size();
    for (const Figures& figures : groups.figures) total_.merge(figures);
    for (const auto& [key, share] : groups.repeated) groups.figures[groups.indexes[key]].merge(share);
    for (size_t index = 0; index < groups.durations.size(); ++index) {
      Figures& figures = groups.figures[index];
      for (const auto& [member, share] : stats::kPercentiles)
        figures.*member = groups.durations[index].quantile(share, figures.max_ns);
    }
    std::vector<std::pair<uint64_t, size_t>> order;
    order.reserve(groups.figures.size());
    for (const Figures& figures : groups.figures) order.emplace_back(value_of(figures, asked_.order), order.size());
    const size_t kept = std::min(asked_.limit, order.size());
    std::ranges::partial_sort(order, order.begin() + static_cast<ptrdiff_t>(kept), [&](const auto& a, const auto& b) {
      if (a.first != b.first) return a.first > b.first;
      return std::ranges::lexicographical_compare(groups.names[a.second].values, groups.names[b.second].values);
    });
    for (const auto& [value, index] : std::span(order).first(kept)) {
      const auto& [key, values] = groups.names[index];
      best_.emplace_back(key, Row{{values.begin(), values.end()}, groups.figures[index], {}});
    }
    std::ranges::sort(best_,
                      [&](const auto& a, const auto& b) { return ranks_before(a.second, b.second, asked_.order); });
    best_.resize(std::min(best_.size(), asked_.limit));
  }

  Scan& scan_;
  const Aggregation& asked_;
  Spill spill_;
  Figures total_;
  size_t groups_ = 0;
  std::vector<std::pair<uint64_t, Row>> best_;
};

}  // namespace

Result<RankedTable> rank_groups(Scan& scan, const Aggregation& aggregation) { return Ranker(scan, aggregation).run(); }

}  // namespace dio::explore
