#include "support/traces/synthetic.h"

#include <fmt/core.h>

#include "base/escape.h"
#include "base/json.h"
#include "model/containers.h"
#include "model/sample_fields.h"
#include "model/stacks.h"
#include "store/block_builder.h"
#include "store/info_block.h"
#include "store/sample_block.h"
#include "support/checks.h"

namespace dio::test {
namespace {

std::string dump_file(const File* file) {
  if (file == nullptr) return "none";
  return fmt::format("{} {} {} {} {}:{} {} {} {} {}", Json(file->path).str(), Json(file->label).str(),
                     Json(file->filesystem).str(), name_of(file->type), file->device_major, file->device_minor,
                     file->inode, file->tag, file->deleted, file->path_truncated);
}

std::string dump_event(const Event& event) {
  const Thread& who = *event.thread;
  std::string text = fmt::format(
      "#{} {} flags {} at {} for {} = {} fd {} size {} offset {} disk {} cpu {} by {} {} {} {} {} {} {} {} on {}, {}",
      event.sequence, event.call->id, event.flags, event.time_ns, event.duration_ns, event.ret, event.fd, event.size,
      event.offset, event.disk_read_bytes, event.cpu, who.pid, who.tid, who.parent_pid, who.uid, Json(who.name).str(),
      Json(who.process_name).str(), Json(who.title).str(), Json(who.container_id).str(), dump_file(event.file),
      dump_file(event.file2));
  for (const auto name : kContainerTexts) {
    if (!(who.*name).empty()) text += " in " + Json(who.*name).str();
  }
  for (const Argument& each : event.args) {
    text += fmt::format(" {}={}{}", static_cast<int>(each.id), each.number, Json(each.text).str());
  }
  if (event.stack_weight != 0) text += fmt::format(" weight {}", event.stack_weight);
  if (event.stack != nullptr) text += fmt::format(" {} {}", frames_json(*event.stack).str(), event.stack->truncated);
  return text;
}

}  // namespace

const Thread* EventMaker::thread(uint32_t pid, uint32_t tid, std::string name) {
  return keep(Thread{pid, tid, 99, 1000, keep(std::move(name)), "server"});
}

const File* EventMaker::file(std::string path) {
  return keep(File{keep(std::move(path)), {}, "ext4", FileType::file, 8, 1, 42, 0xabc});
}

Event EventMaker::call(std::string_view name, int64_t ret, const File* file, uint64_t duration_ns) {
  static constexpr Thread kWorker{100, 101, 99, 1000, "worker", "server"};
  const Call* found = find_call(name);
  if (found == nullptr) found = find_call(name, Source::process);
  if (found == nullptr) found = find_call(name, Source::fault);
  if (found == nullptr) throw std::runtime_error(fmt::format("the call table has no {}", name));
  return {.time_ns = kSomeTime + 1000 * made_++,
          .duration_ns = duration_ns,
          .ret = ret,
          .call = found,
          .thread = &kWorker,
          .file = file,
          .flags = Event::kHasDuration | Event::kHasResult};
}

Event EventMaker::request(std::string_view name, int64_t ret, std::vector<Argument> arguments, uint64_t duration_ns) {
  Event event = call("read", ret, nullptr, duration_ns);
  event.call = find_call(name, Source::io_uring);
  if (event.call == nullptr) throw std::runtime_error(fmt::format("io_uring has no {}", name));
  event.args = args(std::move(arguments));
  return event;
}

uint64_t EventMaker::random_number() {
  const uint64_t bits = random_();
  const uint64_t magnitude = bits >> below(64);
  return below(4) == 0 ? ~magnitude : magnitude;
}

std::string_view EventMaker::random_name() {
  static constexpr auto kPieces =
      std::to_array<std::string_view>({"/data", "x", "\xff", "\xfe", "\n", "\"", "\\", "\x1b[2J", "\xe6\x97", "\u65e5",
                                       "\\x41", ">", "{", "\x7f", " "});
  std::string name;
  for (uint64_t left = below(8); left > 0; --left) name += kPieces[below(kPieces.size())];
  return keep(std::move(name));
}

const Thread* EventMaker::random_thread() {
  if (!threads_.empty() && below(8) != 0) return &threads_[below(threads_.size())];
  const auto id = [&] { return static_cast<uint32_t>(random_number()); };
  Thread made{id(), id(), id(), id(), random_name(), random_name(), random_name(), random_name()};
  if (made.container_id.size() % 2 == 1) {
    made.container_name = made.title;
    made.container_image = made.name;
    made.pod = made.container_id;
    made.pod_namespace = made.process_name;
  }
  return keep(made);
}

const File* EventMaker::random_file() {
  if (!files_.empty() && below(4) != 0) return &files_[below(files_.size())];
  File made{.path = random_name(), .label = random_name(), .deleted = below(2) == 0, .path_truncated = below(2) == 0};
  made.type = static_cast<FileType>(below(static_cast<uint64_t>(FileType::other) + 1));
  if (made.type != FileType::unknown) {
    made.filesystem = random_name();
    made.device_major = static_cast<uint32_t>(random_number());
    made.device_minor = static_cast<uint32_t>(random_number());
    made.inode = random_number();
    made.tag = random_number();
  }
  return keep(made);
}

const Stack* EventMaker::random_stack() {
  if (!stacks_.empty() && below(2) != 0) return &stacks_[below(stacks_.size())];
  std::vector<Frame> frames(1 + below(4));
  for (Frame& frame : frames)
    frame = {random_name(), random_name(), random_name(), static_cast<uint32_t>(random_number()), 0, random_number()};
  return stack(std::move(frames), below(4) == 0);
}

std::vector<Sample> EventMaker::random_samples(size_t count) {
  std::vector<Sample> samples(count);
  for (int64_t time_ns = kSomeTime; Sample & sample : samples) {
    sample.kind = static_cast<Sample::Kind>(below(kSampleKindNames.size()));
    sample.time_ns = time_ns += static_cast<int64_t>(below(1000));
    for (const SampleField& field : kSampleFields) {
      if (!field.is_of(sample.kind) || below(4) == 0) continue;
      if (field.text != nullptr) sample.*field.text = random_name();
      if (field.text == nullptr) sample.*field.number = random_number() >> 1;
    }
  }
  return samples;
}

Event EventMaker::random_event() {
  const CallSpec& spec = calls()[below(calls().size())];
  Event event{.call = &spec, .thread = random_thread(), .flags = static_cast<uint32_t>(below(512))};
  if (!event.has(Event::kHasOffset)) event.flags &= ~Event::kOffsetUncertain;
  event.time_ns = kSomeTime + static_cast<int64_t>(below(5000));
  event.cpu = static_cast<uint32_t>(below(300));
  if (event.has(Event::kHasDuration)) event.duration_ns = random_number();
  if (event.has(Event::kHasResult)) event.ret = static_cast<int64_t>(random_number());
  if (event.has(Event::kHasFd)) event.fd = static_cast<int32_t>(random_number());
  if (event.has(Event::kHasSize)) event.size = random_number();
  if (event.has(Event::kHasOffset)) event.offset = random_number();
  if (event.has(Event::kHasDiskRead)) event.disk_read_bytes = random_number();
  if (spec.source == Source::fault && below(2) == 0) event.flags |= Event::kWriteFault;
  if (event.has(Event::kUnfinished) && event.duration_ns % 2 == 0) event.flags |= Event::kBeganEarlier;
  if (below(4) != 0) event.file = random_file();
  if (below(4) == 0) event.file2 = random_file();
  std::vector<Argument> arguments;
  const bool waited = below(8) == 0;
  for (const Arg id : spec.arguments) {
    const Parameter& about = parameter(id);
    if ((is_about_waits(id) && !waited) || below(4) == 0 || arguments.size() == store::kMaxEventArguments) continue;
    Argument& argument = arguments.emplace_back(Argument{.id = id});
    if (about.holds_text()) {
      argument.text = about.kind == ValueKind::text ? random_name() : keep(std::string(random_name()) + '\0');
    } else {
      argument.number = about.kind == ValueKind::boolean ? 1 : about.from_register(random_number());
    }
  }
  event.args = args(std::move(arguments));
  if (below(8) == 0) event.stack_weight = static_cast<uint32_t>(random_number()) | 1;
  if (event.stack_weight != 0 && below(8) != 0) event.stack = random_stack();
  return event;
}

std::vector<Event> EventMaker::random_events(size_t count) {
  std::vector<Event> events(count);
  for (Event& event : events) event = random_event();
  return events;
}

TraceInfo make_info() {
  return {.id = store::make_trace_id(),
          .name = "demo",
          .host = "box",
          .kernel = "6.1.0",
          .tracer_version = "0.1.0",
          .command = {"server", "--data", "/my data"},
          .start_ns = kSomeTime};
}

store::SealedBlock seal(std::span<const Event> events, store::BlockKind kind) {
  store::BlockBuilder builder;
  for (const Event& event : events) builder.add(event);
  return builder.seal(kind);
}

void append_events(store::TraceWriter& writer, std::span<Event> events, size_t per_block) {
  store::BlockBuilder builder;
  for (Event& event : events) {
    builder.add(event);
    event.sequence = writer.events() + builder.size();
    if (builder.size() == per_block || &event == &events.back()) must(writer.append(builder.seal(), {}));
  }
}

void write_trace(const std::string& path, std::span<Event> events, size_t per_block, const Losses& lost,
                 const TraceInfo& info, std::span<const Sample> samples) {
  auto writer = must(store::TraceWriter::create({.path = path}, info));
  append_events(writer, events, per_block);
  for (store::SealedBlock& block : store::seal_samples(samples)) must(writer.append(std::move(block), {}));
  must(writer.finish(info, lost));
}

std::vector<std::string> dump(std::span<const Event> events) {
  std::vector<std::string> lines;
  for (const Event& event : events) lines.push_back(dump_event(event));
  return lines;
}

std::vector<std::string> dump(const TraceReader& reader) {
  std::vector<std::string> lines;
  Block block;
  for (const BlockInfo& info : reader.blocks()) {
    must(reader.read(info, block));
    for (const Event& event : block.events()) lines.push_back(dump_event(event));
  }
  return lines;
}

}  // namespace dio::test
