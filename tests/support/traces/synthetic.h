// Made-up events and trace files, for tests that need no kernel.
#pragma once

#include <deque>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "dio/reader.h"
#include "model/calls.h"
#include "model/waits.h"
#include "store/writer.h"

namespace dio::test {

inline constexpr int64_t kSomeTime = 1'767'323'045'000'000'006;  // 2026-01-02T03:04:05.000000006Z

// Makes events, and owns all that they point to.
class EventMaker {
 public:
  explicit EventMaker(uint64_t seed = 1) : random_(seed) {}

  std::string_view keep(std::string text) { return texts_.emplace_back(std::move(text)); }
  const Thread* keep(const Thread& thread) { return &threads_.emplace_back(thread); }
  const File* keep(const File& file) { return &files_.emplace_back(file); }
  std::span<const Argument> args(std::vector<Argument> all) { return arguments_.emplace_back(std::move(all)); }

  const Stack* stack(std::vector<Frame> frames, bool truncated = false) {
    return &stacks_.emplace_back(Stack{frames_.emplace_back(std::move(frames)), truncated});
  }

  const Thread* thread(uint32_t pid, uint32_t tid, std::string name);
  const File* file(std::string path);  // a regular one

  // A call by thread 101 of process 100 that has returned, a microsecond after the last one made.
  Event call(std::string_view name, int64_t ret, const File* file = nullptr, uint64_t duration_ns = 1234);
  // The same for an io_uring request.
  Event request(std::string_view name, int64_t ret, std::vector<Argument> arguments, uint64_t duration_ns = 1234);

  // Any calls of the table, with extreme numbers and hostile names. Their times are in no order.
  std::vector<Event> random_events(size_t count);
  // The same for samples, which begin in order of time.
  std::vector<Sample> random_samples(size_t count);
  uint64_t below(uint64_t limit) { return random_() % limit; }
  uint64_t random_number();
  std::string_view random_name();

 private:
  Event random_event();
  const Thread* random_thread();
  const File* random_file();
  const Stack* random_stack();

  std::mt19937_64 random_;
  int64_t made_ = 0;
  std::deque<std::string> texts_;
  std::deque<Thread> threads_;
  std::deque<File> files_;
  std::deque<std::vector<Frame>> frames_;
  std::deque<Stack> stacks_;
  std::deque<std::vector<Argument>> arguments_;
};

TraceInfo make_info();
store::SealedBlock seal(std::span<const Event> events, store::BlockKind kind = store::BlockKind::events);

// Appends `events` in blocks of `per_block`, and gives them the sequence numbers that they get in the file.
void append_events(store::TraceWriter& writer, std::span<Event> events, size_t per_block = 1000);
// A whole, ended trace.
void write_trace(const std::string& path, std::span<Event> events, size_t per_block = 1000, const Losses& lost = {},
                 const TraceInfo& info = make_info(), std::span<const Sample> samples = {});

// Every field as text, so that events can be compared after their block is gone.
std::vector<std::string> dump(std::span<const Event> events);
std::vector<std::string> dump(const TraceReader& reader);

}  // namespace dio::test
