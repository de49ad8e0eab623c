// Ships a trace file to Elasticsearch or OpenSearch, also while it is being recorded. See docs/backends.md.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "dio/bulk.h"
#include "dio/event.h"
#include "elastic/catalog/names.h"

namespace dio::elastic {

struct Progress {
  uint64_t in_trace = 0;       // so far, with those that were overwritten
  uint64_t settled = 0;        // delivered + rejected + filtered_out + overwritten
  uint64_t delivered = 0;      // known to be in the index
  uint64_t already_there = 0;  // the part of `delivered` that an earlier attempt or export had stored
  uint64_t rejected = 0;       // refused permanently; a notice gives the reason
  uint64_t filtered_out = 0;
  uint64_t overwritten = 0;  // by a flight recorder, before they were shipped
  uint64_t expired = 0;      // the first of those delivered, which retention has deleted again
  uint64_t resumed = 0;      // the part of `settled` that a checkpoint spared from being read and sent again
  uint64_t rollups = 0;      // rollup documents known to be stored
  std::string name;
  std::string index;
  std::string address;  // without credentials
  bool cancelled = false;

  uint64_t backlog() const { return in_trace - settled; }
};

inline constexpr uint64_t kDefaultRolloverEvents = 100'000'000;

// The callbacks run on the thread that exports.
struct ExportOptions {
  std::string path;
  bulk::Options client;                    // its deadline counts only once the recording has ended
  std::string name;                        // empty for the trace's own, made legal
  std::function<bool(const Event&)> keep;  // unset for all events
  std::string filter;                      // `keep` as options; one name holds one filter
  Detail detail = Detail::events;  // rollups always go; with only those, Progress counts the events that they sum up
  uint64_t max_rate = 0;           // event documents a second; 0 for no limit
  bool own_index = false;          // one pair under its name, in place of parts (catalog/parts.h)
  uint64_t rollover_events = kDefaultRolloverEvents;
  int64_t retention_ns = 0;                          // 0 for none
  std::function<void(const Progress&)> on_progress;  // several times a second, and at the end
  std::function<bool()> cancelled;                   // asked as often; true abandons the backlog, without an error

  bool is_cancelled() const { return cancelled && cancelled(); }
  void notify(const Error& notice) const {
    if (client.on_notice) client.on_notice(notice);
  }
};

// For a trace that is about to be recorded, so `path` is not read, and any trace that has `name` is another one.
// Finds bad options, a bad or taken name, and credentials that cannot ship. An unreachable backend is not an error.
Result<> check_export(const ExportOptions& options);

// Returns once the recording has ended or its writer has died, and every event is settled and searchable.
// While the recording goes on, it waits out any outage. Errors say how many events are left. It is an error, with
// the code ENODATA, if the trace had events and none was delivered.
Result<Progress> export_trace(const ExportOptions& options);

}  // namespace dio::elastic
