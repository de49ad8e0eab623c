#include "record/snapshots.h"

#include <fmt/core.h>

#include "base/errors.h"
#include "record/snapshot_folder.h"
#include "store/snapshot.h"

namespace dio::record {

Snapshots::Snapshots(const Plan& plan, const std::string& readable_path, Callback on_saved,
                     const ErrorCallback& on_error)
    : recorder_(plan.output),
      budget_(plan.snapshot_budget != 0 ? plan.snapshot_budget : kDefaultSnapshots * plan.output.keep),
      on_saved_(std::move(on_saved)),
      triggers_(plan.triggers, plan.output.keep) {
  if (plan.triggers.slow_ns == 0 && !plan.triggers.errors) return;
  reader_.emplace(
      readable_path, 1, [this](const live::Tail& tail, const auto&) { triggers_.see(tail, monotonic_ns()); }, on_error);
  if (!plan.triggers.errors) return;
  findings_.emplace(live::FindingWatch::Options{
      .path = readable_path,
      .report = plan.report,
      .max_bytes = recorder_.keep / 2,
      .on_finding = [this](const Finding& finding) { triggers_.see(finding, monotonic_ns()); },
      .on_error = on_error});
}

void Snapshots::save_if_due(capture::Recording& recording) {
  if (saving_.valid() && saving_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return;
  if (std::exchange(is_requested_, false)) return save(recording, {std::string(kSignalTrigger)});
  if (auto trigger = triggers_.take_due(monotonic_ns(), false)) save(recording, *std::move(trigger));
}

void Snapshots::finish(capture::Recording& recording) {
  if (reader_) {
    recording.flush();
    reader_->finish();
    reader_->wait();
  }
  if (findings_) findings_->finish();
  if (is_requested_) save(recording, {std::string(kSignalTrigger)});
  if (auto trigger = triggers_.take_due(monotonic_ns(), true)) save(recording, *std::move(trigger));
}

void Snapshots::save(capture::Recording& recording, Trigger trigger) {
  if (saving_.valid()) saving_.wait();
  Result<store::Window> window = recording.pin();
  if (!window) return on_saved_(window.error());
  saving_ = std::async(std::launch::async, [this, window = *std::move(window), trigger = std::move(trigger)]() mutable {
    on_saved_(copy(std::move(window), trigger));
  });
}

Result<Snapshot> Snapshots::copy(store::Window window, const Trigger& trigger) {
  const auto budget = trigger.text != kSignalTrigger ? std::optional(budget_) : std::nullopt;
  DIO_ASSIGN(SnapshotPlace place, make_place(recorder_, window.size, budget, last_number_));
  last_number_ = place.number;
  DIO_ASSIGN(const uint64_t events,
             store::save_snapshot(std::move(window), {place.output, fmt::format("-snapshot-{}", place.number),
                                                      trigger.text, trigger.time_ns, trigger.tid}));
  ++saved_;
  return Snapshot{trigger.text, place.output.path, events, std::move(place.deleted)};
}

}  // namespace dio::record
