#include "store/snapshot.h"

#include "base/clock.h"
#include "base/errors.h"
#include "store/index.h"
#include "store/info_block.h"

namespace dio::store {

Result<uint64_t> save_snapshot(const std::string& source, const WriterOptions& output, std::string_view name_suffix) {
  DIO_ASSIGN(const BlockFile file, BlockFile::open(source));
  Index index;
  DIO_TRY(index.update(file));
  TraceInfo info = index.info();
  info.id = make_trace_id();
  info.name += name_suffix;
  info.end_ns = wall_ns();
  info.stop_reason = "it is a snapshot of a flight recorder";
  DIO_ASSIGN(TraceWriter writer, TraceWriter::create(output, info));

  // Oldest first, which keeps ahead of the recorder as it overwrites them.
  uint64_t dropped = 0;
  Losses lost;
  Result<> appended;
  SealedBlock block;
  for (const Index::Entry& entry : index.entries()) {
    DIO_ASSIGN(const bool intact, file.read(entry.position, block));
    if (!intact || block.header.number != entry.number || entry.kind == BlockKind::end) continue;
    const uint64_t gap = entry.events_before - writer.events() - writer.refused();
    writer.skip_events(gap);
    dropped += gap;
    lost = block.header.lost;
    lost[Loss::overwritten] = dropped;
    appended = writer.append(block, lost);
  }
  DIO_TRY(writer.finish(info, lost));
  DIO_TRY(appended);
  return writer.events() - dropped;
}

}  // namespace dio::store
