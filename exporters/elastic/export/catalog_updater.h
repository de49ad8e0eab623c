// An export's entry in the catalog: recording its progress, and finding that of an earlier export.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "elastic/catalog/catalog.h"
#include "elastic/export/channel.h"
#include "elastic/export/event_feed.h"

namespace dio::elastic {

class CatalogUpdater {
 public:
  using Clock = std::chrono::steady_clock;

  // The arguments must outlive it.
  CatalogUpdater(const ExportOptions& options, const Follower& trace, bulk::Client& client, const Watchdog& watchdog)
      : options_(options), trace_(trace), watchdog_(watchdog), catalog_(client) {}

  // What the catalog says of an earlier export of the same trace's events with the same filter. It must be verified:
  // the index may have been emptied since.
  Result<std::optional<ResumePoint>> earlier_export(const std::string& name);
  // As that found it.
  uint64_t expired_earlier() const { return expired_earlier_; }

  // Reserves a name that no index has. False if another trace is being shipped under it.
  Result<bool> claim(const Progress& progress);

  // Before this, nothing else is written. Unless the export `owns_name`, no entry is overwritten: it may be another
  // trace's.
  Result<> open(bool owns_name);
  bool is_due() const;
  void update(const Progress& progress, const ResumePoint& reached);
  // One short try.
  void note_stopped(const Progress& progress, const ResumePoint& reached);
  // Waits out an outage until the deadline, since no later entry makes up for this one.
  Result<> note_complete(const Progress& progress, const ResumePoint& reached);

 private:
  // False if the write is worth trying again.
  bool is_refusal(const Error& error) const;
  CatalogEntry entry(const Progress& progress, const ResumePoint& reached) const;

  const ExportOptions& options_;
  const Follower& trace_;
  const Watchdog& watchdog_;
  Catalog catalog_;
  // For entries that the export must not wait long for, since it ships nothing meanwhile.
  std::optional<bulk::Client> quick_client_;
  std::optional<Catalog> quick_;
  Clock::time_point next_entry_;
  bool overwrites_ = false;  // otherwise the only entry is added at the end
  uint64_t expired_earlier_ = 0;
  bool stored_ = false;  // so the credentials have the privilege
};

}  // namespace dio::elastic
