// A trace that a test writes block by block, at the present time.
#pragma once

#include "analysis/live/tail.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/traces/synthetic.h"

namespace dio::test {

class Growing : public testing::Test {
 protected:
  explicit Growing(uint64_t keep = 0) : writer(must(store::TraceWriter::create({.path = path, .keep = keep}, info))) {}

  Event ended_ago(int64_t ago_ns, std::string_view name, const File* file, uint64_t duration_ns = 1000) {
    Event event = make.call(name, 1, file, duration_ns);
    event.time_ns = wall_ns() - ago_ns - static_cast<int64_t>(duration_ns);
    return event;
  }
  void append(std::vector<Event> events) { append_events(writer, events, 16384); }
  void note_in_flight(std::vector<Event> calls) {
    for (Event& call : calls) call.flags = (call.flags & ~Event::kHasResult) | Event::kUnfinished;
    must(writer.append(seal(calls, store::BlockKind::in_flight), {}));
  }
  TraceReader open() const { return must(TraceReader::open(path)); }

  TempDir folder;
  const std::string path = folder / "trace.dio";
  const TraceInfo info = make_info();
  store::TraceWriter writer;
  EventMaker make;
  const File* const data = make.file("/data/x");
  const File* const pipe = make.keep(File{.type = FileType::pipe, .inode = 7});
};

}  // namespace dio::test
