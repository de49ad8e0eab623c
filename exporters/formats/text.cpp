#include "formats/text.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <ctime>
#include <iterator>
#include <utility>

#include "base/clock.h"
#include "base/digits.h"
#include "base/escape.h"
#include "base/units.h"
#include "model/calls.h"
#include "model/names.h"
#include "model/sample_fields.h"
#include "model/stacks.h"
#include "model/waits.h"

namespace dio {
namespace {

// The closing delimiter is escaped inside, so that a name cannot pass for the rest of a line.
void append_enclosed(std::string& out, char open, std::string_view name, char close) {
  out += open;
  for (size_t at = 0; (at = name.find(close)) != std::string_view::npos; name.remove_prefix(at + 1)) {
    append_printable(out, name.substr(0, at));
    out += "\\x";
    append_digits<2, 16>(out, static_cast<uint8_t>(close));
  }
  append_printable(out, name);
  out += close;
}

void append_file(std::string& out, const File* file) {
  if (file == nullptr) return;
  // A socket's label is a protocol and addresses, with no text of a program's, so its arrow can stay.
  if (file->type == FileType::socket && file->path.empty() && !file->label.empty()) {
    append_printable(out += '<', file->label);
    out += '>';
  } else if (!file->path.empty() || !file->label.empty()) {
    append_enclosed(out, '<', file->path.empty() ? file->label : file->path, '>');
  } else if (file->type != FileType::unknown) {
    fmt::format_to(std::back_inserter(out), "<{}:[{}]>", name_of(file->type), file->inode);
  }
  if (file->path_truncated) out += "(truncated)";
  if (file->deleted) out += "(deleted)";
}

void append_argument(std::string& out, const Argument& argument) {
  const Parameter& about = parameter(argument.id);
  if (about.kind == ValueKind::text) {
    append_enclosed(out, '"', argument.text, '"');
  } else if (about.kind == ValueKind::text_list) {
    out += '[';
    for (std::string_view rest = argument.text; !rest.empty();) {
      const std::string_view piece = rest.substr(0, rest.find('\0'));
      append_enclosed(out, '"', piece, '"');
      rest.remove_prefix(std::min(piece.size() + 1, rest.size()));
      if (!rest.empty()) out += ", ";
    }
    out += ']';
  } else if ((about.id == Arg::dirfd || about.id == Arg::dirfd2) && static_cast<int>(argument.number) == AT_FDCWD) {
    out += "AT_FDCWD";
  } else {
    append_value(out, about, argument.number);
  }
}

// Writes "name(arguments) = result". Each part of the event appears once: in its slot of the call if it has one, and
// otherwise after the slots, under its name.
class CallText {
 public:
  CallText(std::string& out, const Event& event)
      : out_(out),
        event_(event),
        spec_(spec_of(*event.call)),
        file_(event.file),
        file2_(event.file2),
        fields_(event.flags) {}

  void write() {
    const File* returned = nullptr;
    if (event_.has(Event::kHasResult) && event_.ret >= 0) {
      if (spec_.has(kOpens)) returned = std::exchange(file_, nullptr);
      if (spec_.has(kOpens)) take(Event::kHasFd);  // it is the result
      if (spec_.has(kAccepts)) returned = std::exchange(file2_, nullptr);
    }
    if (spec_.source == Source::io_uring || spec_.source == Source::aio) begin_request();
    (out_ += spec_.name) += '(';
    first_ = out_.size();
    for (const Arg id : {Arg::file_size, Arg::allocated_bytes}) {
      if (const Argument* unsaid = event_.find(id)) written_ |= bit_of(*unsaid);
    }
    for (const Slot& slot : spec_.slots) write_slot(slot);
    write_argument(Arg::exit_code);
    write_argument(Arg::request_flags);
    write_rest();
    out_ += ')';
    write_result();
    append_file(out_, returned);
  }

 private:
  std::string& next() { return out_.size() == first_ ? out_ : out_ += ", "; }

  // Leaves out what says nothing, and what append_request_notes puts at the end of the line.
  void begin_request() {
    (out_ += name_of(spec_.source)) += ':';
    for (const Argument& argument : event_.args) {
      const Arg id = argument.id;
      const bool no_flags = argument.number == 0 && id != Arg::open_flags && parameter(id).kind == ValueKind::flags;
      if (no_flags || id == Arg::request_mode || id == Arg::rule || id == Arg::rule_action)
        written_ |= bit_of(argument);
    }
  }

  bool take(Event::Flag field) { return (std::exchange(fields_, fields_ & ~field) & field) != 0; }

  const Argument* write_argument(Arg id, std::string_view prefix = {}) {
    const Argument* argument = event_.find(id);
    if (argument == nullptr || (written_ & bit_of(*argument)) != 0) return nullptr;
    written_ |= bit_of(*argument);
    append_argument(next() += prefix, *argument);
    return argument;
  }
  uint64_t bit_of(const Argument& argument) const { return uint64_t{1} << (&argument - event_.args.data()) % 64; }

  void write_fd() {
    if (!take(Event::kHasFd)) return;
    append_number(next(), event_.fd);
    append_file(out_, std::exchange(file_, nullptr));
  }

  void write_fd_or_index() {
    if (event_.has(Event::kHasFd)) return write_fd();
    if (write_argument(Arg::file_index, "#") != nullptr) append_file(out_, std::exchange(file_, nullptr));
  }

  void write_with_file(Arg id, const File*& file) {
    if (write_argument(id) != nullptr) append_file(out_, std::exchange(file, nullptr));
  }

  void write_path(Arg id, const File*& file) {
    const Argument* given = write_argument(id);
    if (given == nullptr) next() += '?';
    const File* found = std::exchange(file, nullptr);
    if (found == nullptr) return;
    if (given == nullptr || given->text != found->path || found->deleted || found->path_truncated) {
      append_file(out_, found);
    }
  }

  // With an empty path the call is on the descriptor itself.
  void write_dirfd() {
    const Argument* path = event_.find(Arg::path);
    if (path != nullptr && path->text.empty()) return write_with_file(Arg::dirfd, file_);
    write_argument(Arg::dirfd);
  }

  void write_fd_pair() {
    if (!take(Event::kHasFd)) return;
    append_number(next() += '[', event_.fd);
    append_file(out_, std::exchange(file_, nullptr));
    write_with_file(Arg::fd2, file2_);
    out_ += ']';
  }

  bool is_fcntl(uint64_t command) const {
    const Argument* given = event_.find(Arg::fcntl_command);
    return given != nullptr && given->number == command;
  }

  void write_fcntl_argument() {
    const Argument* given = event_.find(Arg::fcntl_argument);
    if (given != nullptr && is_fcntl(F_SETFL)) {
      written_ |= bit_of(*given);
      append_value(next(), parameter(Arg::open_flags), static_cast<uint32_t>(given->number));
    } else {
      write_argument(Arg::fcntl_argument);
    }
    for (const Arg id : {Arg::lock_type, Arg::whence}) write_argument(id);
  }

  void write_size(std::string_view prefix) {
    if (take(Event::kHasSize)) append_number(next() += prefix, event_.size);
  }

  void write_offset() {
    if (take(Event::kHasOffset)) append_number(next() += '@', static_cast<int64_t>(event_.offset));
  }

  void write_slot(const Slot& slot) {
    switch (slot.role) {
      case Role::value:
      case Role::text:
        // The arguments of process events have no order that anyone knows by heart.
        if (spec_.source != Source::process) write_argument(slot.arg);
        break;
      case Role::fd: write_fd_or_index(); break;
      case Role::ioctl_argument:
      case Role::fd2: write_with_file(Arg::fd2, file2_); break;
      case Role::fd_pair: write_fd_pair(); break;
      case Role::dirfd: write_dirfd(); break;
      case Role::dirfd2: write_argument(Arg::dirfd2); break;
      case Role::path: write_path(Arg::path, file_); break;
      case Role::path2: write_path(Arg::path2, file2_); break;
      case Role::size:
      case Role::int_size: write_size(""); break;
      case Role::offset:
      case Role::offset_pointer: write_offset(); break;
      case Role::offset_pointer2: write_argument(Arg::offset2, "@"); break;
      case Role::create_mode: write_argument(Arg::mode); break;
      case Role::open_how:
        for (const Arg id : {Arg::open_flags, Arg::mode, Arg::resolve}) write_argument(id);
        break;
      case Role::ring_parameters: write_argument(Arg::setup_flags); break;
      case Role::fcntl_argument: write_fcntl_argument(); break;
      case Role::mapped_address: write_with_file(Arg::memory_address, file_); break;
      case Role::address_in:
      case Role::address_out:
      case Role::message:
      case Role::messages: write_argument(Arg::address); break;
      default: break;
    }
  }

  void write_rest() {
    write_fd();
    for (const File* file : {file_, file2_}) {
      if (file != nullptr) append_file(next(), file);
    }
    write_size("size=");
    write_offset();
    for (const Argument& argument : event_.args) {
      if ((written_ & bit_of(argument)) == 0 && !is_about_waits(argument.id))
        append_argument((next() += argument.name()) += '=', argument);
    }
  }

  void write_result() {
    const auto sink = std::back_inserter(out_);
    if (!event_.has(Event::kHasResult)) {
      if (spec_.source != Source::process) out_ += " = ?";
    } else if (event_.restarted()) {
      fmt::format_to(sink, " = ? {} (Interrupted by a signal)", error_name(event_.ret));
    } else if (event_.failed()) {
      const char* meaning = strerrordesc_np(static_cast<int>(-event_.ret));
      fmt::format_to(sink, " = -1 {} ({})", error_name(event_.ret), meaning != nullptr ? meaning : "Unknown error");
    } else if (spec_.has(kMaps)) {
      fmt::format_to(sink, " = {:#x}", static_cast<uint64_t>(event_.ret));
    } else if (is_fcntl(F_GETFL)) {
      fmt::format_to(sink, " = {:#x} (flags ", event_.ret);
      append_value(out_, parameter(Arg::open_flags), static_cast<uint64_t>(event_.ret));
      out_ += ')';
    } else {
      append_number(out_ += " = ", event_.ret);
    }
  }

  std::string& out_;
  const Event& event_;
  const CallSpec& spec_;
  size_t first_ = 0;  // where the first argument goes
  // What is still to be written, and a bit for each argument that has been.
  const File* file_;
  const File* file2_;
  uint32_t fields_;
  uint64_t written_ = 0;
};

constexpr auto kNotes = std::to_array<std::pair<Event::Flag, std::string_view>>({
    {Event::kUnfinished, "unfinished"},
    {Event::kBeganEarlier, "at least: began before the trace"},
    {Event::kCompletionUnseen, "completion not seen"},
    {Event::kOffsetUncertain, "offset uncertain"},
    {Event::kNotRun, "not run"},
    {Event::kDurationUncertain, "duration uncertain"},
    {Event::kPathUnresolved, "path unresolved"},
    {Event::kMoreCompletions, "more to come"},
    {Event::kWriteFault, "write"},
});

void append_request_notes(std::string& out, const Event& event) {
  if (const Argument* mode = event.find(Arg::request_mode)) {
    append_argument(out += " [", *mode);
    out += ']';
  }
  if (const Argument* rule = event.find(Arg::rule)) {
    append_argument(out += " [rule ", *rule);
    if (const Argument* action = event.find(Arg::rule_action)) append_argument(out += ": ", *action);
    out += ']';
  }
}

// "[waited cpu 12.0 us, file_lock 3.20 ms in <locks_lock_inode_wait> for 12<writer>]"
void append_waits(std::string& out, const Event& event) {
  out += " [waited";
  const size_t start = out.size();
  const Waits waits = waits_of(event);
  for (const WaitReason& reason : kWaitReasons) {
    if (waits[reason.id] == 0) continue;
    fmt::format_to(std::back_inserter(out), "{} {} {}", out.size() != start ? "," : "", reason.name(),
                   format_duration(waits[reason.id]));
  }
  if (const Argument* site = event.find(Arg::wait_site)) append_enclosed(out += " in ", '<', site->text, '>');
  if (const Argument* tid = event.find(Arg::blocker_tid)) append_number(out += " for ", tid->number);
  if (const Argument* name = event.find(Arg::blocker_name)) append_enclosed(out, '<', name->text, '>');
  out += ']';
}

}  // namespace

TextEncoder::TextEncoder(const TraceInfo& /*info*/, bool with_stacks) : with_stacks_(with_stacks) { tzset(); }

void TextEncoder::append_time(std::string& out, int64_t time_ns) {
  const int64_t before_epoch = time_ns % kSecond < 0 ? 1 : 0;
  const time_t second = time_ns / kSecond - before_epoch;
  if (second_ != second) {
    tm local{};
    localtime_r(&second, &local);
    clock_ = fmt::format("{:02}:{:02}:{:02}.", local.tm_hour, local.tm_min, local.tm_sec);
    second_ = second;
  }
  out += clock_;
  append_digits<6>(out, static_cast<uint64_t>((time_ns % kSecond + before_epoch * kSecond) / kMicrosecond));
}

void TextEncoder::append(std::string& out, const Event& event) {
  append_time(out, event.time_ns);
  append_number(out += ' ', event.thread->tid);
  append_enclosed(out, '<', event.thread->name, '>');
  CallText(out += ' ', event).write();
  if (event.has(Event::kHasDuration)) {
    append_number(out += " <", event.duration_ns / kSecond);
    append_digits<9>(out += '.', event.duration_ns % kSecond);
    out += '>';
  }
  if (event.call->source == Source::io_uring) append_request_notes(out, event);
  for (const auto& [flag, note] : kNotes) {
    if (event.has(flag)) ((out += " [") += note) += ']';
  }
  if (event.disk_read_bytes != 0) out += " [" + format_size(event.disk_read_bytes) + " from disk]";
  if (has_waits(event)) append_waits(out, event);
  out += '\n';
  if (!with_stacks_ || event.stack_weight == 0) return;
  if (event.stack != nullptr) return append_stack_lines(out, " > ", *event.stack);
  out += " > [dropped]\n";
}

void TextEncoder::append_in_flight(std::string& out, Event call, uint64_t age_ns) {
  const bool began_earlier = call.has(Event::kBeganEarlier);
  call.flags &= ~(Event::kUnfinished | Event::kBeganEarlier);
  call.stack_weight = 0;
  append(out, call);
  out.pop_back();
  out += fmt::format(" [stuck for {}{}]\n", began_earlier ? "at least " : "", format_duration(age_ns));
}

void TextEncoder::append(std::string& out, const Sample& sample) {
  append_time(out, sample.time_ns);
  (out += ' ') += name_of(sample.kind);
  for (const SampleField& field : kSampleFields) {
    if (field.text != nullptr ? (sample.*field.text).empty() : sample.*field.number == 0) continue;
    ((out += ' ') += field.name) += '=';
    field.text != nullptr ? append_enclosed(out, '"', sample.*field.text, '"')
                          : append_number(out, sample.*field.number);
  }
  out += '\n';
}

}  // namespace dio
