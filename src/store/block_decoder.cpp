#include "store/block_decoder.h"

#include <fmt/core.h>

#include <bit>

#include "base/errors.h"
#include "model/calls.h"
#include "model/containers.h"
#include "model/names.h"
#include "store/bytes.h"

namespace dio {

Block::Block() : storage_(std::make_unique<Storage>()) {}
Block::Block(Block&&) noexcept = default;
Block& Block::operator=(Block&&) noexcept = default;
Block::~Block() = default;

std::span<const Event> Block::events() const { return storage_->events; }
std::span<const Thread> Block::threads() const { return storage_->threads; }
std::span<const File> Block::files() const { return storage_->files; }
std::span<const Stack> Block::stacks() const { return storage_->stacks.stacks; }

namespace store {
namespace {

// Output formats write the name of a call unescaped.
bool is_call_name(std::string_view name) {
  constexpr size_t kMaxLength = 40;
  return !name.empty() && name.size() <= kMaxLength && name.front() >= 'a' &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos;
}

std::string_view read_name(ByteReader& entries) { return entries.text().substr(0, kMaxNameBytes); }

class Decoder {
 public:
  explicit Decoder(Block::Storage& block) : block_(block), header_(block.sealed.header) {}

  bool run() {
    block_.skipped.clear();
    if (header_.events > kMaxBlockEvents || !block_.decompressor.decompress(block_.sealed, block_.raw)) return false;
    block_.events.resize(header_.events);
    return split_columns() && read_threads() && read_containers() && read_files() && read_calls() && read_events() &&
           read_arguments() && std::ranges::all_of(columns_, &ByteReader::ok) &&
           read_stacks(block_.sealed, block_.decompressor, block_.events, block_.stacks);
  }

 private:
  ByteReader& in(ColumnId id) { return columns_[static_cast<size_t>(id)]; }
  uint64_t next(ColumnId id) { return in(id).number(); }
  bool self_describing() const { return (header_.flags & kSelfDescribing) != 0; }

  template <class... Details>
  void skip(fmt::format_string<Details...> what, Details&&... details) {
    if (block_.skipped.size() < kMaxSkipped)
      block_.skipped.insert(fmt::format(what, std::forward<Details>(details)...));
  }

  bool split_columns() {
    ByteReader contents(block_.raw);
    const uint64_t count = contents.number();
    ByteReader directory = contents;
    const auto next_entry = [&](ByteReader& entries, uint64_t index) {
      const uint64_t id = self_describing() ? entries.number() : index;
      return std::pair(id, entries.number());
    };
    for (uint64_t index = 0; index < count && contents.ok(); ++index) next_entry(contents, index);
    for (uint64_t index = 0; index < count && contents.ok(); ++index) {
      const auto [id, size] = next_entry(directory, index);
      const ByteReader column(contents.raw(size));
      if (id < kColumns) {
        columns_[id] = column;
      } else {
        skip("column {}", id);
      }
    }
    return contents.ok();
  }

  const Call* read_call(ByteReader& entries) {
    if (!self_describing()) {
      const auto source = static_cast<Source>(entries.number());
      return find_call(entries.text(), source);
    }
    Call call{.source = parse_source(entries.text()).value_or(Source::unknown)};
    call.name = entries.text();
    call.category = parse_category(entries.text()).value_or(Category::metadata);
    const auto transfer = std::ranges::find(kTransferNames, entries.text()) - kTransferNames.begin();
    call.transfer = transfer < std::ssize(kTransferNames) ? static_cast<Transfer>(transfer) : Transfer::none;
    if (const Call* known = find_call(call.name, call.source)) return known;
    if (!is_call_name(call.name)) return nullptr;
    skip("what the call {} does, apart from the bytes that it moves", call.name);
    return &foreign_call(call);
  }

  bool read_calls() {
    block_.calls.clear();
    for (ByteReader& entries = in(ColumnId::calls); !entries.done();) {
      if (block_.calls.size() == header_.events || block_.calls.emplace_back(read_call(entries)) == nullptr)
        return false;
    }
    return true;
  }

  bool read_threads() {
    block_.threads.clear();
    for (ByteReader& entries = in(ColumnId::threads); !entries.done();) {
      if (block_.threads.size() == header_.events) return false;
      Thread& thread = block_.threads.emplace_back();
      for (uint32_t* number : {&thread.pid, &thread.tid, &thread.parent_pid, &thread.uid}) {
        *number = static_cast<uint32_t>(entries.number());
      }
      for (auto* text : {&thread.name, &thread.process_name, &thread.title, &thread.container_id}) {
        *text = read_name(entries);
      }
    }
    return true;
  }

  bool read_containers() {
    std::vector<std::array<std::string_view, kContainerTexts.size()>> containers;
    for (ByteReader& entries = in(ColumnId::containers); !entries.done();) {
      if (containers.size() == header_.events) return false;
      for (std::string_view& text : containers.emplace_back()) text = read_name(entries);
    }
    ByteReader& indexes = in(ColumnId::thread_containers);
    for (Thread& thread : block_.threads) {
      const uint64_t index = indexes.done() ? 0 : indexes.number();
      if (index > containers.size()) return false;
      for (size_t text = 0; index != 0 && text < kContainerTexts.size(); ++text)
        thread.*kContainerTexts[text] = containers[index - 1][text];
    }
    return true;
  }

  bool read_files() {
    block_.files.clear();
    for (ByteReader& entries = in(ColumnId::files); !entries.done();) {
      if (block_.files.size() == size_t{2} * header_.events) return false;
      File& file = block_.files.emplace_back();
      const std::string_view path = entries.text();
      file.path = path.substr(path.size() - std::min(path.size(), kMaxNameBytes));
      file.label = read_name(entries);
      const uint64_t flags = entries.number();
      file.deleted = (flags & 1) != 0;
      file.other_links = (flags & 4) != 0;
      file.path_truncated = (flags & 2) != 0 || path.size() > kMaxNameBytes;
      file.type = static_cast<FileType>(std::min(entries.number(), static_cast<uint64_t>(FileType::other)));
      if (file.type == FileType::unknown) continue;
      file.filesystem = read_name(entries);
      file.device_major = static_cast<uint32_t>(entries.number());
      file.device_minor = static_cast<uint32_t>(entries.number());
      file.inode = entries.number();
      file.tag = entries.number();
    }
    return true;
  }

  bool read_events() {
    const bool numbered = !in(ColumnId::sequence).done();
    uint64_t sequence = numbered ? 0 : header_.events_before;
    uint64_t end = 0;
    std::vector<uint64_t> next_offsets(block_.files.size() + 1, 0);
    for (Event& event : block_.events) {
      const uint32_t flags = std::rotr(static_cast<uint32_t>(next(ColumnId::flags)), 1);
      const uint64_t call = next(ColumnId::call);
      const uint64_t thread = next(ColumnId::thread);
      const uint64_t file = next(ColumnId::file);
      const uint64_t file2 = (flags & kHasFile2) != 0 ? next(ColumnId::file2) : 0;
      if (call >= block_.calls.size() || thread >= block_.threads.size()) return false;
      if (std::max(file, file2) > block_.files.size()) return false;

      sequence += numbered ? unzigzag(next(ColumnId::sequence)) : 1;
      event.sequence = sequence;
      event.flags = flags & ~kHasFile2;
      event.call = block_.calls[call];
      event.thread = &block_.threads[thread];
      event.file = file != 0 ? &block_.files[file - 1] : nullptr;
      event.file2 = file2 != 0 ? &block_.files[file2 - 1] : nullptr;
      event.fd = event.has(Event::kHasFd) ? static_cast<int32_t>(next(ColumnId::fd)) : 0;
      event.cpu = static_cast<uint32_t>(next(ColumnId::cpu));
      end += unzigzag(next(ColumnId::time));
      event.duration_ns = next(ColumnId::duration);
      event.time_ns = static_cast<int64_t>(end - event.duration_ns);
      if (event.time_ns < header_.first_ns || event.time_ns > header_.last_ns) return false;
      event.size = event.has(Event::kHasSize) ? next(ColumnId::size) : 0;
      event.ret = static_cast<int64_t>(event.size + unzigzag(next(ColumnId::ret)));
      event.offset = 0;
      if (event.has(Event::kHasOffset)) {
        event.offset = next_offsets[file] + unzigzag(next(ColumnId::offset));
        next_offsets[file] = event.offset + static_cast<uint64_t>(std::max<int64_t>(event.ret, 0));
      }
      event.disk_read_bytes = event.has(Event::kHasDiskRead) ? next(ColumnId::disk_read) : 0;
      event.stack_weight = 0;
      event.stack = nullptr;
    }
    return true;
  }

  bool read_arguments() {
    block_.texts.clear();
    block_.arguments.clear();
    // Never outgrown, so the events' spans stay valid. An argument takes at least two bytes.
    block_.arguments.reserve(std::min(size_t{kMaxEventArguments} * header_.events, in(ColumnId::arguments).left() / 2));
    for (Event& event : block_.events) {
      const size_t first = block_.arguments.size();
      const uint64_t count = next(ColumnId::arguments);
      for (uint64_t index = 0; index < count; ++index) {
        if (!read_argument() || block_.arguments.size() - first > kMaxEventArguments) return false;
      }
      event.args = std::span(block_.arguments).subspan(first);
    }
    return true;
  }

  bool read_argument() {
    const uint64_t key = next(ColumnId::arguments);
    const uint64_t value = next(ColumnId::arguments);
    const uint64_t id = self_describing() ? key >> 1 : key;
    const bool known = id < kParameters.size();
    Argument argument{.id = static_cast<Arg>(id)};
    if (self_describing() ? (key & 1) != 0 : known && kParameters[id].holds_text()) {
      if (value > block_.texts.size()) return false;
      if (value == 0) block_.texts.push_back(in(ColumnId::texts).text());
      argument.text = block_.texts[block_.texts.size() - std::max<uint64_t>(value, 1)];
    } else {
      argument.number = unzigzag(value);
    }
    if (known) {
      block_.arguments.push_back(argument);
    } else {
      skip("argument {}", id);
    }
    return in(ColumnId::arguments).ok() && in(ColumnId::texts).ok();
  }

  Block::Storage& block_;
  const BlockHeader& header_;
  std::array<ByteReader, kColumns> columns_;
};

}  // namespace

Error malformed_block() {
  return {.context = "cannot read a block of the trace",
          .cause = "its checksum is right and its contents are not",
          .hint = std::string(kForgedHint),
          .code = EBADMSG};
}

Result<> decode_block(Block::Storage& block) {
  if (Decoder(block).run()) return {};
  block.events.clear();
  return malformed_block();
}

}  // namespace store
}  // namespace dio
