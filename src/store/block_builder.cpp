#include "store/block_builder.h"

#include <bit>

#include "model/calls.h"
#include "model/containers.h"
#include "model/names.h"

namespace dio::store {

BlockBuilder::BlockBuilder(bool keep_sequences) : keep_sequences_(keep_sequences), call_indexes_(call_id_limit(), 0) {}

void BlockBuilder::limit_to(uint64_t bytes) {
  constexpr uint64_t kBytesAnEvent = 16;
  full_events_ = std::clamp<uint64_t>(bytes / kBytesAnEvent, 1, full_events_);
  full_name_bytes_ = std::min(full_name_bytes_, bytes);
}

uint32_t BlockBuilder::finish_entry(Dictionary& dictionary) {
  const uint32_t index = dictionary.finish_entry();
  name_bytes_ = threads_.bytes().size() + files_.bytes().size() + texts_.bytes().size() + containers_.bytes().size();
  return index;
}

uint32_t BlockBuilder::intern(const Thread& thread) {
  ByteWriter& out = threads_.entry();
  for (const uint32_t number : {thread.pid, thread.tid, thread.parent_pid, thread.uid}) out.number(number);
  for (const std::string_view text : {thread.name, thread.process_name, thread.title, thread.container_id}) {
    out.text(text);
  }
  const uint32_t index = finish_entry(threads_);
  if (std::ranges::all_of(kContainerTexts, [&](auto text) { return (thread.*text).empty(); })) return index;
  for (const auto text : kContainerTexts) containers_.entry().text(thread.*text);
  thread_containers_.resize(threads_.size());
  thread_containers_[index] = finish_entry(containers_) + 1;
  return index;
}

uint32_t BlockBuilder::intern(const File& file) {
  ByteWriter& out = files_.entry();
  out.text(file.path);
  out.text(file.label);
  out.number((file.deleted ? 1U : 0U) | (file.path_truncated ? 2U : 0U) | (file.other_links ? 4U : 0U));
  out.number(static_cast<uint64_t>(file.type));
  if (file.type != FileType::unknown) {
    out.text(file.filesystem);
    for (const uint64_t number : {uint64_t{file.device_major}, uint64_t{file.device_minor}, file.inode, file.tag}) {
      out.number(number);
    }
  }
  const uint32_t index = finish_entry(files_) + 1;
  if (index == next_offsets_.size()) next_offsets_.push_back(0);
  return index;
}

void BlockBuilder::introduce(const Call& call) {
  for (const std::string_view word : {name_of(call.source), call.name, name_of(call.category), name_of(call.transfer)})
    column(ColumnId::calls).text(word);
  call_indexes_[call.id] = ++call_count_;
}

void BlockBuilder::add(const Event& event) {
  if (event.stack_weight != 0)
    stacks_.add(header_.events, event.stack_weight, event.stack != nullptr ? stacks_.intern(*event.stack) : 0);
  add(event, {.thread = intern(*event.thread),
              .file = event.file != nullptr ? intern(*event.file) : 0,
              .file2 = event.file2 != nullptr ? intern(*event.file2) : 0});
  if (stacks_.full()) name_bytes_ = full_name_bytes_;
}

void BlockBuilder::add(const Event& event, const Indexes& indexes) {
  if (header_.events++ == 0) header_.first_ns = header_.last_ns = event.time_ns;
  header_.first_ns = std::min(header_.first_ns, event.time_ns);
  header_.last_ns = std::max(header_.last_ns, event.time_ns);

  if (call_indexes_[event.call->id] == 0) [[unlikely]]
    introduce(*event.call);
  column(ColumnId::call).number(call_indexes_[event.call->id] - 1);
  column(ColumnId::flags).number(std::rotl(event.flags | (indexes.file2 != 0 ? kHasFile2 : 0), 1));
  column(ColumnId::thread).number(indexes.thread);
  column(ColumnId::file).number(indexes.file);
  if (indexes.file2 != 0) column(ColumnId::file2).number(indexes.file2);
  if (event.has(Event::kHasFd)) column(ColumnId::fd).number(static_cast<uint32_t>(event.fd));
  column(ColumnId::cpu).number(event.cpu);

  // Events arrive in the order that they end, so their ends are closer together than their starts.
  const uint64_t end = static_cast<uint64_t>(event.time_ns) + event.duration_ns;
  column(ColumnId::time).number(zigzag(end - last_end_));
  last_end_ = end;
  column(ColumnId::duration).number(event.duration_ns);

  if (event.has(Event::kHasSize)) column(ColumnId::size).number(event.size);
  const uint64_t expected = event.has(Event::kHasSize) ? event.size : 0;
  column(ColumnId::ret).number(zigzag(static_cast<uint64_t>(event.ret) - expected));
  if (event.has(Event::kHasOffset)) {
    uint64_t& next = next_offsets_[indexes.file];
    column(ColumnId::offset).number(zigzag(event.offset - next));
    next = event.offset + static_cast<uint64_t>(std::max<int64_t>(event.ret, 0));
  }
  if (event.has(Event::kHasDiskRead)) column(ColumnId::disk_read).number(event.disk_read_bytes);

  column(ColumnId::arguments).number(event.args.size());
  if (!event.args.empty()) add_arguments(event.args);
  if (keep_sequences_) {
    column(ColumnId::sequence).number(zigzag(event.sequence - last_sequence_));
    last_sequence_ = event.sequence;
  }
}

void BlockBuilder::add_arguments(std::span<const Argument> arguments) {
  ByteWriter& out = column(ColumnId::arguments);
  for (const Argument& argument : arguments) {
    const bool is_text = parameter(argument.id).holds_text();
    out.number(static_cast<uint64_t>(argument.id) << 1 | (is_text ? 1 : 0));
    if (is_text) {
      texts_.entry().text(argument.text);
      // Counted back from the newest, so that a run of new texts is a run of zeros.
      const uint32_t known = texts_.size();
      out.number(known - finish_entry(texts_));
    } else {
      out.number(zigzag(argument.number));
    }
  }
}

SealedBlock BlockBuilder::seal(BlockKind kind, int64_t clock_offset_ns) {
  for (const uint32_t container : thread_containers_) column(ColumnId::thread_containers).number(container);
  std::array<std::string_view, 1 + kColumns> pieces;
  const auto columns = std::span(pieces).subspan(1);
  std::ranges::transform(columns_, columns.begin(), &ByteWriter::view);
  columns[static_cast<size_t>(ColumnId::threads)] = threads_.bytes();
  columns[static_cast<size_t>(ColumnId::files)] = files_.bytes();
  columns[static_cast<size_t>(ColumnId::texts)] = texts_.bytes();
  columns[static_cast<size_t>(ColumnId::containers)] = containers_.bytes();
  ByteWriter directory;
  directory.number(kColumns - static_cast<size_t>(std::ranges::count(columns, std::string_view())));
  for (size_t id = 0; id < kColumns; ++id) {
    if (columns[id].empty()) continue;
    directory.number(id);
    directory.number(columns[id].size());
  }
  pieces[0] = directory.view();

  SealedBlock block{.header = header_};
  block.header.kind = kind;
  block.header.flags = kSelfDescribing;
  block.header.clock_offset_ns = clock_offset_ns;
  compressor_.compress(pieces, block);
  stacks_.append_to(block, compressor_);

  header_ = {};
  for (Dictionary* dictionary : {&threads_, &files_, &texts_, &containers_}) dictionary->clear();
  thread_containers_.clear();
  for (ByteWriter& each : columns_) each.cut_to(0);
  std::ranges::fill(call_indexes_, 0);
  next_offsets_.assign(1, 0);
  name_bytes_ = last_end_ = last_sequence_ = call_count_ = 0;
  return block;
}

}  // namespace dio::store
