// Trace files, through the reader and all that is built on it.
//
// An input that starts with the file's magic is the file. Any other is a list of blocks before compression, which get
// right checksums here, as a forger would give them: a header, and then either one payload or its sections. Its
// stacks may follow.
#include <tuple>
#include <utility>

#include "analysis/explain/explanation.h"
#include "analysis/explore/file_explorer.h"
#include "analysis/findings/report.h"
#include "analysis/stacks/flame.h"
#include "analysis/summary/summary.h"
#include "fuzzer.h"
#include "store/block_file.h"
#include "store/bytes.h"
#include "store/compression.h"
#include "store/stack_section.h"
#include "support/files.h"
#include "support/traces/synthetic.h"

namespace dio::fuzz {
namespace {

using store::bytes_of;

constexpr std::string_view kNextBlock = "\n#block\n";
constexpr std::string_view kStacks = "\n#stacks\n";
constexpr std::string_view kNextPart = "\n#part\n";

bool has_ids(const store::BlockHeader& header) { return (header.flags & store::kSelfDescribing) != 0; }

// Several parts are columns. Where those have ids, that is each one's first byte.
std::string payload_of(std::span<const std::string_view> parts, const store::BlockHeader& header) {
  if (parts.size() <= 1) return std::string(parts.empty() ? "" : parts[0]);
  store::ByteWriter payload;
  std::string columns;
  payload.number(parts.size());
  for (std::string_view part : parts) {
    if (has_ids(header)) {
      payload.number(part.empty() ? 0 : static_cast<uint8_t>(part[0]));
      part.remove_prefix(part.empty() ? 0 : 1);
    }
    payload.number(part.size());
    columns += part;
  }
  return std::string(payload.view()) + columns;
}

std::string seal(std::string_view input) {
  static store::Compressor compressor;
  store::FileHeader start;
  store::kFileMagic.copy(start.magic.data(), start.magic.size());
  start.checksum = store::header_checksum(start);
  std::string file(bytes_of(start));
  for (const std::string_view text : split_at(input, kNextBlock)) {
    const std::vector<std::string_view> sections = split_at(text, kStacks);
    const std::vector<std::string_view> parts = split_at(sections[0], kNextPart);
    store::SealedBlock block;
    store::BlockHeader& header = block.header;
    parts[0].copy(reinterpret_cast<char*>(&header), sizeof header);
    const std::string payload = payload_of(std::span(parts).subspan(1), header);
    compressor.compress(std::array{std::string_view(payload)}, block);
    if (sections.size() > 1) store::append_stack_section(std::span(sections).subspan(1), compressor, block);
    store::kSyncMarker.copy(header.sync.data(), header.sync.size());
    header.trace_id = start.trace_id;
    header.checksum = store::header_checksum(header);
    file.append(bytes_of(header)).append(block.payload);
  }
  return file;
}

std::string unseal(const store::SealedBlock& block) {
  std::string raw;
  require(store::Decompressor().decompress(block, raw), "a seed's block is whole");
  std::string text(bytes_of(block.header));
  if (block.header.events == 0 || block.header.kind == store::BlockKind::samples)
    return text.append(kNextPart).append(raw);
  store::ByteReader in(raw);
  std::vector<std::pair<std::string, uint64_t>> columns(in.number());
  for (auto& [id, size] : columns) {
    if (has_ids(block.header)) id += static_cast<char>(in.number());
    size = in.number();
  }
  for (const auto& [id, size] : columns) text.append(kNextPart).append(id).append(in.raw(size));
  if (const auto stacks = store::find_stack_section(block); stacks && store::Decompressor().decompress(*stacks, raw))
    text.append(kStacks).append(raw);
  return text;
}

std::string unseal_file(const std::string& path) {
  const store::BlockFile file = *store::BlockFile::open(path);
  std::string text;
  store::SealedBlock block;
  for (uint64_t at = sizeof(store::FileHeader); *file.read(at, block); at += block.header.size()) {
    text.append(text.empty() ? "" : kNextBlock).append(unseal(block));
  }
  return text;
}

void show(EventSource& source) {
  Encoders encoders(source.info());
  int64_t last_ns = INT64_MIN;
  const auto visit = [&](const Event& event) {
    require(std::exchange(last_ns, event.time_ns) <= event.time_ns, "events come in order of time");
    encoders.check(event);
    return true;
  };
  if (const auto shown = source.each_in_time_order(visit); !shown) require_readable(shown.error());
}

void analyse(EventSource& source) {
  if (const auto summary = summarize(source, {.table_size = 16})) {
    require_json(summary_json(*summary));
    require_printable(summary_text(*summary));
  }
  if (const auto report = make_report(source)) {
    require_json(report_json(*report));
    require_printable(report_text(*report, {}));
  }
  if (const auto profile = make_profile(source, Measure::time)) {
    require_printable(flame_folded(*profile, nullptr));
    require_printable(flame_svg(*profile, &*profile));
    require(!flame_pprof(*profile, nullptr).empty(), "a profile has a header");
  }
  if (const auto story = explain(source, std::nullopt)) {
    require_json(explanation_json(*story, [](const Event&) { return "{}"; }));
    require_printable(explanation_text(*story, [](const Event&) { return "\n"; }));
  }
}

void explore_file(const std::string& path) {
  using explore::Dimension;
  const auto explorer = explore::open_file(path);
  if (!explorer || !(*explorer)->state()) return;
  const auto table = (*explorer)->aggregate(
      {.group = {Dimension::call, Dimension::path, Dimension::size}, .percentiles = true, .offsets = true});
  if (table) require(table->rows.empty() == (table->total.figures.count == 0), "events make rows");
  std::ignore = (*explorer)->each_event({.order = explore::EventPage::Order::latency}, [](const Event&) {});
}

}  // namespace

std::vector<std::string> seeds() {
  const std::string sample = test::source_path("tests/samples/format-1.dio");
  std::vector<std::string> all{test::get_file(sample), unseal_file(sample)};
  const test::TempDir folder;
  test::EventMaker make;
  for (int round = 0; round < 40; ++round) {
    auto events = make.random_events(6);
    test::write_trace(folder / "seed.dio", events, 3, {}, test::make_info(), make.random_samples(4));
    all.push_back(unseal_file(folder / "seed.dio"));
    const MemoryFile sealed(seal(all.back()));
    require(test::dump(*TraceReader::open(sealed.path())) == test::dump(events), "a seed seals to its trace again");
  }
  return all;
}

void try_input(std::string_view input) {
  const MemoryFile file(input.starts_with(store::kFileMagic) ? std::string(input) : seal(input));
  const auto source = open_trace(file.path());
  if (!source) return require_readable(source.error());
  show(**source);
  analyse(**source);
  explore_file(file.path());
}

}  // namespace dio::fuzz
