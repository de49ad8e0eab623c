#include "analysis/stacks/profile.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <ranges>

#include "analysis/stacks/runtime_flags.h"
#include "analysis/stats/dimensions.h"
#include "analysis/stats/figures.h"
#include "analysis/trace_facts.h"
#include "base/errors.h"
#include "model/stacks.h"

namespace dio {
namespace {

constexpr size_t kMaxClasses = size_t{1} << 17;
constexpr size_t kMaxShares = size_t{1} << 19;

// Calls that are alike, apart from the code that made them. Its total is exact, and its samples only divide that.
struct Likeness {
  const Call* call;
  uint64_t size;
  bool failed;
  std::optional<Wait> wait;

  auto key() const { return std::tuple(call->id, size, failed, wait ? static_cast<int>(*wait) : -1); }
  bool operator==(const Likeness& other) const { return key() == other.key(); }
  friend size_t hash_value(const Likeness& each) { return boost::hash_value(each.key()); }
};

struct Share {
  const Stack* stack = nullptr;
  uint64_t own = 0;   // of the sampled calls themselves
  double others = 0;  // of the calls that they stand for
};

struct Class {
  const Call* call = nullptr;
  std::optional<Wait> wait;
  uint64_t total = 0;
  HashMap<const Stack*, Share> shares;
};

// Calls `add(likeness, value)` for each part of the event that is not 0.
template <class Add>
void split_event(const Event& event, Measure measure, Add add) {
  const stats::Outcome outcome = stats::outcome_of(event);
  Likeness likeness{event.call, stats::size_class(event.size), outcome.failed};
  const auto add_part = [&](uint64_t value) { return value != 0 ? add(likeness, value) : void(); };
  if (measure == Measure::calls) return add_part(1);
  if (measure == Measure::bytes) return add_part(outcome.read || outcome.wrote ? event.bytes() : 0);
  if (!outcome.timed || !has_waits(event)) return add_part(outcome.timed ? event.duration_ns : 0);
  add_part(running_ns(event));
  const Waits waits = waits_of(event);
  for (const WaitReason& reason : kWaitReasons) {
    likeness.wait = reason.id;
    add_part(waits[reason.id]);
  }
}

std::weak_ordering compare_stacks(const Stack& one, const Stack& other) {
  const auto key = [](const Frame& frame) {
    return std::tie(frame.function, frame.module, frame.file, frame.line, frame.address);
  };
  const auto order = std::lexicographical_compare_three_way(
      one.frames.begin(), one.frames.end(), other.frames.begin(), other.frames.end(),
      [&](const Frame& left, const Frame& right) { return key(left) <=> key(right); });
  return order != 0 ? order : one.truncated <=> other.truncated;
}

class Profiler {
 public:
  explicit Profiler(Profile& profile) : profile_(profile) {}

  void add(std::span<const Event> events) {
    HashMap<std::pair<const Thread*, Likeness>, uint64_t> totals;
    std::vector<const Event*> sampled;
    for (const Event& event : events) {
      split_event(event, profile_.measure, [&](const Likeness& likeness, uint64_t value) {
        add_capped(totals[{event.thread, likeness}], value);
      });
      if (event.stack_weight != 0) sampled.push_back(&event);
    }
    const std::scoped_lock lock(mutex_);
    for (const auto& [key, value] : totals) add_capped(class_of(*key.first, key.second).total, value);
    HashMap<const Stack*, const Stack*> kept{{nullptr, nullptr}};
    for (const Event* event : sampled) {
      profile_.counts.add(*event);
      const auto [copy, fresh] = kept.try_emplace(event->stack);
      if (fresh) copy->second = profile_.stacks.keep(*event->stack);
      if (copy->second != nullptr) add_sample(*event, copy->second);
    }
  }

  void finish() {
    for (const auto& [key, each] : classes_) divide(key.first, each);
    profile_.runtime_flags = flags_.missing();
  }

 private:
  Class& class_of(const Thread& thread, const Likeness& likeness) {
    Key key{thread.process_name, likeness.key()};
    if (classes_.size() >= kMaxClasses && !classes_.contains(key)) key.first = "[other processes]";
    return classes_.try_emplace(key, Class{likeness.call, likeness.wait}).first->second;
  }

  void add_sample(const Event& event, const Stack* stack) {
    flags_.add(event, *stack);
    split_event(event, profile_.measure, [&](const Likeness& likeness, uint64_t value) {
      auto& shares = class_of(*event.thread, likeness).shares;
      if (!shares.contains(stack) && ++share_count_ > kMaxShares) return;
      Share& share = shares.try_emplace(stack, Share{stack}).first->second;
      add_capped(share.own, value);
      share.others += static_cast<double>(value) * (event.stack_weight - 1);
    });
  }

  // A call that was sure to be chosen stands for no other, so it gets none of the rest.
  void divide(const std::string& process, const Class& each) {
    std::vector<Share> shares;
    uint64_t rest = each.total;
    for (const auto& [stack, share] : each.shares) {
      shares.push_back(share);
      rest -= std::min(rest, share.own);
    }
    // So that rounding does not depend on which worker saw a stack first.
    std::ranges::sort(
        shares, [](const Share& one, const Share& other) { return compare_stacks(*one.stack, *other.stack) < 0; });
    long double all = 0;
    for (const Share& share : shares) all += share.others;
    long double so_far = 0;
    uint64_t given = 0;
    for (const Share& share : shares) {
      so_far += share.others;
      const uint64_t until = all == 0 ? 0 : so_far >= all ? rest : static_cast<uint64_t>(so_far / all * rest);
      profile_.rows.push_back({process, share.stack, each.call, each.wait, share.own + (until - given)});
      given = until;
    }
    if (given != rest) profile_.rows.push_back({process, nullptr, each.call, each.wait, rest - given});
  }

  using Key = std::pair<std::string, decltype(Likeness().key())>;

  Profile& profile_;
  std::mutex mutex_;
  std::map<Key, Class> classes_;
  size_t share_count_ = 0;
  RuntimeFlags flags_;
};

}  // namespace

Result<Profile> make_profile(EventSource& source, Measure measure) {
  Profile profile{.measure = measure, .info = source.info()};
  Profiler profiler(profile);
  DIO_TRY(source.each_batch([&](size_t, const EventBatch& batch) { profiler.add(batch.events); }));
  profiler.finish();
  return profile;
}

Result<Profile> make_profile(explore::Explorer& explorer, const explore::Selection& selection, Measure measure) {
  Profile profile{.measure = measure};
  Profiler profiler(profile);
  DIO_TRY(explorer.each_batch(selection, [&](std::span<const Event> events) { profiler.add(events); }));
  profiler.finish();
  return profile;
}

std::vector<Level> levels_of(const Profile::Row& row) {
  using enum Level::Kind;
  std::vector<Level> levels{{process, row.process.empty() ? "[unknown]" : row.process}};
  if (row.stack == nullptr) levels.push_back({unknown, "[no stack]"});
  if (row.stack != nullptr && row.stack->truncated) levels.push_back({unknown, "[truncated]"});
  const std::span<const Frame> frames = row.stack != nullptr ? row.stack->frames : std::span<const Frame>();
  for (size_t index = frames.size(); index-- != 0;) {
    const Frame& frame = frames[index];
    levels.push_back({is_runtime(frame) ? runtime : program, function_label(frame), &frame});
  }
  levels.push_back({call, call_name(*row.call)});
  if (row.wait) levels.push_back({wait, "wait:" + std::string(reason_of(*row.wait).name())});
  return levels;
}

}  // namespace dio
