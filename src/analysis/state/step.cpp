#include "analysis/state/step.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>

namespace dio {
namespace {

// A request that names no file is a timeout, a wait or the like.
bool may_be_storage(const CallSpec& call) {
  const bool names_no_file = call.source != Source::syscall && (call.classes & (kFile | kDesc)) == 0 &&
                             call.position_of(Role::mapped_address) < 0;
  return call.action != Action::wait && !call.has(kOnRing) && !names_no_file && call.category != Category::network &&
         call.category != Category::process;
}

// The one open that takes a mode and no flags is creat.
uint64_t open_flags_of(const Event& event) {
  if (const Argument* flags = event.find(Arg::open_flags)) return flags->number;
  return event.find(Arg::mode) != nullptr ? O_CREAT | O_WRONLY | O_TRUNC : 0;
}

void use_second_file(Step& step, Action action) {
  const Argument* fd = step.event->find(Arg::fd2);
  step.fd = fd != nullptr ? std::optional(static_cast<int32_t>(fd->number)) : std::nullopt;
  step.file = step.event->file2;
  step.offset = step.number(Arg::offset2);
  step.action = action;
}

}  // namespace

std::string Step::process_label() const { return fmt::format("{} (pid {})", thread().process_name, thread().pid); }

bool is_stored(const File* one) {
  using enum FileType;
  const FileType type = one != nullptr ? one->type : unknown;
  return type == file || type == unknown || type == dir || type == symlink || type == block;
}

uint64_t working_time(const Event& event) {
  if (blocks_thread(*event.call)) return event.duration_ns;
  // Unless the end of its work was seen, an AIO request's time runs until the program reaps it.
  const bool until_reaped = event.call->source == Source::aio && event.find(Arg::completion_delay) == nullptr;
  if (until_reaped || event.has(Event::kDurationUncertain)) return 0;
  const Argument* wait = event.find(Arg::link_wait);
  return event.duration_ns - (wait != nullptr ? std::min(wait->number, event.duration_ns) : 0);
}

size_t steps_of(const Event& event, std::array<Step, 2>& steps) {
  const CallSpec& call = spec_of(*event.call);
  // The kernel reports no completion for a request that asked it to skip success.
  const bool unseen = event.has(Event::kCompletionUnseen);

  auto& [step, next] = steps;
  step = {
      .event = &event,
      .file = event.file,
      .fd = event.has(Event::kHasFd) ? std::optional(event.fd) : std::nullopt,
      .offset = event.offset,
      .bytes = unseen && call.transfer != Transfer::none ? event.size : event.bytes(),
      .time_ns = event.has(Event::kUnfinished) ? 0 : working_time(event),
      .cpu_wait_ns = has_waits(event) ? waits_of(event).total(Resource::cpu) : 0,
      .open_flags = call.action == Action::open ? open_flags_of(event) : 0,
      .kind = kind_of(event),
      .action = call.action == Action::copy ? Action::read : call.action,
      .ok = unseen ||
            (event.has(Event::kHasResult) && !event.failed() && !event.restarted() && !event.has(Event::kNotRun)),
      .has_offset = event.has(Event::kHasOffset) && !event.has(Event::kOffsetUncertain),
      .on_storage = may_be_storage(call) && is_stored(event.file) && is_stored(event.file2),
  };
  if (const Argument* command = call.action == Action::fcntl ? event.find(Arg::fcntl_command) : nullptr) {
    if (command->number == F_DUPFD || command->number == F_DUPFD_CLOEXEC) step.action = Action::duplicate;
  }
  if (step.action == Action::sync && (step.number(Arg::msync_flags) & MS_ASYNC) != 0) step.action = Action::other;
  if (step.action == Action::truncate) step.offset = step.number(Arg::length);

  // A clone writes its file, and reads the second.
  const bool clones = call.action == Action::ioctl && event.file2 != nullptr && step.ok;
  const bool truncates = step.ok && (step.open_flags & O_TRUNC) != 0;
  if (call.action != Action::copy && !clones && !truncates) return 1;
  next = step;
  next.first = false;
  next.time_ns = next.cpu_wait_ns = 0;
  if (truncates) {
    next.action = Action::truncate;
    next.offset = 0;
  } else if (clones) {
    step.action = Action::write;
    step.bytes = next.bytes = event.size;
    use_second_file(next, Action::read);
    next.has_offset = next.on_storage = true;
  } else {
    use_second_file(next, Action::write);
    next.has_offset = event.find(Arg::offset2) != nullptr && !event.has(Event::kOffsetUncertain);
  }
  return 2;
}

}  // namespace dio
