#include "analysis/state/state_model.h"

#include <fcntl.h>
#include <linux/close_range.h>

#include <algorithm>
#include <cerrno>

namespace dio {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// A server's title says who it is and then what it is doing: "postgres: ann shop [local] UPDATE". The first part ends
// with the client's address, or before a word in capitals.
std::string_view without_activity(std::string_view title) {
  size_t end = title.find(": ") + 1;
  for (size_t from = 0; (from = title.find_first_not_of(' ', end)) != std::string_view::npos;) {
    const std::string_view word = title.substr(from, title.find(' ', from) - from);
    if (word == "idle" || std::ranges::all_of(word, [](char letter) { return letter >= 'A' && letter <= 'Z'; })) break;
    end = from + word.size();
    if (word.ends_with(']') || word.ends_with(')')) break;
  }
  return title.substr(0, end);
}

}  // namespace

std::string group_name(const Thread& thread) {
  const bool titled = thread.name == thread.process_name && thread.title.find(": ") != std::string_view::npos;
  std::string name(titled ? without_activity(thread.title) : thread.name);
  name.erase(std::unique(name.begin(), name.end(), [](char a, char b) { return is_digit(a) && is_digit(b); }),
             name.end());
  std::ranges::replace_if(name, is_digit, '#');
  return name;
}

void StateModel::resolve(Step& step) {
  resolve_files(step);
  step.process = process_ = &processes_.get(step.thread().pid);

  const auto found =
      step.fd ? process_->descriptors.find(static_cast<uint32_t>(*step.fd)) : process_->descriptors.end();
  descriptor_ = found != process_->descriptors.end() ? &found->second : nullptr;
  // Its use proves that a descriptor is open, also if it was inherited or is older than the trace.
  const bool uses_file = step.fd && file_ != nullptr && step.action != Action::close;
  if (uses_file && (descriptor_ == nullptr || !descriptor_->open)) {
    descriptor_ = put_descriptor(step, *step.fd, {.open = true});
  }
  step.descriptor = descriptor_;

  const bool follows_thread = step.selected && (step.on_storage || file_ != nullptr);
  if (follows_thread) resolve_thread(step);
  step.thread_state = follows_thread ? thread_ : nullptr;
}

void StateModel::apply(const Step& step) {
  apply_to_names(step);
  if (step.ok) apply_to_file(step);
  if (step.thread_state != nullptr) apply_to_thread(step);
  apply_to_descriptors(step);
  apply_to_process(step);
}

// Returns null if there is no room.
DescriptorState* StateModel::put_descriptor(const Step& step, int64_t fd, DescriptorState descriptor) {
  const auto [entry, added] = process_->descriptors.try_emplace(static_cast<uint32_t>(fd));
  // An entry keeps its path's memory when its number is reused, which saves an allocation for each open and close.
  const std::string_view path = descriptor.opened || descriptor.closed ? step.path() : std::string_view();
  const size_t more =
      (added ? 2 * sizeof descriptor : 0) + (path.size() > entry->second.path.capacity() ? path.size() : 0);
  if (more != 0 && !processes_.resize(step.thread().pid, process_->descriptor_bytes + more)) {
    ++forgotten_;
    process_->descriptors.erase(entry);
    return nullptr;
  }
  process_->descriptor_bytes += more;
  descriptor.id = step.event->sequence;
  descriptor.opens_at_last_use = process_->opens;
  descriptor.path.swap(entry->second.path);
  descriptor.path = path;
  return &(entry->second = std::move(descriptor));
}

void StateModel::apply_to_descriptors(const Step& step) {
  const Event& event = *step.event;
  if (descriptor_ != nullptr && std::exchange(descriptor_->opens_at_last_use, process_->opens) != process_->opens)
    descriptor_->reused = true;
  const bool picks_offset =
      step.action == Action::seek && (step.number(Arg::whence) == SEEK_SET || step.number(Arg::seek_offset) != 0);
  if (descriptor_ != nullptr && (picks_offset || step.action == Action::read)) descriptor_->looked_inside = true;
  if (step.action == Action::open) {
    if (step.selected && step.failed_with(EMFILE) && !process_->first_emfile) process_->first_emfile = step.ref();
    // A request can open straight into a ring's own table.
    if (!step.ok || event.find(Arg::file_index) != nullptr) return;
    if (step.selected && !step.path().empty() && process_->opens++ == 0) process_->label = step.process_label();
    const uint64_t tag = step.file != nullptr ? step.file->tag : 0;
    put_descriptor(step, event.ret, {.open = true, .tag = tag, .flags = step.open_flags, .opened = step.ref()});
  } else if (step.action == Action::duplicate && step.ok && event.ret != event.fd) {
    // This closes what had the copy's number, which is how a shell ends a redirection.
    DescriptorState copy{.open = true};
    if (descriptor_ != nullptr) {
      copy.tag = descriptor_->tag;
      copy.flags = descriptor_->flags & ~uint64_t{O_CLOEXEC};
    }
    put_descriptor(step, event.ret, std::move(copy));
  } else if (step.action == Action::close && step.fd) {
    // Linux releases the number even if the close fails.
    if (descriptor_ != nullptr) descriptor_->open = false;
    const bool read_only =
        descriptor_ != nullptr && descriptor_->tag != 0 && (descriptor_->flags & O_ACCMODE) == O_RDONLY;
    if (step.ok) put_descriptor(step, *step.fd, {.read_only = read_only, .closed = step.ref()});
  } else if (const Argument* last = step.action == Action::close && step.ok ? event.find(Arg::last_fd) : nullptr) {
    if ((step.number(Arg::close_range_flags) & CLOSE_RANGE_CLOEXEC) != 0) return;
    auto entry = process_->descriptors.lower_bound(static_cast<uint32_t>(step.number(Arg::first_fd)));
    for (; entry != process_->descriptors.end() && entry->first <= last->number; ++entry) entry->second.open = false;
  }
}

void StateModel::apply_to_process(const Step& step) {
  if (step.action == Action::exec) {
    process_->opens = 0;
    process_->first_emfile = {};
    for (auto& [fd, descriptor] : process_->descriptors) {
      descriptor.open = descriptor.open && (descriptor.flags & O_CLOEXEC) == 0;
      descriptor.opened = descriptor.closed = {};
    }
  } else if (step.action == Action::exit) {
    *process_ = {.lifetime = {process_->lifetime.from_ns, step.event->time_ns}};
    processes_.resize(step.thread().pid, 0);
  } else if (step.action == Action::fork) {
    const auto child = static_cast<uint64_t>(step.event->ret);
    processes_.erase(child);  // an earlier process of that pid
    processes_.get(child).lifetime.from_ns = step.event->time_ns;
  }
}

int64_t StateModel::exit_ns(uint32_t pid) const {
  const ProcessState* process = processes_.peek(pid);
  return process != nullptr ? process->lifetime.to_ns : 0;
}

uint64_t StateModel::descriptor_id(uint32_t pid, int32_t fd) const {
  const ProcessState* process = processes_.peek(pid);
  if (process == nullptr) return 0;
  const auto found = process->descriptors.find(static_cast<uint32_t>(fd));
  return found != process->descriptors.end() && found->second.open ? found->second.id : 0;
}

void StateModel::resolve_thread(const Step& step) {
  const Thread& thread = step.thread();
  if (thread_ == nullptr || thread_->tid != thread.tid || thread_->pid != thread.pid) {
    thread_ = &threads_[uint64_t{thread.pid} << 32 | thread.tid];
    thread_->pid = thread.pid;
    thread_->tid = thread.tid;
  }
  const bool renamed = thread_->group == 0 || thread_->name != thread.name;
  if (!step.on_storage || (!renamed && thread_->title == thread.title)) return;
  thread_->name = thread.name;
  thread_->title = thread.title;
  thread_->group = key_of(group_name(thread));
}

void StateModel::apply_to_thread(const Step& step) {
  const Event& event = *step.event;
  if (step.has_offset && step.bytes != 0 && file_ != nullptr && !file_->synthetic) {
    thread_->position = {file_->tag, step.action, step.end()};
  }
  if (!step.on_storage || !step.first || !blocks_thread(*event.call)) return;
  if (thread_->calls++ == 0) thread_->active.from_ns = event.time_ns;
  // A call that never returned blocked its thread all the same.
  thread_->storage_ns += event.duration_ns - std::min(step.cpu_wait_ns, event.duration_ns);
  thread_->active.to_ns = event.end_ns();
}

std::vector<ThreadTime> StateModel::threads(Interval trace) const {
  std::vector<ThreadTime> rows;
  for (auto& [key, thread] : threads_.top(threads_.size())) {
    if (thread.calls == 0) continue;
    Interval alive = trace;
    if (const ProcessState* process = processes_.peek(thread.pid)) {
      if (process->lifetime.from_ns != 0) alive.from_ns = std::max(process->lifetime.from_ns, trace.from_ns);
      if (process->lifetime.to_ns != 0) alive.to_ns = std::min(process->lifetime.to_ns, trace.to_ns);
    }
    thread.traced_ns = static_cast<uint64_t>(std::max(alive.to_ns, thread.active.to_ns)) -
                       static_cast<uint64_t>(std::min(alive.from_ns, thread.active.from_ns));
    rows.push_back(std::move(thread));
  }
  return rows;
}

}  // namespace dio
