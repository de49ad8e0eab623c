#include "cli/output/console.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cctype>
#include <csignal>
#include <mutex>

#include "base/environment.h"
#include "base/errors.h"
#include "base/escape.h"
#include "base/fd.h"
#include "base/units.h"
#include "capture/secrets.h"
#include "elastic/catalog/names.h"

namespace dio::cli {
namespace {

// A message is prose, where "--es-password needs a value" holds no secret. So only what was found in the input is
// masked.
struct Secret {
  std::string before;  // what has to precede it, so that a password such as "a" does not mask other text
  std::string text;
  std::string after;
};

std::mutex terminal_mutex;
std::vector<Secret> secrets;
std::atomic<unsigned> live_row = 0;  // counted from 1; 0 while there is no live line

// Whether it could not be a word or a number of a message's own.
bool is_distinctive(std::string_view secret) {
  const auto has = [&](int (*is_kind)(int)) {
    return std::ranges::any_of(secret, [&](unsigned char c) { return is_kind(c) != 0; });
  };
  return secret.size() >= 16 || (secret.size() >= 6 && has(isalpha) && has(isdigit));
}

// In each form that messages give to a word.
void add_secret(std::string_view before, std::string_view text, std::string_view after) {
  const std::string quoted = shell_word(" " + std::string(text));
  const size_t start = quoted.find(' ') + 1;
  for (const std::string& form : {std::string(text), printable(text), quoted.substr(start, quoted.size() - start - 1)})
    secrets.push_back({std::string(before), form, std::string(after)});
}

std::string redact(std::string_view message) {
  std::string clean(message);
  for (const Secret& secret : secrets) {
    const std::string whole = secret.before + secret.text + secret.after;
    for (size_t at = 0; (at = clean.find(whole, at)) != std::string::npos; at += capture::kMask.size()) {
      at += secret.before.size();
      clean.replace(at, secret.text.size(), capture::kMask);
    }
  }
  return clean;
}

// There is nowhere to report a failure to write here.
void put(std::string_view text) { std::ignore = write_all(STDERR_FILENO, text); }

// The terminal's size if the live line may be drawn, and zeros otherwise. A program that has turned line editing off,
// such as a pager, may be using the whole screen.
winsize usable_window() {
  termios modes{};
  winsize window{};
  const bool usable = getenv_or("TERM", "dumb") != "dumb" && tcgetpgrp(STDERR_FILENO) == getpgrp() &&
                      tcgetattr(STDERR_FILENO, &modes) == 0 && (modes.c_lflag & ICANON) != 0 &&
                      ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_row > 2;
  return usable ? window : winsize{};
}

// Gives the live line's row back to the scrolling text. ESC 7 and ESC 8 save and restore the cursor.
void erase_live_line() {
  if (live_row != 0) put(fmt::format("\0337\033[r\033[{};1H\033[K\0338", live_row.exchange(0)));
}

// The terminal takes a row beyond its last for the last, so nothing has to be formatted.
void erase_and_die(int number) {
  constexpr std::string_view kErase = "\0337\033[r\033[9999;1H\033[K\0338";
  if (live_row != 0) std::ignore = write(STDERR_FILENO, kErase.data(), kErase.size());
  std::ignore = std::signal(number, SIG_DFL);
  std::ignore = std::raise(number);
}

// A line that wraps could not be erased. Any character but ASCII is taken to be wide.
std::string_view fit_to_terminal(std::string_view text, size_t columns) {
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
  erase_live_line();
  put(text);
}

void hide_secrets_of(const std::vector<std::string>& words) {
  constexpr size_t kContext = 2;
  const std::scoped_lock lock(terminal_mutex);
  const std::vector<std::string_view> views(words.begin(), words.end());
  for (const capture::Secret& found : capture::find_secrets(views)) {
    const std::string_view word = views[found.word];
    const std::string_view text = word.substr(found.start, found.size);
    const size_t context = std::min(found.start, kContext);
    if (is_distinctive(text)) {
      add_secret("", text, "");
    } else if (context == 0) {
      add_secret("'", text, "'");
    } else {
      add_secret(word.substr(found.start - context, context), text, "");
    }
    // A hint may offer the word as the name of a trace.
    if (context != 0) {
      const std::string name = elastic::legal_trace_name(word.substr(0, found.start + found.size));
      const std::string start = elastic::legal_trace_name(word.substr(0, found.start));
      if (name.size() > start.size() && name.starts_with(start)) add_secret(start, name.substr(start.size()), "");
    }
  }
  // One secret can be the start of another.
  std::ranges::sort(secrets, std::greater(), [](const Secret& secret) { return secret.text.size(); });
}

void erase_secrets(std::span<char*> arguments) {
  const std::vector<std::string_view> words(arguments.begin(), arguments.end());
  for (const capture::Secret& secret : capture::find_secrets(words))
    std::fill_n(arguments[secret.word] + secret.start, secret.size, '*');
}

void say(std::string_view line) {
  const std::scoped_lock lock(terminal_mutex);
  erase_live_line();
  put(fmt::format("dio-trace: {}\n", redact(line)));
}

void say(const Error& error) {
  say(error.hint.empty() ? error.message() : error.message() + "\n  hint: " + error.hint);
}

void set_live_line(std::string_view text) {
  const std::scoped_lock lock(terminal_mutex);
  const winsize window = usable_window();
  if (window.ws_row != live_row) erase_live_line();
  if (window.ws_row == 0) return;
  // The line has the last row to itself and the rows above scroll without it, so it never mixes with what the traced
  // command prints. A step down and up first takes the cursor off that row.
  const std::string_view make_room = live_row == 0 ? "\033D\033[A" : "";
  live_row = window.ws_row;
  put(fmt::format("{}\0337\033[1;{}r\033[{};1H\033[0;2m\033[K{}\033[0m\0338", make_room, window.ws_row - 1,
                  window.ws_row, fit_to_terminal(text, window.ws_col)));
}

void clear_live_line() { say_raw({}); }

void clear_live_line_when_killed() {
  for (const int number : {SIGINT, SIGQUIT, SIGTERM}) {
    if (std::signal(number, erase_and_die) == SIG_IGN) std::ignore = std::signal(number, SIG_IGN);
  }
}

Result<> print(std::string_view text) {
  if (const auto written = write_all(STDOUT_FILENO, text); !written)
    return os_error(written.error().code, "cannot write the output");
  return {};
}

size_t output_width() {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0 ? size.ws_col : SIZE_MAX;
}

void warn_of_gaps(const TraceHealth& health) {
  if (health.recording) {
    say("the trace is still being recorded");
  } else if (!health.ended) {
    say("the trace is incomplete: its recording did not end cleanly, or its end is missing");
  }
  for (const std::string& damage : health.damage) say("part of the trace is damaged or missing: " + damage);
  for (const std::string& skipped : health.skipped) say("skipped, since a newer dio-trace wrote it: " + skipped);
  for (const LossCause& cause : loss_causes()) {
    if (health.lost[cause.id] == 0) continue;
    say(Error{.context = fmt::format("{} lost ({})", format_count(health.lost[cause.id], "event"), cause.name),
              .cause = std::string(cause.meaning),
              .hint = std::string(cause.advice)});
  }
}

}  // namespace dio::cli
