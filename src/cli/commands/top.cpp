// dio-trace top: what is being done to storage now, on a screen or for a script.
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "base/errors.h"
#include "cli/launch.h"
#include "cli/options/filters.h"
#include "cli/options/findings.h"
#include "cli/options/recording.h"
#include "cli/output/console.h"
#include "cli/top/controls.h"
#include "cli/top/feed.h"
#include "cli/top/target.h"
#include "cli/top/terminal.h"

namespace dio::cli {
namespace {

using namespace std::chrono_literals;
using namespace top;

constexpr size_t kMaxKept = 100;  // findings, and messages

// Messages wait while the screen is up.
class Notices {
 public:
  void add(const Error& notice) {
    const std::scoped_lock lock(mutex_);
    if (held_.size() < kMaxKept) held_.push_back(notice);
  }
  void flush() {
    const std::scoped_lock lock(mutex_);
    for (const Error& notice : std::exchange(held_, {})) say(notice);
  }

 private:
  std::mutex mutex_;
  std::vector<Error> held_;
};

// When the next frame is due. Frames get at most a fifth of a core.
class Pace {
 public:
  Pace(int64_t interval_ns, int64_t first_ns) : interval_ns_(interval_ns), due_ns_(monotonic_ns() + first_ns) {}

  bool is_due() const { return monotonic_ns() >= due_ns_; }
  void begin() {
    began_ns_ = monotonic_ns();
    due_ns_ = std::max(due_ns_ + interval_ns_, began_ns_ + interval_ns_ / 2);
  }
  void end() {
    if (began_ns_ != 0)
      due_ns_ = std::max(due_ns_, began_ns_ + std::min(5 * (monotonic_ns() - began_ns_), live::kRecentNs / 2));
    began_ns_ = 0;
  }

 private:
  int64_t interval_ns_;
  int64_t due_ns_;
  int64_t began_ns_ = 0;
};

Result<> run_screen(Target& target, Feed& feed, Controls controls, Pace pace, std::vector<std::string>& saved) {
  DIO_ASSIGN(const auto terminal, Terminal::open());
  Frame frame{.health = {.recording = true}, .from_ns = wall_ns(), .to_ns = wall_ns()};
  bool asks = false;
  bool saves = false;
  while (target.step()) {
    while (const std::optional<int> key = Terminal::key()) {
      const Controls::Effect effect = controls.press(*key, frame);
      if (effect == Controls::Effect::quit) {
        target.quit();
        return {};
      }
      saves |= effect == Controls::Effect::save;
      asks |= effect != Controls::Effect::none;
    }
    const bool moves_on = frame.health.recording && (pace.is_due() || frame.tables.empty());
    if (!feed.is_busy() && (asks || moves_on)) {
      if (moves_on) pace.begin();
      feed.ask(controls.question, moves_on, std::exchange(saves, false));
      asks = false;
    }
    if (auto taken = feed.take(20ms)) {
      DIO_ASSIGN(Feed::Answer answer, *std::move(taken));
      pace.end();
      // The last second of a program that has ended says little.
      if (frame.health.recording && !answer.frame.health.recording)
        std::tie(controls.question.window_ns, controls.look.totals, asks) = std::tuple(live::kRecentNs, true, true);
      if (!answer.saved.empty()) controls.look.status = saved.emplace_back(answer.saved);
      controls.follow(frame, answer.frame);
      answer.frame.findings = std::move(frame.findings);
      frame = std::move(answer.frame);
    }
    const std::vector<Finding> fresh = feed.take_findings(false);
    frame.findings.insert(frame.findings.begin(), fresh.begin(), fresh.end());
    frame.findings.resize(std::min(frame.findings.size(), kMaxKept));
    Terminal::measure(controls.look);
    Terminal::draw(screen_of(frame, controls.question, controls.look));
  }
  return {};
}

// A reader that takes nothing must hold up neither the recording nor a signal. False if one has come.
Result<bool> print_or_stop(std::string_view text, Target& target, bool stops) {
  for (pollfd out{.fd = STDOUT_FILENO, .events = POLLOUT}; !text.empty();) {
    if (poll(&out, 1, stops ? 1000 : 10) == 0) {
      if (stops || !target.step()) return false;
      continue;
    }
    const size_t size = std::min<size_t>(text.size(), PIPE_BUF);
    DIO_TRY(print(text.substr(0, size)));
    text.remove_prefix(size);
  }
  return true;
}

Result<size_t> read_count(const Settings& settings) {
  if (!settings.has("count")) return SIZE_MAX;
  const size_t count = parse_integer<uint32_t>(settings.text("count")).value_or(0);
  if (count == 0) return settings.invalid("count", "a number of refreshes", "give a whole number from 1");
  return count;
}

Result<> run_batch(const Settings& settings, Target& target, Feed& feed, const Controls& controls, Pace pace,
                   Notices& notices) {
  DIO_ASSIGN(const size_t count, read_count(settings));
  // What a file held before is not part of the first interval.
  bool skips = target.is_file() && controls.question.window_ns == 0;
  for (size_t printed = 0; printed < count;) {
    const bool stops = !target.step();
    if (stops) target.finish();
    notices.flush();
    if (!feed.is_busy() && (skips || stops || target.has_ended() || pace.is_due())) {
      if (!skips) pace.begin();
      feed.ask(controls.question, true, false);
    }
    auto taken = feed.take(stops ? 1h : 20ms);
    if (!taken) continue;
    DIO_ASSIGN(Feed::Answer answer, *std::move(taken));
    pace.end();
    Frame& frame = answer.frame;
    if (std::exchange(skips, false) && frame.health.recording) continue;
    frame.findings = feed.take_findings(!frame.health.recording);
    DIO_ASSIGN(
        const bool is_printed,
        print_or_stop(settings.is_on("json") ? frame_json(frame) : text_of(frame, controls.look), target, stops));
    if (stops || !is_printed || !frame.health.recording) break;
    ++printed;
  }
  return {};
}

template <class Table, class Name>
Result<size_t> choose(const Settings& settings, std::string_view option, std::string_view noun, const Table& table,
                      Name name) {
  std::vector<std::string> names;
  names.reserve(table.size());
  for (const auto& each : table) names.emplace_back(std::invoke(name, each));
  return settings.choice(option, noun, names);
}

Result<Question> read_question(const Settings& settings, bool screen) {
  Question question;
  DIO_ASSIGN(question.views[0], choose(settings, "by", "a view", kViews, std::identity()));
  if (settings.is_on("json") && !settings.has("by")) question.views = {0, 1, 2, 3, 4, kDevices};
  DIO_ASSIGN(question.order, choose(settings, "sort", "a column", kOrders, &Order::name));
  DIO_ASSIGN(question.window_ns, settings.duration("window"));
  if (question.window_ns > live::kRecentNs)
    return settings.error("window", "top looks back a minute at most", "for more, use record and summary");
  DIO_ASSIGN(question.rows, settings.rows("top", screen ? question.rows : 10, 10'000));
  return question;
}

Result<int> run(const Settings& settings) {
  occupy_closed_streams();
  const bool screen = !settings.is_on("batch") && !settings.is_on("json") && !settings.has("count");
  if (screen && (isatty(STDIN_FILENO) == 0 || isatty(STDOUT_FILENO) == 0))
    return Error{.context = "top needs a terminal", .hint = "for a script, add --batch or --json"};
  DIO_ASSIGN(Question question, read_question(settings, screen));
  DIO_ASSIGN(const int64_t interval_ns, settings.has("interval") ? settings.duration("interval") : kSecond);
  if (interval_ns < 100 * kMillisecond || interval_ns > live::kRecentNs / 2)
    return settings.invalid("interval", "an interval", "give one from 100ms to 30s");
  DIO_TRY(read_count(settings));
  DIO_ASSIGN(ReportOptions report, read_report_options(settings));

  Notices notices;
  const auto on_notice = std::bind_front(&Notices::add, &notices);
  DIO_ASSIGN(const auto target,
             Target::open(settings, screen, {.on_suspend = Terminal::suspend, .on_notice = on_notice}));
  DIO_ASSIGN(TraceReader reader, TraceReader::open(target->path()));
  if (target->is_file()) {
    DIO_ASSIGN(question.filter, read_reading_filter(settings, reader.info(), reader.blocks()));
  }
  std::vector<std::string> saved;
  Result<> ran;
  {
    Feed feed(target->path(), std::move(reader), question.filter, std::move(report), on_notice);
    Controls controls(std::move(question), settings.is_on("totals"));
    controls.look.width = output_width();
    const Pace pace(interval_ns, interval_ns + (target->is_file() || screen ? 0 : live::kLagNs));
    ran = screen ? run_screen(*target, feed, std::move(controls), pace, saved)
                 : run_batch(settings, *target, feed, controls, pace, notices);
  }
  for (const std::string& line : saved) say(line);
  const int status = target->close();
  notices.flush();
  if (!ran && ran.error().code != EPIPE) return ran.error();
  return status;
}

// Those of `record` with these names.
OptionGroup from_record(std::string_view title, std::initializer_list<std::string_view> names) {
  OptionGroup chosen{title};
  for (const OptionGroup& group : record_options())
    std::ranges::copy_if(group.options, std::back_inserter(chosen.options),
                         [&](const Option& option) { return std::ranges::count(names, option.name) != 0; });
  return chosen;
}

}  // namespace

Command top_command() {
  OptionGroup recording =
      from_record("Recording", {"user", "duration", "waits", "stacks", "neighbours", "show-secrets", "buffer"});
  recording.options.push_back({"keep", 0, "SIZE", "memory for the last minute's events (default 64MiB)", false, true});
  return {
      .name = "top",
      .operands = "[FILE | -- COMMAND [ARGUMENT...]]",
      .summary = "Show what a command, running processes or a growing trace are doing now.",
      .groups =
          {{"Output",
            {{"by", 0, "VIEW", "files (the default), directories, processes, threads, calls or devices", false, true},
             {"sort", 0, "COLUMN", "time (the default), calls, errors, read, written, p99 or max"},
             {"interval", 0, "TIME", "between refreshes (default 1s)"},
             {"window", 0, "TIME", "show this much of the past, up to 1m (default: the time since the last refresh)"},
             {"totals", 0, "", "show sums in place of rates"},
             {"batch", 0, "", "print each refresh as text, and use no screen"},
             {"json", 0, "", "print each refresh as one JSON document on a line"},
             {"count", 0, "N", "print this many refreshes, and stop"},
             {"top", 0, "N", "how many rows to print (default 10)"},
             {"accept", 0, "ID[:PATH]", "do not show this finding, on any file or on this file, tree or pattern",
              true}}},
           target_options(),
           recording_filter_options(),
           recording},
      .max_operands = SIZE_MAX,
      .run = run};
}

}  // namespace dio::cli
