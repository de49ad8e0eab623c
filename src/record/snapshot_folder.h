// The snapshots that lie beside a flight recorder's file, and the room for one more.
#pragma once

#include "store/writer.h"

namespace dio::record {

// The trigger of a snapshot that was asked for. Such a one is never deleted.
inline constexpr std::string_view kSignalTrigger = "SIGUSR1";

struct SnapshotPlace {
  store::WriterOptions output;
  uint64_t number = 0;
  std::vector<std::string> deleted;
};

// For a snapshot of `bytes`. An automatic one deletes the oldest automatic ones, until all fit `budget` and the
// filesystem keeps its floor. If there is no room even so, nothing is deleted.
Result<SnapshotPlace> make_place(const store::WriterOptions& recorder, uint64_t bytes, std::optional<uint64_t> budget,
                                 uint64_t last_number);

}  // namespace dio::record
