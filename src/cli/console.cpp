#include "cli/console.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <mutex>

#include "base/errors.h"
#include "base/fd.h"
#include "base/units.h"

namespace dio::cli {
namespace {

constexpr std::string_view kWipeLine = "\r\x1b[K";

std::mutex terminal_mutex;
bool live_line_shown = false;

// There is nowhere to report a failure to write here.
void put(std::string_view text) { std::ignore = write_all(STDERR_FILENO, text); }

bool owns_terminal() {
  const char* kind = std::getenv("TERM");
  return tcgetpgrp(STDERR_FILENO) == getpgrp() && kind != nullptr && std::string_view(kind) != "dumb";
}

// A line that wraps could not be wiped. Any character but ASCII is taken to be wide.
std::string_view fit_to_terminal(std::string_view text) {
  winsize window{};
  const size_t columns = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col != 0 ? window.ws_col : 80;
  size_t used = 0;
  for (size_t index = 0; index < text.size(); ++index) {
    const auto byte = static_cast<uint8_t>(text[index]);
    if ((byte & 0xc0) == 0x80) continue;
    used += byte < 0x80 ? 1 : 2;
    if (used >= columns) return text.substr(0, index);
  }
  return text;
}

}  // namespace

void say_raw(std::string_view text) {
  const std::scoped_lock lock(terminal_mutex);
  if (std::exchange(live_line_shown, false)) put(kWipeLine);
  put(text);
}

void say(std::string_view line) { say_raw(fmt::format("dio-trace: {}\n", line)); }

void say(const Error& error) {
  say(error.hint.empty() ? error.message() : error.message() + "\n  hint: " + error.hint);
}

void set_live_line(std::string_view text) {
  if (text.empty()) return say_raw({});
  const std::scoped_lock lock(terminal_mutex);
  if (!owns_terminal()) return;
  // The cursor goes back to the start, so that what the traced command prints takes the line's place.
  put(fmt::format("{}\x1b[2m{}\x1b[0m\r", kWipeLine, fit_to_terminal(text)));
  live_line_shown = true;
}

Result<> print(std::string_view text) {
  if (const auto written = write_all(STDOUT_FILENO, text); !written)
    return os_error(written.error().code, "cannot write the output");
  return {};
}

void warn_of_gaps(const TraceHealth& health) {
  if (health.recording) {
    say("the trace is still being recorded");
  } else if (!health.ended) {
    say("the trace is incomplete: its recording did not end in good order, or its end is missing");
  }
  for (const std::string& damage : health.damage) say("the trace is damaged: " + damage);
  for (const LossCause& cause : loss_causes()) {
    if (health.lost[cause.id] == 0) continue;
    say(Error{.context = fmt::format("{} lost ({})", format_count(health.lost[cause.id], "event"), cause.name),
              .cause = std::string(cause.meaning),
              .hint = std::string(cause.advice)});
  }
}

}  // namespace dio::cli
