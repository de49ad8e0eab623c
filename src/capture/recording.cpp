#include "capture/recording.h"

#include <fmt/core.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <numeric>

#include "base/clock.h"
#include "base/errors.h"
#include "capture/consumer.h"
#include "capture/containers/watcher.h"
#include "capture/device_sampler.h"
#include "capture/scanner.h"
#include "capture/stacks/collector.h"
#include "store/info_block.h"

namespace dio::capture {
namespace {

constexpr int64_t kScanEveryNs = 500 * kMillisecond;
constexpr int64_t kSampleEveryNs = 90 * kMillisecond;  // at each tick
// Devices are sampled for this long after a call has ended, which covers one that is not yet known to be in flight.
constexpr int64_t kActiveNs = 2 * kSecond;

// A snapshot is wanted soon, with or without the stacks that wait for debug information.
constexpr std::chrono::seconds kStackFlushWait{2};

// The tightest of a few readings, since any one can be interrupted.
int64_t wall_minus_monotonic() {
  constexpr int kReadings = 5;
  int64_t tightest = INT64_MAX;
  int64_t offset = 0;
  for (int reading = 0; reading < kReadings; ++reading) {
    const int64_t before = monotonic_ns();
    const int64_t wall = wall_ns();
    const int64_t after = monotonic_ns();
    if (after - before >= tightest) continue;
    tightest = after - before;
    offset = wall - std::midpoint(before, after);
  }
  return offset;
}

}  // namespace

// In the order that they depend on each other.
struct Recording::State {
  TraceInfo info;
  SharedState shared;
  std::unique_ptr<Programs> programs;
  std::unique_ptr<ContainerWatcher> containers;  // may be null
  std::optional<DeviceSampler> devices;
  std::unique_ptr<StackCollector> stacks;  // may be null
  std::unique_ptr<Spool> spool;
  std::vector<std::unique_ptr<Consumer>> consumers;
  std::unique_ptr<Scanner> scanner;
  int64_t scan_due = 0;
  int empty_scans = 0;
  int64_t sample_due = 0;
  int64_t active_until = 0;
  uint64_t events_sampled = 0;

  uint64_t events() const {
    uint64_t count = scanner->events();
    for (const auto& consumer : consumers) count += consumer->events();
    return count;
  }

  void sample_devices() {
    const int64_t now = monotonic_ns();
    const uint64_t before = std::exchange(events_sampled, events());
    if (before != events_sampled || !scanner->in_flight().empty()) active_until = now + kActiveNs;
    if (devices) devices->sample(now < active_until, shared.clock_offset_ns + programs->clock_shift_ns());
    // However many devices there are, this gets at most a fiftieth of a core.
    sample_due = now + std::max(kSampleEveryNs, 50 * (monotonic_ns() - now));
  }

  void store_samples() {
    std::vector<Sample> samples = devices ? devices->take() : std::vector<Sample>();
    spool->push_samples(samples, shared.clock_offset_ns);
    if (!stacks) return;
    for (store::SealedBlock& names : store::seal_late_names(stacks->take_late_names())) spool->push(std::move(names));
  }

  void flush() {
    for (const auto& consumer : consumers) consumer->flush();
    if (stacks) stacks->flush(kStackFlushWait);
    sample_devices();
    store_samples();
  }

  Result<> copy_hung_stacks() const {
    if (!stacks || programs->live_tasks() <= 0) return {};
    bool keeps_up = true;
    return programs->copy_hung_stacks([&] { keeps_up = keeps_up && stacks->flush(kStackFlushWait); });
  }

  Losses losses() const {
    Losses lost = programs->losses();
    lost[Loss::malformed_record] = shared.malformed;
    return lost;
  }

  // The two clocks run at one rate, so the offset changes only when the wall clock is set. Following the noise of
  // each reading instead would put events of different blocks out of order.
  void follow_wall_clock() {
    constexpr int64_t kStepNs = 100 * kMicrosecond;
    const int64_t offset = wall_minus_monotonic() - programs->clock_shift_ns();
    if (std::abs(offset - shared.clock_offset_ns) > kStepNs) shared.clock_offset_ns = offset;
  }
};

Recording::Recording(std::unique_ptr<State> state) : state_(std::move(state)) {}

Recording::~Recording() {
  state_->programs->detach();
  if (state_->stacks) state_->stacks->stop();
}

Result<std::unique_ptr<Recording>> Recording::start(const Options& options, const store::WriterOptions& output,
                                                    TraceInfo info, pid_t launch_pid) {
  auto state = std::make_unique<State>();
  DIO_ASSIGN(state->programs, Programs::load(options));
  Programs& programs = *state->programs;
  DIO_ASSIGN(state->containers, ContainerWatcher::start(programs, options));
  state->shared.hooks.containers = state->containers.get();

  utsname system{};
  uname(&system);
  info.id = store::make_trace_id();
  info.host = system.nodename;
  info.kernel = std::string(system.release) + " " + system.machine;
  info.architecture = system.machine;
  info.start_ns = wall_ns();
  state->info = std::move(info);
  state->follow_wall_clock();
  if (options.stacks != StackMode::off) {
    DIO_ASSIGN(state->stacks, StackCollector::open(programs, options));
  }
  DIO_ASSIGN(store::TraceWriter writer, store::TraceWriter::create(output, state->info));
  state->spool = std::make_unique<Spool>(
      std::move(writer), [self = state.get()] { return self->losses(); }, state->stacks.get(),
      std::chrono::nanoseconds(20 * options.flush_ns));

  state->shared.hooks.name_stack = std::bind_front(&Programs::name_stack, &programs);
  if (const auto maps = programs.device_maps()) {
    DeviceSampler& devices = state->devices.emplace(*maps, options.privacy.mask_secrets);
    state->shared.hooks.on_filesystem = std::bind_front(&DeviceSampler::add_filesystem, &devices);
  }
  for (size_t ring = 0; ring < programs.layout().rings(); ++ring) {
    DIO_ASSIGN(state->consumers.emplace_back(),
               Consumer::start(programs.ring(ring), ring, options, state->shared, *state->spool));
  }
  DIO_ASSIGN(state->scanner, Scanner::open(programs, options, state->shared, *state->spool));
  state->scan_due = monotonic_ns() + kScanEveryNs;

  std::unique_ptr<Recording> recording(new Recording(std::move(state)));
  if (const auto& stacks = recording->state_->stacks)
    stacks->start(std::bind_front(&Spool::notice_stacks, recording->state_->spool.get()));
  programs.await_exec(launch_pid);
  DIO_TRY(programs.attach());
  return recording;
}

Result<> Recording::follow(pid_t pid) {
  state_->empty_scans = 0;
  return state_->programs->follow(static_cast<uint32_t>(pid));
}

void Recording::forget_launch() { state_->programs->await_exec(0); }

Result<> Recording::tick() {
  state_->follow_wall_clock();
  if (monotonic_ns() >= state_->sample_due) state_->sample_devices();
  const int64_t began = monotonic_ns();
  if (began < state_->scan_due) return {};
  state_->store_samples();
  DIO_ASSIGN(const int64_t alive, state_->scanner->scan_slow_calls());
  state_->empty_scans = alive == 0 ? state_->empty_scans + 1 : 0;
  // A scan visits every task of the machine. However many there are, it gets at most a fiftieth of a core.
  state_->scan_due = began + std::max(kScanEveryNs, 50 * (monotonic_ns() - began));
  return {};
}

std::vector<Error> Recording::warnings() const {
  std::vector<Error> warnings = state_->programs->warnings();
  if (state_->containers) std::ranges::copy(state_->containers->warnings(), std::back_inserter(warnings));
  return warnings;
}

std::optional<Error> Recording::stack_warning() const {
  if (!state_->stacks) return std::nullopt;
  if (auto warning = state_->stacks->warning()) return warning;
  const uint64_t dropped = state_->stacks->dropped();
  if (dropped == 0) return std::nullopt;
  return Error{
      .context = fmt::format("{} dropped, since the unwinder could not keep up", format_count(dropped, "stack")),
      .hint = "their events are in the trace; take fewer with --stacks sampled, -e or -P"};
}

bool Recording::has_live_targets() const {
  // The kernel's count stays too high if it skips an exit hook. A scan can miss a task that is just being born.
  constexpr int kEnoughEmptyScans = 4;
  return state_->programs->live_tasks() > 0 && state_->empty_scans < kEnoughEmptyScans;
}

Recording::Progress Recording::progress() const {
  Spool::Status spool = state_->spool->status();
  Progress progress{state_->events(), state_->losses(), spool.file_bytes, std::move(spool.failure)};
  progress.events -= spool.refused;
  progress.lost[Loss::no_space] = spool.refused;
  return progress;
}

std::span<const Event> Recording::in_flight() const { return state_->scanner->in_flight(); }
const TraceInfo& Recording::info() const { return state_->info; }
int Recording::descriptor() const { return state_->spool->descriptor(); }
store::Destination* Recording::destination() const { return state_->spool->destination(); }

void Recording::flush() {
  state_->flush();
  state_->spool->wait_until_written();
}

Result<store::Window> Recording::pin() {
  state_->scanner->note_again();
  DIO_TRY(state_->scanner->scan_slow_calls());
  const int64_t now = monotonic_ns() + state_->programs->clock_shift_ns();
  state_->flush();
  return state_->spool->pin(now);
}

Result<> Recording::finish(std::optional<int> exit_status, std::string stop_reason) {
  state_->programs->detach();
  // Detaching does not wait for a hook that is running, and only a task that is alive can be in one.
  constexpr useconds_t kLastHooksUs = 20'000;
  if (state_->programs->live_tasks() > 0) usleep(kLastHooksUs);

  TraceInfo& info = state_->info;
  for (const auto& consumer : state_->consumers) {
    consumer->stop();
    info.ring_bytes += consumer->ring_bytes();
  }
  const Result<> copied = state_->copy_hung_stacks();
  auto scanned = state_->scanner->finish();
  info.ring_bytes += state_->scanner->ring_bytes();
  state_->sample_devices();
  info.end_ns = wall_ns();
  if (state_->stacks) state_->stacks->finish();
  state_->store_samples();
  info.exit_status = exit_status;
  info.stop_reason = std::move(stop_reason);
  state_->spool->wait_until_written();
  if (const auto failure = state_->spool->status().failure) info.stop_reason = failure->message();
  DIO_TRY(state_->spool->finish(info));
  if (const auto failure = state_->containers ? state_->containers->failure() : std::nullopt) return *failure;
  return scanned ? copied : scanned;
}

}  // namespace dio::capture
