#include "elastic/export/router.h"

#include <algorithm>
#include <utility>

#include "base/clock.h"
#include "base/errors.h"
#include "base/units.h"
#include "elastic/replies.h"

namespace dio::elastic {
namespace {

// Even a recording with few events fills an index with samples.
constexpr int64_t kMaxSharedNs = 3600 * kSecond;
// So data stays for at most a quarter longer than it has to.
constexpr int64_t kPartsInRetention = 4;

int64_t later(int64_t time_ns, int64_t by_ns) { return time_ns > INT64_MAX - by_ns ? INT64_MAX : time_ns + by_ns; }

std::span<const BlockInfo> between(std::span<const BlockInfo> blocks, uint64_t after, uint64_t through) {
  return {std::ranges::upper_bound(blocks, after, {}, &BlockInfo::number),
          std::ranges::upper_bound(blocks, through, {}, &BlockInfo::number)};
}

}  // namespace

Part Router::limited(Part part) const {
  part.until_events =
      std::min<uint64_t>(part.events_before, INT64_MAX - options_.rollover_events) + options_.rollover_events;
  if (options_.retention_ns != 0)
    part.until_ns = later(part.first_ns, std::max(options_.retention_ns / kPartsInRetention, kSecond));
  return part;
}

Result<> Router::begin(const Follower& trace) {
  for (const Detail holds : {Detail::rollups, Detail::events}) {
    DIO_ASSIGN(const std::vector<Part> strays, find_strays(client_, name_, holds));
    for (const Part& part : strays) DIO_TRY(drop_part(client_, name_, holds, part));
  }
  Part first = limited({.first_ns = trace.info().start_ns});
  const bool is_small = trace.events() <= kMaxSharedEvents;
  if (is_small) first.until_events = std::min(first.until_events, kMaxSharedEvents);
  if (is_small && trace.recording()) first.until_ns = std::min(first.until_ns, later(first.first_ns, kMaxSharedNs));
  DIO_TRY(is_small ? add_shared_part(client_, name_, owner_, first)
                   : add_own_part(client_, name_, owner_, first, trace.recording()));
  // A gateway can acknowledge a request that it does not pass on.
  DIO_ASSIGN(const Layout layout, read_layout(client_, name_, Detail::events));
  if (layout.parts.empty()) return Error{.context = "the server does not keep aliases", .code = ENOTSUP};
  return {};
}

Error Router::gone() const {
  return {"cannot ship to " + events_index(name_), "it has been deleted or replaced",
          "export the trace again, or remove what was sent since with 'dio-trace delete --force'"};
}

Result<> Router::open() {
  DIO_ASSIGN(const Layout events, read_layout(client_, name_, Detail::events));
  DIO_ASSIGN(const Layout rollups, read_layout(client_, name_, Detail::rollups));
  for (const auto& [has, lacks, holds] :
       {std::tuple(&rollups, &events, Detail::events), {&events, &rollups, Detail::rollups}}) {
    for (const Part& part : has->parts) {
      if (has->owner.trace_id == owner_.trace_id && std::ranges::count(lacks->parts, part.suffix, &Part::suffix) == 0)
        DIO_TRY(restore_part(client_, name_, owner_, holds, part, true));
    }
  }
  return load();
}

Result<> Router::check_still_there(bool at_once) {
  if (!has_parts() || (!at_once && Clock::now() < checked_ + std::chrono::seconds(10))) return {};
  const Result<Layout> layout = read_layout(client_, name_, Detail::events);
  checked_ = Clock::now();
  // An outage shows in the shipping.
  return layout && (layout->parts.empty() || layout->owner.trace_id != owner_.trace_id) ? gone() : Result<>();
}

Result<> Router::load() {
  DIO_ASSIGN(Layout layout, read_layout(client_, name_, Detail::events));
  if (layout.parts.empty() || layout.owner.trace_id != owner_.trace_id) return gone();
  parts_ = std::move(layout.parts);
  id_ = id_in_parts(owner_.trace_id, name_);
  examined_ = std::max(examined_, parts_.back().first_block);
  latest_ns_ = std::max(latest_ns_, parts_.back().first_ns);
  return {};
}

// In the order of their numbers, whichever kind of block and whichever feed comes first.
Result<> Router::examine(const Follower& trace, uint64_t through) {
  if (through <= examined_) return {};
  std::vector<BlockInfo> blocks;
  std::ranges::merge(between(trace.reader().blocks(), examined_, through),
                     between(trace.reader().sample_blocks(), examined_, through), std::back_inserter(blocks), {},
                     &BlockInfo::number, &BlockInfo::number);
  for (const BlockInfo& block : blocks) {
    if (block.number <= examined_) continue;
    latest_ns_ = std::max(latest_ns_, block.last_ns);
    if (block.events_before >= parts_.back().until_events || block.last_ns >= parts_.back().until_ns) {
      const Part next =
          limited({.first_block = block.number, .events_before = block.events_before, .first_ns = latest_ns_});
      DIO_TRY(check_still_there(true));
      DIO_TRY(add_own_part(client_, name_, owner_, next, trace.recording()));
      DIO_TRY(load());
    }
    examined_ = std::max(examined_, block.number);
  }
  return {};
}

Result<std::optional<std::string>> Router::index_for(Detail holds, const Follower& trace, uint64_t block_number) {
  using Index = std::optional<std::string>;
  if (!has_parts()) {
    if (!options_.own_index && trace.events() > options_.rollover_events && !std::exchange(warned_of_size_, true)) {
      options_.notify({events_index(name_) + " cannot roll over",
                       "it is one index, which holds at most two billion events",
                       "ship under a new name, with credentials that may manage aliases"});
    }
    return Index(index_name(holds, name_));
  }
  if (block_number > examined_ && Clock::now() < retry_) return Index();
  if (const Result<> examined = examine(trace, block_number); !examined) {
    if (!is_transient(examined.error())) return examined.error();
    if (!failing_since_)
      options_.notify({examined.error().context, examined.error().cause + "; trying again", examined.error().hint});
    if (!failing_since_ || trace.recording()) failing_since_ = Clock::now();
    if (options_.client.deadline.count() != 0 && Clock::now() - *failing_since_ >= options_.client.deadline)
      return examined.error();
    retry_ = Clock::now() + std::chrono::seconds(1);
    return Index();
  }
  if (block_number >= examined_) failing_since_.reset();
  const auto after = std::ranges::upper_bound(parts_, block_number, {}, &Part::first_block);
  return Index(index_name(holds, (after == parts_.begin() ? after : after - 1)->suffix));
}

void Router::refresh_seldom() {
  if (!has_parts() || !parts_.back().is_shared())
    elastic::refresh_seldom(client_, events_index(has_parts() ? parts_.back().suffix : name_));
}

Result<> Router::expire(uint64_t settled_before) {
  while (parts_.size() > 1 && parts_[1].first_block <= settled_before &&
         later(parts_[1].first_ns, options_.retention_ns) <= wall_ns()) {
    // A second try would count what the first has left.
    if (!oldest_events_) {
      DIO_ASSIGN(oldest_events_, count_events(client_, name_, options_.detail, parts_[0]));
    }
    for (const Detail holds : {Detail::rollups, Detail::events}) DIO_TRY(drop_part(client_, name_, holds, parts_[0]));
    expired_ += std::exchange(oldest_events_, std::nullopt).value_or(0);
    parts_.erase(parts_.begin());
  }
  return {};
}

}  // namespace dio::elastic
