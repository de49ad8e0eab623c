// Now and then during an export, deletes the trace's old parts, and the traces whose own retention has run out.
#pragma once

#include "elastic/export/router.h"

namespace dio::elastic {

class Retention {
 public:
  // A client, and the first block of which it may not have been given every document.
  struct Feed {
    const bulk::Client& client;
    uint64_t position;
  };

  // The arguments must outlive it.
  Retention(const ExportOptions& options, bulk::Client& client, Router& router, const std::string& name)
      : options_(options), client_(client), router_(router), name_(name) {}

  // A failure is only a notice, since the next turn makes up for it.
  void step(const std::array<Feed, 2>& feeds);
  // Once all is settled.
  void finish();

 private:
  using Clock = std::chrono::steady_clock;

  void note(const Result<>& outcome);

  const ExportOptions& options_;
  bulk::Client& client_;
  Router& router_;
  const std::string& name_;
  Clock::time_point next_parts_;
  Clock::time_point next_traces_;
  // Once the clients have settled that many documents, nothing before the block is on its way, to bring a dropped index
  // back.
  std::array<uint64_t, 2> submitted_{};
  uint64_t submitted_before_ = 0;
  std::string last_error_;
};

}  // namespace dio::elastic
