#include "capture/wait_reasons.h"

#include <algorithm>

#include "base/text.h"
#include "kernel/abi.h"

namespace dio::capture {
namespace {

struct Rule {
  std::optional<Wait> reason;  // none for the device, in the direction of the call's last bio
  std::string_view prefixes;   // of functions
  bool innermost = false;      // only the function that slept counts
};

// The first rule that any frame matches wins, so a wait for a page inside reclaim or a commit is theirs.
constexpr auto kRules = std::to_array<Rule>({
    {Wait::file_lock,
     "locks_lock_inode_wait flock_lock_inode_wait posix_lock_inode_wait do_lock_file_wait fcntl_setlk "
     "__do_sys_flock __x64_sys_flock __arm64_sys_flock __break_lease",
     true},
    {Wait::memory,
     "try_to_free_pages try_to_free_mem_cgroup do_try_to_free_pages shrink_node shrink_lruvec "
     "shrink_folio_list reclaim_throttle mem_cgroup_handle_over_high __mem_cgroup_handle_over_high "
     "try_charge_memcg compact_zone do_swap_page shmem_swapin"},
    {Wait::dirty_limit, "balance_dirty_pages"},
    {Wait::io_limit, "blkcg_maybe_throttle ioc_rqos_throttle blkcg_iolatency_throttle __blkcg_iolatency_throttle"},
    {Wait::inode_lock, "xfs_ilock btrfs_inode_lock inode_dio_wait __inode_dio_wait", true},
    {Wait::device_flush, "blkdev_issue_flush wait_dev_flush barrier_all_devices"},
    {Wait::journal,
     "jbd2_ __jbd2_ wait_transaction_locked start_this_handle do_get_write_access ext4_fc_commit xlog_ "
     "xfs_log_ xfs_iunpin_wait xfs_buf_wait_unpin btrfs_sync_log btrfs_commit_transaction "
     "wait_for_commit wait_current_trans wait_log_commit"},
    {Wait::peer, "fuse_dev_ wait_for_partner fifo_open pipe_wait_ n_tty_ tty_wait_ eventfd_read sk_stream_wait"},
    {Wait::server, "request_wait_answer fuse_ __fuse_ nfs rpc_ __rpc_ p9_ v9fs_ cifs_ smb2_ ceph_"},
    {Wait::writeback,
     "folio_wait_writeback wait_on_page_writeback folio_wait_stable wb_wait_for_completion "
     "inode_wait_for_writeback __inode_wait_for_writeback btrfs_start_ordered_extent btrfs_wait_ordered"},
    {Wait::completion,
     "io_cqring_wait __do_sys_io_uring_enter __x64_sys_io_uring_enter __arm64_sys_io_uring_enter read_events "
     "do_io_getevents",
     true},
    {Wait::device_write, "blkdev_issue_discard"},
    {Wait::device_read, "_xfs_buf_read read_extent_buffer_pages"},
    {std::nullopt, "xfs_buf_iowait"},
});

// Only for a sleep in I/O wait. The data may have been requested by an earlier call, or by another thread.
constexpr std::string_view kReaders =
    "filemap_fault filemap_read filemap_get_pages filemap_update_page filemap_splice_read do_read_cache_folio "
    "ext4_read_bh ext4_bread __ext4_find_entry __ext4_get_inode_loc ext4_wait_block_bitmap __bread_gfp";

constexpr std::string_view kGenericFunctions =
    "schedule __schedule io_schedule folio_wait_bit wait_on_page_bit __folio_lock __wait_on_b out_of_line_wait "
    "bit_wait "
    "wait_for_completion wait_woken do_wait_intr submit_bio_wait bio_await blk_io_schedule blk_wait_io rwsem_ down "
    "__down mutex_lock __mutex_lock rq_qos_wait";

bool has_prefix(std::string_view function, std::string_view prefixes) {
  return std::ranges::any_of(split(prefixes, ' '),
                             [&](std::string_view prefix) { return function.starts_with(prefix); });
}

bool any_has_prefix(std::span<const std::string> functions, std::string_view prefixes) {
  return std::ranges::any_of(functions, [&](const std::string& function) { return has_prefix(function, prefixes); });
}

Wait direction_of(uint64_t facts) {
  if ((facts & DIO_AFTER_READ) != 0) return Wait::device_read;
  if ((facts & DIO_AFTER_WRITE) != 0) return Wait::device_write;
  return (facts & DIO_AFTER_FLUSH) != 0 ? Wait::device_flush : Wait::other;
}

// `functions` start at the site.
Wait reason_of_sleep(std::span<const std::string> functions, uint64_t facts) {
  if ((facts & DIO_ON_INODE_LOCK) != 0) return Wait::inode_lock;
  // btrfs waits in one function for a flush, and then for the superblock that ends its commit.
  if ((facts & DIO_AFTER_FLUSH) != 0 && any_has_prefix(functions, "write_all_supers")) return Wait::device_flush;
  for (const Rule& rule : kRules) {
    const auto frames = rule.innermost ? functions.first(std::min<size_t>(1, functions.size())) : functions;
    if (any_has_prefix(frames, rule.prefixes)) return rule.reason.value_or(direction_of(facts));
  }
  if ((facts & DIO_IOWAIT) == 0 || (facts & DIO_INTERRUPTIBLE) != 0) return Wait::other;
  return any_has_prefix(functions, kReaders) ? Wait::device_read : direction_of(facts);
}

}  // namespace

SleepCause cause_of_sleep(std::span<const std::string> functions, uint64_t facts) {
  while (!functions.empty() && has_prefix(functions.front(), kGenericFunctions)) functions = functions.subspan(1);
  SleepCause cause{reason_of_sleep(functions, facts), functions.empty() ? "" : functions.front()};
  const bool writes = cause.reason == Wait::device_write || cause.reason == Wait::writeback;
  if ((cause.reason == Wait::device_read && (facts & DIO_READS_HELD) != 0) ||
      (writes && (facts & DIO_WRITES_HELD) != 0))
    cause.reason = Wait::io_limit;
  // A bio that is held back has not been seen, so its direction is unknown.
  if (cause.reason == Wait::other && (facts & (DIO_READS_HELD | DIO_WRITES_HELD)) != 0) cause.reason = Wait::io_limit;
  return cause;
}

}  // namespace dio::capture
