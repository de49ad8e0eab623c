#include "analysis/explore/file_explorer.h"

#include "analysis/explore/file/paging.h"
#include "analysis/explore/file/series.h"
#include "base/errors.h"

namespace dio::explore {
namespace {

class FileExplorer final : public Explorer {
 public:
  FileExplorer(TraceReader reader, size_t cache_bytes) : cache_(std::move(reader), cache_bytes) {}

  Result<TraceState> state() override { return cache_.refresh(); }

  Result<Table> aggregate(const Aggregation& aggregation) override {
    cache_.make_room(aggregation.selection);
    Scan scan(cache_);
    RankedTable ranked;
    if (!aggregation.group.empty()) {
      DIO_ASSIGN(ranked, rank_groups(scan, aggregation));
    }
    if (aggregation.group.empty() || aggregation.bucket_ns != 0 || aggregation.percentiles) {
      DIO_TRY(fill_series(scan, aggregation, ranked));
    }
    if (scan.missed_some()) ranked.table.note = "Some events were overwritten before they could be counted.";
    return std::move(ranked.table);
  }

  Result<> each_event(const EventPage& page, const std::function<void(const Event&)>& visit) override {
    Scan scan(cache_);
    return visit_page(scan, page, visit);
  }

 private:
  BlockCache cache_;
};

}  // namespace

Result<std::unique_ptr<Explorer>> open_file(const std::string& path, size_t cache_bytes) {
  DIO_ASSIGN(TraceReader reader, TraceReader::open(path));
  return std::unique_ptr<Explorer>(std::make_unique<FileExplorer>(std::move(reader), cache_bytes));
}

}  // namespace dio::explore
