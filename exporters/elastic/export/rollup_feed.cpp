#include "elastic/export/rollup_feed.h"

#include "base/errors.h"

namespace dio::elastic {
namespace {

constexpr std::chrono::seconds kLate{1};
// By now events are not what is in the way, and they must not starve.
constexpr std::chrono::seconds kStuck{10};

}  // namespace

RollupFeed::RollupFeed(const ExportOptions& options, Follower& trace, bulk::Client& client, Router& router,
                       const std::string& name)
    : options_(options), trace_(trace), client_(client), router_(router), info_(trace.info()) {
  info_.name = name;
}

void RollupFeed::begin_at(const Part& oldest, uint64_t expired) {
  trace_.skip_to(oldest.first_block, oldest.events_before);
  read_ = settled_ = {.summed = expired, .filtered_out = oldest.events_before - expired};
}

Result<bool> RollupFeed::step() {
  const bool fresh = next_ == documents_.size() && !caught_up();
  if (fresh) {
    documents_.clear();
    next_ = 0;
    DIO_TRY(trace_.has_samples() ? read_samples() : read_block());
  }
  if (next_ == documents_.size()) return fresh;
  DIO_ASSIGN(const auto index, router_.index_for(Detail::rollups, trace_, block_number_));
  if (!index) return fresh;
  const size_t first = next_;
  for (; next_ < documents_.size(); ++next_) {
    if (documents_[next_].empty()) continue;
    DIO_ASSIGN(const bool taken,
               client_.try_submit(*index, rollup_id(router_.id(), block_number_, next_), documents_[next_]));
    if (!taken) break;
  }
  return fresh || next_ != first;
}

void RollupFeed::note_acknowledged() {
  const uint64_t prefix = client_.counters().settled_prefix;
  for (; !marks_.empty() && marks_.front().position <= prefix; marks_.pop_front()) settled_ = marks_.front().counts;
}

bool RollupFeed::late() const {
  if (marks_.empty()) return false;
  const auto age = Clock::now() - marks_.front().made;
  return age > kLate && age < kStuck;
}

// An earlier release can only have exported a trace of format 1, which names no architecture. Its index lacks the newer
// fields, unless a newer template added them, and so do its rollups. For credentials that may not read those, the safe
// answer is the one that keeps totals right.
Result<Credit> RollupFeed::credit_in_index() {
  if (!info_.architecture.empty()) return Credit::both_files;
  const auto says = [&](const char* api, std::string_view words) -> Result<bool> {
    DIO_ASSIGN(const bulk::Response response, client_.request("GET", "/" + rollups_index(info_.name) + api));
    return response.ok() && response.body.find(words) != std::string::npos;
  };
  DIO_ASSIGN(const bool mapped, says("/_mapping", "second_file"));
  DIO_ASSIGN(const bool current, says("/_count?filter_path=count&q=NOT+_exists_:dio.rollup.reads", ":0}"));
  return mapped && current ? Credit::both_files : Credit::first_file;
}

Result<> RollupFeed::read_block() {
  DIO_ASSIGN(const std::span<const Event> events, trace_.next());
  block_number_ = trace_.block_number();
  std::vector<Rollup> rollups = roll_up(events, options_.keep, credit_.value_or(Credit::both_files));
  if (!credit_ && !rollups.empty() && rollups.back().key.second_file) {
    DIO_ASSIGN(credit_, credit_in_index());
    if (credit_ == Credit::first_file) rollups = roll_up(events, options_.keep, Credit::first_file);
  }
  uint64_t summed = 0;
  for (const Rollup& rollup : rollups) {
    summed += rollup.key.second_file ? 0 : rollup.figures.count;
    documents_.push_back(rollup_document(rollup, info_, credit_.value_or(Credit::both_files)));
  }
  read_.summed += summed;
  read_.filtered_out += events.size() - summed;
  marks_.push_back({client_.counters().submitted + rollups.size(), Clock::now(), read_});
  return {};
}

// A filter may be there to keep some processes off the server, so with one no sample that names a task is shipped.
Result<> RollupFeed::read_samples() {
  DIO_ASSIGN(const std::vector<Sample> samples, trace_.next_samples());
  block_number_ = trace_.sample_block_number();
  for (const Sample& sample : samples) {
    const bool wanted = options_.filter.empty() || sample.kind == Sample::Kind::device;
    documents_.push_back(wanted ? sample_document(sample, info_, block_number_ << 16 | documents_.size()) : "");
  }
  return {};
}

}  // namespace dio::elastic
