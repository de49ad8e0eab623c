// The second pass of an aggregation.
#include <algorithm>

#include "analysis/explore/buckets.h"
#include "analysis/explore/file/aggregate.h"
#include "analysis/explore/file/grouper.h"
#include "base/errors.h"

namespace dio::explore {
namespace {

using stats::Distribution;

constexpr size_t kMaxHistogramBytes = 32 << 10;

void keep_earlier(std::optional<int64_t>& held, std::optional<int64_t> time) {
  if (time && (!held || time < held)) held = time;
}

// Histograms are large, so buckets are taken a window at a time. That costs little, as each reads only its own blocks.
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
    std::vector<Distribution> cells;             // a bucket's add up to its total
    HashMap<size_t, Distribution> repeated;      // by index in `cells`
    std::vector<Waits> waits;                    // by bucket
    std::vector<std::optional<int64_t>> firsts;  // by lane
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
    std::vector<Grid> grids(scan_.workers(), {Grouper(asked_),
                                              std::vector<Distribution>(size),
                                              {},
                                              std::vector<Waits>(end - first),
                                              std::vector<std::optional<int64_t>>(lanes_)});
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
      Waits waits;
      for (const Grid& grid : is_row(lane) ? std::span<Grid>() : grids) waits.merge(grid.waits[index / lanes_]);
      row(lane).waits.merge(waits);
      if (asked_.bucket_ns != 0)
        row(lane).series.push_back({buckets_.start_of(first + index / lanes_), cell.figures(), waits});
    }
    for (size_t lane = 0; lane < lanes_; ++lane) {
      for (const Grid& grid : grids) {
        keep_earlier(row(lane).first_ns, grid.firsts[lane]);
        keep_earlier(ranked_.table.total.first_ns, grid.firsts[lane]);
      }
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
        if (asked_.first) keep_earlier(grid.firsts[lane], static_cast<int64_t>(times[call.event]));
      });
    }
    for (size_t index = 0; asked_.first && index < lanes.size(); ++index)
      keep_earlier(grid.firsts[lanes[index]], static_cast<int64_t>(times[batch.picks[index]]));
    if (asked_.waits) add_waits(batch, first, grid);
  }

  void add_waits(const Scan::Batch& batch, size_t first, Grid& grid) const {
    auto pick = batch.picks.begin();
    for (const auto [event, reason, ns] : batch.block.waits) {
      while (pick != batch.picks.end() && *pick < event) ++pick;
      const bool selected = (pick != batch.picks.end() && *pick == event) ||
                            std::ranges::binary_search(batch.two_file_calls, event, {}, &TwoFileCall::event);
      if (!selected || !batch.block.kind(event).outcome.timed) continue;
      add_capped(grid.waits[buckets_.index_of(static_cast<int64_t>(batch.block.time[event])) - first][reason], ns);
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

Result<> add_series(Scan& scan, const Aggregation& aggregation, RankedTable& ranked) {
  return SeriesMaker(scan, aggregation, ranked).run();
}

}  // namespace dio::explore
