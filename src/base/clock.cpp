#include "base/clock.h"

#include <array>
#include <chrono>
#include <ctime>

namespace dio {
namespace {

int64_t read_clock(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * kSecond + now.tv_nsec;
}

// Writes `value` over the zeros that end at `last`.
void put_digits(char* last, uint64_t value) {
  for (; value != 0; value /= 10) *last-- = static_cast<char>('0' + value % 10);
}

bool take(std::string_view& text, std::string_view any_of) {
  if (text.empty() || any_of.find(text[0]) == std::string_view::npos) return false;
  text.remove_prefix(1);
  return true;
}

bool take_digits(std::string_view& text, size_t count, int& value) {
  if (text.size() < count) return false;
  int sum = 0;
  for (const char digit : text.substr(0, count)) {
    if (digit < '0' || digit > '9') return false;
    sum = sum * 10 + (digit - '0');
  }
  value = sum;
  text.remove_prefix(count);
  return true;
}

std::optional<int64_t> parse_zone_seconds(std::string_view text) {
  if (text == "Z" || text == "z") return 0;
  const int sign = text.starts_with('-') ? -1 : 1;
  int hours = 0;
  int minutes = 0;
  if (!take(text, "+-") || !take_digits(text, 2, hours)) return std::nullopt;
  take(text, ":");
  if (!take_digits(text, 2, minutes) || !text.empty() || hours > 23 || minutes > 59) return std::nullopt;
  return sign * (hours * 3600 + minutes * 60);
}

}  // namespace

int64_t monotonic_ns() { return read_clock(CLOCK_MONOTONIC); }
int64_t wall_ns() { return read_clock(CLOCK_REALTIME); }

void append_timestamp(std::string& out, int64_t unix_ns) {
  constexpr int64_t kDay = 86400 * kSecond;
  const int64_t before_epoch = unix_ns % kDay < 0 ? 1 : 0;
  const auto of_day = static_cast<uint64_t>(unix_ns % kDay + before_epoch * kDay);
  const std::chrono::year_month_day date{std::chrono::sys_days{std::chrono::days{unix_ns / kDay - before_epoch}}};
  const uint64_t seconds = of_day / kSecond;

  auto text = std::to_array("0000-00-00T00:00:00.000000000Z");
  put_digits(&text[3], static_cast<uint64_t>(static_cast<int>(date.year())));
  put_digits(&text[6], static_cast<unsigned>(date.month()));
  put_digits(&text[9], static_cast<unsigned>(date.day()));
  put_digits(&text[12], seconds / 3600);
  put_digits(&text[15], seconds / 60 % 60);
  put_digits(&text[18], seconds % 60);
  put_digits(&text[28], of_day % kSecond);
  out.append(text.data(), text.size() - 1);
}

std::string format_timestamp(int64_t unix_ns) {
  std::string text;
  append_timestamp(text, unix_ns);
  return text;
}

std::optional<int64_t> parse_timestamp(std::string_view text) {
  int year = 0;
  int month = 0;
  int day = 0;
  int hour = 0;
  int minute = 0;
  int second = 0;
  if (!(take_digits(text, 4, year) && take(text, "-") && take_digits(text, 2, month) && take(text, "-") &&
        take_digits(text, 2, day) && take(text, "Tt ") && take_digits(text, 2, hour) && take(text, ":") &&
        take_digits(text, 2, minute) && take(text, ":") && take_digits(text, 2, second))) {
    return std::nullopt;
  }
  int64_t fraction = 0;
  if (take(text, ".")) {
    int digit = 0;
    for (int64_t scale = kSecond / 10; scale > 0 && take_digits(text, 1, digit); scale /= 10) fraction += digit * scale;
  }
  const auto zone = parse_zone_seconds(text);
  const auto date = std::chrono::year{year} / month / day;
  // Nanoseconds in 64 bits reach from 1678 to 2261.
  if (!zone || !date.ok() || year < 1678 || year > 2261 || hour > 23 || minute > 59 || second > 60) return std::nullopt;
  const int64_t days = std::chrono::sys_days{date}.time_since_epoch().count();
  return (((days * 24 + hour) * 60 + minute) * 60 + second - *zone) * kSecond + fraction;
}

}  // namespace dio
