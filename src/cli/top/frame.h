// What `top` is asked to show, and one refresh of that.
#pragma once

#include "analysis/findings/finding.h"
#include "analysis/live/activity.h"
#include "analysis/live/recent.h"
#include "analysis/stats/sample_totals.h"

namespace dio::cli::top {

// Those of live::Group, and then the devices.
inline constexpr auto kViews =
    std::to_array<std::string_view>({"files", "directories", "processes", "threads", "calls", "devices"});
inline constexpr size_t kDevices = live::kGroups;

struct Order {
  std::string_view name;  // as its column has it
  uint64_t stats::Figures::* figure;
};
inline constexpr auto kOrders = std::to_array<Order>({{"time", &stats::Figures::total_ns},
                                                      {"calls", &stats::Figures::count},
                                                      {"errors", &stats::Figures::errors},
                                                      {"read", &stats::Figures::read_bytes},
                                                      {"written", &stats::Figures::written_bytes},
                                                      {"p99", &stats::Figures::p99_ns},
                                                      {"max", &stats::Figures::max_ns}});

struct Question {
  std::vector<size_t> views{0};
  size_t order = 0;
  int64_t window_ns = 0;  // 0 for the time since the frame before
  Filter filter;
  std::string scope;     // printable: the rows that were opened to get that filter
  std::string contains;  // rows' names do, in either case
  size_t rows = 1000;
};

struct StuckCall {
  std::string call;
  std::string path;
  std::string thread;
  uint32_t pid = 0;
  uint32_t tid = 0;
  uint64_t age_ns = 0;
  bool began_earlier = false;
  std::optional<Wait> wait;
};

struct Table {
  size_t view = 0;
  std::vector<live::ActivityRow> rows;
  size_t count = 0;  // with those that are not listed
  bool is_approximate = false;
};

struct Frame {
  std::string name;  // the trace's
  TraceHealth health;
  int64_t from_ns = 0;
  int64_t to_ns = 0;
  stats::Figures total;
  std::vector<Table> tables;
  stats::SampleTotals samples;
  std::vector<StuckCall> stuck;   // the oldest first
  std::vector<Finding> findings;  // the latest first
};

// Of the window that begins at `from_ns`, or as early as the trace allows. It has no findings.
Result<Frame> make_frame(const live::RecentTrace& trace, const Question& question, int64_t from_ns);
std::string frame_json(const Frame& frame);

}  // namespace dio::cli::top
