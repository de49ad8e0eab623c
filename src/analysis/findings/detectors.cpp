#include "analysis/findings/detectors.h"

namespace dio {

std::span<const DetectorSpec> detectors() {
  using namespace findings;
  static const std::vector<DetectorSpec> kAll = {
      stale_offset(),   unread_data(),    unsynced_rename(), missing_dir_sync(), failed_sync(),  write_after_unlink(),
      fd_leak(),        bad_fd(),         small_io(),        random_io(),        reread(),       reopen_churn(),
      sync_storm(),     failed_lookups(), slow_calls(),      contention(),       uring_punted(), uring_unbatched(),
      uring_overflow(),
  };
  return kAll;
}

}  // namespace dio
