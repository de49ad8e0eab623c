// An aggregation in two passes. The first sums all groups and ranks them. The second makes series and percentiles, for
// the total and the rows that were kept.
#include <algorithm>
#include <deque>

#include "analysis/explore/file/grouper.h"
#include "analysis/explore/file/spill.h"
#include "base/errors.h"
#include "store/bytes.h"

namespace dio::explore {
namespace {

using stats::Distribution;

constexpr size_t kMinTableBytes = 128 << 10;
constexpr size_t kMaxHistogramBytes = 32 << 10;

struct RankedTable {
  Table table;
  ByHash<uint32_t> rows;  // by a Grouper's key
};

// One worker's groups.
struct alignas(64) Groups {
  struct Name {
    uint64_t key = 0;
    std::span<const std::string_view> values;
  };

  using Words = std::array<uint64_t, sizeof(Figures) / sizeof(uint64_t)>;

  explicit Groups(const Aggregation& aggregation) : grouper(aggregation) {}

  uint32_t append(const Name& name) {
    names.push_back(name);
    figures.emplace_back();
    bytes += sizeof(Name) + name.values.size_bytes() + sizeof(Figures) + kBytesForKey;
    return indexes[name.key] = static_cast<uint32_t>(figures.size() - 1);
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
    }
  }

  void merge(const Groups& other) {
    for (size_t index = 0; index < other.names.size(); ++index) {
      const auto found = indexes.find(other.names[index].key);
      const uint32_t own = found != indexes.end() ? found->second : append(other.names[index]);
      figures[own].merge(other.figures[index]);
    }
    for (const auto& [key, share] : other.repeated) repeated[key].merge(share);
  }

  Grouper grouper;
  ByHash<uint32_t> indexes;
  std::vector<Name> names;
  std::vector<Figures> figures;  // these add up to the total
  ByHash<Figures> repeated;      // by key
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
    for (const TwoFileCall& call : batch.two_file_calls) {
      groups.grouper.credit(call, [&](uint64_t key, uint64_t file, const Figures& share, bool repeated) {
        const uint32_t group = find(key, call.event, file);
        (repeated ? groups.repeated[key] : groups.figures[group]).merge(share);
      });
    }
    if (const auto only = groups.grouper.only_scope(); only && batch.block.sums[*only].events == batch.picks.size()) {
      const PackedBlock::EntrySums& sums = batch.block.sums[*only];
      for (size_t index = 0; const uint32_t group : groups.grouper.groups(sums.examples, groups.indexes, find)) {
        Figures entry = sums.figures[index++];
        if (!asked_.offsets) entry.max_offset = 0;
        groups.figures[group].merge(entry);
      }
      return;
    }
    const auto found = groups.grouper.groups(batch.picks, groups.indexes, find);
    const Adder adder(batch.block, asked_.offsets);
    Figures* const figures = groups.figures.data();
    for (size_t index = 0; index < found.size(); ++index) {
      adder.add(figures[found[index]], batch.picks[index]);
    }
  }

  void keep_best(Groups& groups) {
    groups_ += groups.figures.size();
    for (const Figures& figures : groups.figures) total_.merge(figures);
    for (const auto& [key, share] : groups.repeated) groups.figures[groups.indexes[key]].merge(share);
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

// A question's time buckets, from 0. Without a series there is one, which holds all time.
class Buckets {
 public:
  explicit Buckets(const Aggregation& asked) : width_(asked.bucket_ns) {
    if (width_ == 0) return;
    first_ = number_of(*asked.selection.from_ns);
    size_ = index_of(*asked.selection.to_ns - 1) + 1;
  }

  size_t size() const { return size_; }
  size_t index_of(int64_t time) const { return width_ == 0 ? 0 : static_cast<size_t>(number_of(time) - first_); }

  // Cut off at the ends of what a time can be.
  int64_t start_of(size_t index) const {
    if (width_ == 0) return index == 0 ? INT64_MIN : INT64_MAX;
    const int64_t number = first_ + static_cast<int64_t>(index);
    int64_t start = 0;
    if (__builtin_mul_overflow(number, width_, &start)) return number < 0 ? INT64_MIN : INT64_MAX;
    return start;
  }

 private:
  int64_t number_of(int64_t time) const { return time / width_ - (time % width_ < 0 ? 1 : 0); }

  int64_t width_;
  int64_t first_ = 0;
  size_t size_ = 1;
};

// Histograms are large, so buckets are taken a window at a time. That costs little, as each reads only its own blocks.
// It also sums each row anew, so that a question without a group needs no first pass.
class SeriesMaker {
 public:
  SeriesMaker(Scan& scan, const Aggregation& aggregation, RankedTable& ranked)
      : scan_(scan),
        asked_(aggregation),
        ranked_(ranked),
        buckets_(aggregation),
        lanes_(ranked.table.rows.size() + 1) {}

  Result<> run() {
    const size_t window =
        asked_.percentiles ? std::max<size_t>(scan_.worker_bytes() / kMaxHistogramBytes / lanes_, 1) : buckets_.size();
    for (size_t first = 0; first < buckets_.size(); first += window) {
      DIO_TRY(count(first, std::min(first + window, buckets_.size())));
    }
    for (size_t lane = 0; lane < lanes_; ++lane) row(lane).figures = wholes_[lane].figures();
    return {};
  }

 private:
  // One worker's window, by bucket and then by lane.
  struct Grid {
    Grouper grouper;
    std::vector<Distribution> cells;         // a bucket's add up to its total
    HashMap<size_t, Distribution> repeated;  // by index in `cells`
  };

  // The last lane gathers what is in no row, and ends up as the total.
  bool is_row(size_t lane) const { return lane + 1 < lanes_; }
  Row& row(size_t lane) { return is_row(lane) ? ranked_.table.rows[lane] : ranked_.table.total; }
  uint32_t lane_of(uint64_t key) const {
    const auto found = ranked_.rows.find(key);
    return found != ranked_.rows.end() ? found->second : static_cast<uint32_t>(lanes_ - 1);
  }

  Result<> count(size_t first, size_t end) {
    Selection selection = asked_.selection;
    if (first > 0) selection.from_ns = buckets_.start_of(first);
    if (end < buckets_.size()) selection.to_ns = buckets_.start_of(end);
    const size_t size = (end - first) * lanes_;
    std::vector<Grid> grids(scan_.workers(), {Grouper(asked_), std::vector<Distribution>(size), {}});
    DIO_TRY(scan_.run(selection, [&](const Scan::Batch& batch) { add(batch, first, grids[batch.worker]); }));

    std::vector<Distribution>& cells = grids[0].cells;
    for (size_t index = 0; index < size; ++index) {
      const size_t lane = index % lanes_;
      Distribution& cell = cells[index];
      for (const Grid& grid : std::span(grids).subspan(1)) cell.merge(grid.cells[index]);
      if (is_row(lane)) cells[index - lane + lanes_ - 1].merge(cell);
      for (const Grid& grid : grids) {
        if (const auto found = grid.repeated.find(index); found != grid.repeated.end()) cell.merge(found->second);
      }
      if (cell.sums.count == 0) continue;
      wholes_[lane].merge(cell);
      if (asked_.bucket_ns != 0)
        row(lane).series.push_back({buckets_.start_of(first + index / lanes_), cell.figures()});
    }
    return {};
  }

  void add(const Scan::Batch& batch, size_t first, Grid& grid) {
    grid.grouper.start(batch.block);
    const auto lanes =
        grid.grouper.groups(batch.picks, ranked_.rows, [&](uint64_t key, size_t, uint64_t) { return lane_of(key); });
    const Adder adder(batch.block, asked_.offsets);
    const PackedArray::View times = batch.block.time.view();
    const bool percentiles = asked_.percentiles;
    // Most events are in the bucket of the one before, which saves a division.
    uint64_t start = 0;
    uint64_t width = 0;
    Distribution* cells = nullptr;
    for (const uint32_t* lane = lanes.data(); const uint32_t event : batch.picks) {
      if (times[event] - start >= width) [[unlikely]] {
        const size_t bucket = buckets_.index_of(static_cast<int64_t>(times[event]));
        start = static_cast<uint64_t>(buckets_.start_of(bucket));
        width = static_cast<uint64_t>(buckets_.start_of(bucket + 1)) - start;
        cells = &grid.cells[(bucket - first) * lanes_];
      }
      Distribution& cell = cells[*lane++];
      adder.add(cell.sums, event);
      if (percentiles && adder.is_timed(event)) cell.durations.add(adder.duration(event));
    }
    for (const TwoFileCall& call : batch.two_file_calls) {
      const size_t bucket = buckets_.index_of(static_cast<int64_t>(times[call.event]));
      grid.grouper.credit(call, [&](uint64_t key, uint64_t /*file*/, const Figures& share, bool repeated) {
        const size_t lane = lane_of(key);
        if (repeated && !is_row(lane)) return;
        const size_t index = (bucket - first) * lanes_ + lane;
        Distribution& cell = repeated ? grid.repeated[index] : grid.cells[index];
        cell.sums.merge(share);
        if (percentiles && share.count != 0 && adder.is_timed(call.event)) cell.durations.add(share.total_ns);
      });
    }
  }

  Scan& scan_;
  const Aggregation& asked_;
  RankedTable& ranked_;
  const Buckets buckets_;
  const size_t lanes_;
  std::vector<Distribution> wholes_{lanes_};
};

}  // namespace

Result<Table> aggregate(Scan& scan, const Aggregation& aggregation) {
  RankedTable ranked;
  if (!aggregation.group.empty()) {
    DIO_ASSIGN(ranked, Ranker(scan, aggregation).run());
  }
  if (aggregation.group.empty() || aggregation.bucket_ns != 0 || aggregation.percentiles) {
    DIO_TRY(SeriesMaker(scan, aggregation, ranked).run());
  }
  if (scan.missed_some()) ranked.table.note = "Some events were overwritten before they could be counted.";
  return std::move(ranked.table);
}

}  // namespace dio::explore
