#include "capture/ring.h"

#include <bpf/bpf.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/errors.h"
#include "base/units.h"
#include "kernel/abi.h"

namespace dio::capture {
namespace {

constexpr uint64_t kMaxRecordBytes = DIO_STACK_BYTES + 4 * kKiB;

Result<std::shared_ptr<uint64_t>> map_part(int map, uint64_t offset, uint64_t size, int protection) {
  void* pages = mmap(nullptr, size, protection, MAP_SHARED, map, static_cast<off_t>(offset));
  if (pages == MAP_FAILED) return os_error(errno, "cannot map a ring buffer", "lower --buffer");
  return std::shared_ptr<uint64_t>(static_cast<uint64_t*>(pages), [size](uint64_t* start) { munmap(start, size); });
}

}  // namespace

Ring::Ring(Handler handler)
    : handler_(std::move(handler)), waker_(eventfd(0, EFD_CLOEXEC)), poller_(epoll_create1(EPOLL_CLOEXEC)) {}

Result<std::unique_ptr<Ring>> Ring::open(int map, Handler handler) {
  std::unique_ptr<Ring> ring(new Ring(std::move(handler)));
  // Edge-triggered, since a busy ring is always readable and should wake us only at its fill mark.
  for (const int source : {map, ring->waker_.get()}) {
    epoll_event event{.events = EPOLLIN | EPOLLET};
    if (epoll_ctl(ring->poller_.get(), EPOLL_CTL_ADD, source, &event) != 0)
      return os_error(errno, "cannot wait on a ring buffer", "raise the limit on open files with ulimit -n");
  }
  bpf_map_info info{};
  uint32_t info_size = sizeof info;
  if (bpf_obj_get_info_by_fd(map, &info, &info_size) != 0) return os_error(errno, "cannot map a ring buffer");
  const uint64_t size = ring->size_ = info.max_entries;
  const auto page = static_cast<uint64_t>(getpagesize());
  // A page for each position comes first. The data repeats after its end, so that a record never wraps.
  DIO_ASSIGN(ring->read_to_, map_part(map, 0, page, PROT_READ | PROT_WRITE));
  DIO_ASSIGN(ring->written_to_, map_part(map, page, page + size + std::min(size, kMaxRecordBytes), PROT_READ));
  ring->data_ = reinterpret_cast<const char*>(ring->written_to_.get()) + page;
  return ring;
}

bool Ring::drain() {
  // The kernel wrote these long ago or on another core, and the processor's own prefetch stops at each page's end.
  constexpr size_t kPrefetchBytes = 1024;
  const uint64_t stride = size_ / 16;  // room is given back this much at a time
  for (uint64_t position = *read_to_;;) {
    const uint64_t began = position;
    const uint64_t end = std::min(__atomic_load_n(written_to_.get(), __ATOMIC_ACQUIRE), position + stride);
    bool goes_on = true;
    while (goes_on && position < end) {
      const char* record = data_ + (position & (size_ - 1));
      const uint32_t header = __atomic_load_n(reinterpret_cast<const uint32_t*>(record), __ATOMIC_ACQUIRE);
      if ((header & BPF_RINGBUF_BUSY_BIT) != 0) break;
      const uint32_t size = header & ~uint32_t{BPF_RINGBUF_DISCARD_BIT};
      position += (size + BPF_RINGBUF_HDR_SZ + 7) & ~uint64_t{7};
      if (size != header) continue;
      __builtin_prefetch(record + kPrefetchBytes);
      bytes_ += size;
      goes_on = handler_({record + BPF_RINGBUF_HDR_SZ, size});
    }
    __atomic_store_n(read_to_.get(), position, __ATOMIC_SEQ_CST);
    // A consumer that has caught up would follow a busy writer record by record, and slow it down.
    if (!goes_on || position < began + stride) return goes_on;
  }
}

void Ring::wait(int ms) const {
  std::array<epoll_event, 2> ready;
  epoll_wait(poller_.get(), ready.data(), ready.size(), ms);
}

void Ring::wake() const { eventfd_write(waker_.get(), 1); }

}  // namespace dio::capture
