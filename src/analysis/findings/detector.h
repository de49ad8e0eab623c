// What a detector is made of. To add a finding, put a file NAME.cpp into detectors/ that defines
// `DetectorSpec dio::findings::NAME()`, and a section into docs/findings.md. The build lists the folder.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <memory>
#include <span>

#include "analysis/findings/finding.h"
#include "analysis/state/device_model.h"
#include "analysis/state/state_model.h"
#include "base/clock.h"
#include "base/units.h"
#include "model/paths.h"

namespace dio {

struct Threshold {
  enum class Unit : uint8_t { count, size, duration, percent };

  std::string_view name;  // its option and config key; it starts with the detector's id
  Unit unit;
  std::string_view default_value;  // as a user would type it
  std::string_view meaning;

  // In bytes, nanoseconds or whole percents.
  Result<uint64_t> parse(std::string_view text) const;
};

// What all detectors of one report share.
struct DetectorContext {
  const StateModel& state;
  DeviceModel& devices;
  uint64_t& forgotten;
  int64_t start_ns = 0;
  // The time of the current step. After the last it is the end of the trace, or INT64_MAX if the command had ended, so
  // that no program can have been about to do what seems to be missing.
  int64_t now_ns = 0;
  std::map<std::string_view, uint64_t> thresholds;
  // Known by `finish`. They stand in for the exit events that a recording's filter leaves out.
  bool all_ended = false;   // every process was the command's
  bool ended_well = false;  // and it exited with status 0, and no kind of call is filtered out
  uint64_t run_ns = 0;      // how long the selected part of the trace is

  // Whether that much time is a real part of the run.
  bool is_costly(uint64_t time_ns) const {
    const uint64_t min_ns = thresholds.at("time-spent-min");
    return time_ns >= min_ns && time_ns - min_ns >= run_ns / 100 * thresholds.at("time-spent-share");
  }
};

// It keeps only what is special to its pattern, in memory that does not grow with the trace. The rest is in the state.
class Detector {
 public:
  Detector(const DetectorContext& shared, std::function<void(Finding)> sink)
      : context(shared), report(std::move(sink)) {}
  virtual ~Detector() = default;
  virtual void see(const Step& step) = 0;
  // The selected samples come after the last step.
  virtual void see_sample(const Sample& /*sample*/) {}
  virtual void finish() {
    for (const auto& judge_table : tables_) judge_table();
  }

 protected:
  // A table whose values are each judged once: when they are evicted, or else by `finish`.
  template <class Value>
  struct Table : RecentTable<Value> {
    template <class Owner>
    Table(Owner* owner, void (Owner::*judge)(const Value&))
        : RecentTable<Value>(owner->context.forgotten, std::bind_front(judge, owner)) {
      owner->tables_.emplace_back([this, owner, judge] { this->for_each(std::bind_front(judge, owner)); });
    }
  };

  uint64_t threshold(std::string_view name, uint64_t min = 0) const {
    return std::max(context.thresholds.at(name), min);
  }

  const DetectorContext& context;
  const std::function<void(Finding)> report;

 private:
  std::vector<std::function<void()>> tables_;
};

struct DetectorSpec {
  std::string_view id;
  std::vector<Action> actions;  // of the steps that it sees, failed ones too; empty for all
  // It draws conclusions from the absence of an event, so a gap in the trace can make it wrong.
  bool relies_on_absence = false;
  // It also sees the steps that the report's filter leaves out, such as another thread's fsync. What it finds is kept
  // if some of the evidence is selected.
  bool sees_unselected = false;
  bool needs_waits = false;
  bool is_about_data = false;  // it says what became of data, and so decides the verdict on that
  // A warning stays one only if its time is_costly.
  bool is_judged_by_time = false;
  uint64_t files_to_merge = 4;  // from this many on, a program's findings are one; 0 for never
  // A program that does call fsync, and leaves one out for this many files, has chosen to. That is only info.
  uint64_t files_of_a_choice = UINT64_MAX;
  std::vector<Threshold> thresholds;
  std::unique_ptr<Detector> (*make)(const DetectorContext& context, std::function<void(Finding)> sink) = nullptr;
};

template <class T>
std::unique_ptr<Detector> make_detector(const DetectorContext& context, std::function<void(Finding)> sink) {
  return std::make_unique<T>(context, std::move(sink));
}

// In the order of their files' names.
std::span<const DetectorSpec> detectors();

namespace findings {

// The heap bytes to declare for a value whose names are filled in only when it comes near a threshold.
inline constexpr size_t kNameBytes = 64;

// Sums the calls that match a pattern, and keeps a few as evidence.
struct MatchedCalls {
  uint64_t count = 0;
  uint64_t bytes = 0;
  uint64_t time_ns = 0;   // without waits for a CPU, which are not the pattern's doing
  uint64_t ended_ns = 0;  // when the last one returned
  EventRef first;
  EventRef previous;
  EventRef last;

  void add(const Step& step) {
    if (count++ == 0) first = step.ref();
    bytes += step.bytes;
    time_ns += step.own_ns();
    ended_ns = static_cast<uint64_t>(step.event->time_ns) + step.time_ns;
    previous = std::exchange(last, step.ref());
  }
  // Whether the step began less than `pause_ns` after the last one returned.
  bool is_followed_by(const Step& step, uint64_t pause_ns) const {
    return count != 0 && static_cast<uint64_t>(step.event->time_ns) < ended_ns + pause_ns;
  }
  uint64_t span_ns() const { return ended_ns - static_cast<uint64_t>(first.time_ns); }
  std::vector<EventRef> evidence() const { return {first, previous, last}; }
};

// The narrowest path that holds all that were added: a file, or a directory.
struct CommonPath {
  std::string path;
  bool several = false;

  void add(std::string_view other) {
    if (other.empty() || other == path) return;
    several = several || !path.empty();
    if (!several) path = other;
    while (several && path.size() > 1 && !is_within(other, path)) path.resize(directory_of(path).size());
  }
};

// A regular file, and not one of /proc or /sys.
inline bool on_real_file(const Step& step) { return step.file_state != nullptr && !step.file_state->synthetic; }

// A short read at the end of a file is not the program's doing.
inline uint64_t requested_bytes(const Step& step) { return std::max(step.event->size, step.bytes); }

inline bool is_share(uint64_t part, uint64_t whole, uint64_t percent) { return part * 100 >= whole * percent; }

}  // namespace findings
}  // namespace dio
