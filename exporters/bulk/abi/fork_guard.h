// Tells a forked child from the process that made this, without a system call for each document.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

namespace dio::bulk {

class ForkGuard {
 public:
  ForkGuard() : page_(mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (page_ != MAP_FAILED && madvise(page_, 1, MADV_WIPEONFORK) == 0) *(mark_ = static_cast<char*>(page_)) = 1;
  }
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
  ~ForkGuard() {
    if (page_ != MAP_FAILED) munmap(page_, 1);
  }

  bool in_child() const { return mark_ != nullptr ? *mark_ == 0 : getpid() != owner_; }

 private:
  void* page_;
  char* mark_ = nullptr;  // the kernel zeroes it in a child
  pid_t owner_ = getpid();
};

}  // namespace dio::bulk
