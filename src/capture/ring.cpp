#include "capture/ring.h"

#include <bpf/libbpf.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <array>

#include "base/errors.h"

namespace dio::capture {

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
  const auto take = [](void* context, void* data, size_t size) {
    Ring& self = *static_cast<Ring*>(context);
    self.bytes_ += size;
    // The kernel wrote these long ago or on another core, and the processor's own prefetch stops at each page's end.
    constexpr size_t kPrefetchBytes = 1024;
    __builtin_prefetch(static_cast<const char*>(data) + kPrefetchBytes);
    return self.handler_({static_cast<const char*>(data), size}) ? 0 : -EAGAIN;
  };
  ring_buffer* buffer = ring_buffer__new(map, take, ring.get(), nullptr);
  if (buffer == nullptr) return os_error(errno, "cannot map a ring buffer", "lower --buffer");
  ring->buffer_.reset(buffer, ring_buffer__free);
  return ring;
}

bool Ring::drain() { return ring_buffer__consume(buffer_.get()) >= 0; }

void Ring::wait(int ms) const {
  std::array<epoll_event, 2> ready;
  epoll_wait(poller_.get(), ready.data(), ready.size(), ms);
}

void Ring::wake() const { eventfd_write(waker_.get(), 1); }

}  // namespace dio::capture
