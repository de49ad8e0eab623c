// Writes a trace of preads in one of the shapes that are hard for readers, and that a small machine cannot record.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "base/errors.h"
#include "base/units.h"
#include "model/calls.h"
#include "store/block_builder.h"
#include "store/info_block.h"
#include "store/writer.h"

namespace dio {
namespace {

constexpr int64_t kStartNs = 1'767'323'045'000'000'000;
constexpr int64_t kEventEveryNs = 1000;

struct Shape {
  std::string_view name;
  uint32_t cpus = 1;
  uint32_t long_calls = 0;  // they begin with the trace, and end in random order
  bool are_requests = false;
  bool has_new_paths = false;  // one for each event
};
constexpr auto kShapes = std::to_array<Shape>({{"plain"},
                                               {"idle-requests", 1, 10'000, true},
                                               {"blocked-threads", 1, 400},
                                               {"cpus", 256},
                                               {"paths", 1, 0, false, true}});

Result<> write_trace(const Shape& shape, const std::string& path, uint64_t events) {
  const int64_t end_ns = kStartNs + static_cast<int64_t>(events + shape.long_calls) * kEventEveryNs;
  const TraceInfo info{.id = store::make_trace_id(), .name = "shape", .start_ns = kStartNs, .end_ns = end_ns};
  DIO_ASSIGN(store::TraceWriter writer, store::TraceWriter::create({.path = path}, info));
  std::mt19937_64 random(1);
  std::vector<uint32_t> waiting(shape.long_calls);
  std::iota(waiting.begin(), waiting.end(), 0);
  std::ranges::shuffle(waiting, random);
  std::vector<store::BlockBuilder> blocks(shape.cpus);
  for (uint64_t index = 0; index < events; ++index) {
    const auto cpu = static_cast<uint32_t>(random() % shape.cpus);
    const uint64_t number = shape.has_new_paths ? index : cpu;
    const std::string name = fmt::format("/var/lib/database/part-{}/table-{}.sst", number / 1000, number);
    File file{.path = name, .filesystem = "ext4", .type = FileType::file, .inode = number + 1, .tag = number + 1};
    Thread thread{.pid = 100, .tid = 100 + cpu, .name = "worker", .process_name = "server"};
    Event event{.time_ns = kStartNs + static_cast<int64_t>(index + shape.long_calls) * kEventEveryNs,
                .duration_ns = 400 + random() % 200,
                .ret = 4096,
                .size = 4096,
                .offset = random() % 64 * 4096,
                .call = find_call("pread64"),
                .thread = &thread,
                .file = &file,
                .fd = 3,
                .cpu = cpu,
                .flags = Event::kHasDuration | Event::kHasResult | Event::kHasFd | Event::kHasSize | Event::kHasOffset};
    if (!waiting.empty() && random() % (events - index) < waiting.size()) {
      const int64_t began_ns = kStartNs + waiting.back() * kEventEveryNs;
      event.duration_ns += static_cast<uint64_t>(event.time_ns - began_ns);
      event.time_ns = began_ns;
      event.call = find_call("read", shape.are_requests ? Source::io_uring : Source::syscall);
      if (!shape.are_requests) thread.tid = 1000 + waiting.back();
      file = {.type = FileType::pipe, .inode = waiting.back()};
      waiting.pop_back();
    }
    blocks[cpu].add(event);
    if (blocks[cpu].full()) DIO_TRY(writer.append(blocks[cpu].seal(), {}));
  }
  for (store::BlockBuilder& block : blocks) {
    if (block.size() != 0) DIO_TRY(writer.append(block.seal(), {}));
  }
  return writer.finish(info, {});
}

}  // namespace
}  // namespace dio

int main(int argc, char** argv) {
  const auto* shape = std::ranges::find(dio::kShapes, argc == 4 ? argv[1] : "", &dio::Shape::name);
  const auto events = dio::parse_integer<uint32_t>(argc == 4 ? argv[3] : "");
  if (shape == dio::kShapes.end() || !events) {
    std::fputs("usage: dio-bench-traces plain|idle-requests|blocked-threads|cpus|paths FILE EVENTS\n", stderr);
    return 2;
  }
  const auto done = dio::write_trace(*shape, argv[2], *events);
  if (!done) fmt::print(stderr, "dio-bench-traces: {}\n", done.error().message());
  return done ? 0 : 1;
}
