#include "capture/stacks/resolver.h"

#include <fcntl.h>

#include <algorithm>

#include "base/units.h"
#include "model/stacks.h"

namespace dio::capture {
namespace {

using unwind::Place;
using unwind::Topic;

constexpr size_t kMaxCachedBytes = 8 * kMiB;

std::vector<Place> places_in(store::ByteReader& walk) {
  std::vector<Place> places;
  while (!walk.done() && places.size() < kMaxStackFrames) places.push_back({walk.number(), walk.number()});
  return places;
}

}  // namespace

// The frames at one address.
struct StackResolver::Location {
  std::string module;
  std::string names;
  std::vector<Frame> frames;
};

struct StackResolver::Resolved {
  Stack stack;
  std::vector<Frame> frames;
  std::vector<std::shared_ptr<const Location>> locations;
};

StackResolver::StackResolver(std::vector<std::string> unwinder)
    : unwinder_(std::move(unwinder), {std::bind_front(&StackResolver::open_binary, this),
                                      std::bind_front(&StackResolver::open_debug_file, this)}) {}

void StackResolver::add_mapping(std::string_view record) {
  const std::scoped_lock lock(mutex_);
  spaces_.add(record);
}

std::optional<Error> StackResolver::warning() const {
  if (!debug_files_.lacks_client()) return unwinder_.failure();
  return Error{.context = "DEBUGINFOD_URLS was not used",
               .cause = "libdebuginfod is not installed, or this is the static executable, which cannot load it",
               .hint = "install it (on Debian, libdebuginfod1), or unset the variable"};
}

Fd StackResolver::open_binary(uint64_t id) {
  const std::scoped_lock lock(mutex_);
  const auto binary = spaces_.use(id);
  Fd file(binary ? fcntl(binary->file.get(), F_DUPFD_CLOEXEC, 0) : -1);
  if (!file) unopened_.insert(id);
  return file;
}

Fd StackResolver::open_debug_file(uint64_t id, const std::string& build_id, const std::string& name) {
  std::unique_lock lock(mutex_);
  const auto binary = spaces_.use(id);
  if (!binary) return {};
  const uint32_t pid = binary->last_mapping.pid;
  lock.unlock();
  return debug_files_.find(id, binary->path, pid, build_id, name);
}

StackResolver::Processes StackResolver::describe_spaces(std::span<const uint64_t> keys, store::ByteWriter& out) {
  const std::scoped_lock lock(mutex_);
  Processes processes;
  for (const uint64_t key : keys) {
    if (const AddressSpace* space = spaces_.find(key)) processes.try_emplace(key, space->process);
  }
  out.number(processes.size());
  for (const auto& [key, process] : processes) {
    out.number(key);
    out.raw(spaces_.encode(key));
  }
  return processes;
}

// In one request, since waking the unwinder costs more than most answers do.
void StackResolver::locate(std::span<const Place> places) {
  store::ByteWriter request;
  std::vector<std::pair<Place, std::shared_ptr<Location>>> asked;
  std::unique_lock lock(mutex_);
  for (const Place& place : places) {
    if (place.binary == 0 || locations_.contains(place)) continue;
    const auto location = asked.emplace_back(place, std::make_shared<Location>()).second;
    locations_[place] = location;
    if (const auto binary = spaces_.use(place.binary)) location->module = binary->path;
    request.number(place.binary);
    request.number(place.offset);
    // The C library is never a call site, and reading its lines would add a tenth of a second to every recording.
    request.number(is_c_library(location->module) ? 0 : 1);
  }
  lock.unlock();
  if (asked.empty()) return;
  const std::string answer = unwinder_.ask(Topic::locate, {request.view()}).value_or("");
  store::ByteReader answers(answer);
  for (const auto& [place, location] : asked) {
    location->names = answers.text();
    store::ByteReader in(location->names);
    const uint64_t address = in.done() ? place.offset : in.number();
    do {
      Frame frame{in.text(), location->module, in.text(), static_cast<uint32_t>(in.number())};
      if (frame.function.empty()) frame.address = address;
      location->frames.push_back(frame);
    } while (!in.done() && location->frames.size() < kMaxStackFrames);
    cached_bytes_ += 2 * sizeof(Location) + location->module.size() + location->names.size() +
                     location->frames.size() * sizeof(Frame);
  }
}

SharedStack StackResolver::stack_of(std::string_view walk, const dio_mapping_record& process) {
  const uint64_t key = store::checksum(walk);
  const uint64_t key_in_process = key ^ process.started_ns ^ uint64_t { process.pid } << 32;
  for (const uint64_t each : {key, key_in_process}) {
    if (const auto known = stacks_.find(each); known != stacks_.end()) return known->second;
  }
  if (cached_bytes_ > kMaxCachedBytes) clear_caches();
  store::ByteReader in(walk);
  const auto resolved = std::make_shared<Resolved>();
  resolved->stack.truncated = in.number() != 0;
  const std::vector<Place> places = places_in(in);
  locate(places);
  const bool has_jit = std::ranges::count(places, 0, &Place::binary) != 0;
  for (const Place& place : places) {
    if (place.binary == 0) perf_maps_.want(process, place.offset);
  }
  if (has_jit && perf_maps_.update(false)) stacks_.clear();
  for (const Place& place : places) {
    if (place.binary != 0) {
      resolved->locations.push_back(locations_.at(place));
    } else {
      // Its address is not stored, since that could be any word of the stack.
      auto name = perf_maps_.name_of(process, place.offset);
      const auto location = std::make_shared<Location>(Location{.names = std::move(name.function)});
      location->frames = {{.function = location->names, .late_name = name.late_name}};
      cached_bytes_ += 2 * sizeof(Location) + location->names.size();
      resolved->locations.push_back(location);
    }
    std::ranges::copy(resolved->locations.back()->frames, std::back_inserter(resolved->frames));
    if (resolved->frames.size() > kMaxStackFrames) break;
  }
  if (resolved->frames.empty()) return nullptr;
  resolved->stack.frames = resolved->frames;
  cached_bytes_ += sizeof(Resolved) + resolved->frames.capacity() * (sizeof(Frame) + sizeof(SharedStack));
  return stacks_[has_jit ? key_in_process : key] = SharedStack(resolved, &resolved->stack);
}

std::vector<SharedStack> StackResolver::resolve(std::string_view records, std::span<const uint64_t> spaces) {
  store::ByteWriter described;
  const Processes processes = describe_spaces(spaces, described);
  const std::string walks = unwinder_.ask(Topic::unwind, {described.view(), records}).value_or("");
  store::ByteReader in(walks);
  std::vector<SharedStack> stacks;
  for (const uint64_t space : spaces) {
    const std::string_view walk = in.text();
    const auto process = processes.find(space);
    stacks.push_back(process != processes.end() ? stack_of(walk, process->second) : nullptr);
  }
  return stacks;
}

void StackResolver::clear_caches() {
  locations_.clear();
  stacks_.clear();
  cached_bytes_ = 0;
}

std::vector<store::LateName> StackResolver::tidy(bool now) {
  std::vector<uint64_t> changed = debug_files_.take_arrived();
  // Another process may lead to a file that could not be opened.
  changed.insert(changed.end(), unopened_.begin(), unopened_.end());
  unopened_.clear();
  erase_if(locations_, [&](const auto& entry) { return std::ranges::count(changed, entry.first.binary) != 0; });
  if (perf_maps_.update(now) || !changed.empty()) stacks_.clear();
  std::unique_lock lock(mutex_);
  std::ranges::copy(spaces_.close_unused(), std::back_inserter(changed));
  lock.unlock();
  for (const uint64_t binary : changed) unwinder_.forget(binary);
  return perf_maps_.take_late_names();
}

}  // namespace dio::capture
