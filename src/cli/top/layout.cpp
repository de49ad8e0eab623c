#include "cli/top/layout.h"

#include <fmt/chrono.h>

#include "analysis/text_table.h"
#include "analysis/wait_output.h"
#include "base/escape.h"
#include "base/text.h"
#include "base/units.h"

namespace dio::cli::top {
namespace {

using enum Line::Style;
using live::ActivityRow;

constexpr size_t kWide = 110;  // columns, from which every figure has room
constexpr std::string_view kKeys = "o sort  / find  Enter open  Esc back  w window  t totals  s save  q quit";

uint64_t length_ns(const Frame& frame) { return static_cast<uint64_t>(frame.to_ns - frame.from_ns); }

// A sum as it is shown: whole, or for each second.
class Amounts {
 public:
  Amounts(const Frame& frame, const Look& look)
      : scale_(look.totals ? 1 : stats::share_of(kSecond, length_ns(frame))), totals_(look.totals) {}

  uint64_t operator()(uint64_t sum) const {
    return totals_ ? sum : static_cast<uint64_t>(std::min(static_cast<double>(sum) * scale_ + 0.5, 1e18));
  }
  std::string count(uint64_t sum) const { return sum != 0 && (*this)(sum) == 0 ? "<1" : format_count((*this)(sum)); }
  std::string_view unit() const { return totals_ ? "" : "/s"; }

 private:
  double scale_;
  bool totals_;
};

// "1.5 MiB" as "1.5M", and "12 ms" as "12ms".
std::string tight(std::string figure) {
  std::erase(figure, ' ');
  return figure.ends_with("iB") ? figure.substr(0, figure.size() - 2) : figure;
}

std::string name_of(const ActivityRow& row) {
  return row.pid == 0 ? printable(row.name)
                      : fmt::format("{} {}", row.tid != 0 ? row.tid : row.pid, printable(row.name));
}

std::string title_of(const Frame& frame, const Look& look) {
  const Amounts amounts(frame, look);
  const uint64_t lost = frame.health.lost.total() - frame.health.lost[Loss::overwritten];
  return fmt::format("{:%H:%M:%S}{} over {}: {} calls{}, read {}{}, wrote {}{}, {} lost",
                     fmt::localtime(frame.to_ns / kSecond), frame.health.recording ? "" : " (ended)",
                     format_duration(length_ns(frame)), amounts.count(frame.total.count), amounts.unit(),
                     format_size(amounts(frame.total.read_bytes)), amounts.unit(),
                     format_size(amounts(frame.total.written_bytes)), amounts.unit(), format_count(lost));
}

// The heading, and then a line for each row. `order` is the name of the column to mark.
std::string table_text(const Frame& frame, const Table& table, const Look& look, std::string_view order) {
  std::string out;
  if (table.view == kDevices) {
    add_devices(out, frame.samples.devices);
    add_device_users(out, frame.samples.device_users);
    return out.empty() ? " no device was used\n" : out.substr(1);
  }
  const Amounts amounts(frame, look);
  const bool is_wide = look.width >= kWide;
  const auto is_shown = [&](std::string_view name) {
    return is_wide || name == order || (name != "errors" && name != "max");
  };
  constexpr auto kFigures =
      std::to_array<std::string_view>({"calls", "errors", "read", "written", "time", "p99", "max", "hits"});
  constexpr size_t kRates = 5;
  std::vector<TextTable::Column> columns;
  for (size_t at = 0; const std::string_view name : kFigures) {
    const std::string_view unit = at++ < kRates ? amounts.unit() : "";
    if (is_shown(name))
      columns.push_back({fmt::format("{}{}{}", name == order ? "*" : "", name, is_wide || at == 1 ? unit : "")});
  }
  columns.push_back({"wait", TextTable::Kind::word});
  columns.push_back(
      {fmt::format("{} ({}{})", kViews[table.view], table.is_approximate ? "over " : "", format_count(table.count)),
       TextTable::Kind::name});
  TextTable text(std::move(columns), look.width, is_wide ? "  " : " ");
  for (const ActivityRow& row : table.rows) {
    const stats::Figures& figures = row.figures;
    const uint64_t looked_up = row.cache_hits + row.cache_misses;
    const auto size = [&](uint64_t bytes) { return bytes == 0 ? "-" : tight(format_size(amounts(bytes))); };
    const std::array<std::string, kFigures.size()> all = {
        amounts.count(figures.count),
        amounts.count(figures.errors),
        size(figures.read_bytes),
        size(figures.written_bytes),
        tight(format_duration(amounts(figures.total_ns))),
        tight(format_duration(figures.p99_ns)),
        tight(format_duration(figures.max_ns)),
        looked_up == 0 ? "-" : format_share(stats::share_of(row.cache_hits, looked_up))};
    std::vector<std::string> cells;
    for (size_t at = 0; at < all.size(); ++at) {
      if (is_shown(kFigures[at])) cells.push_back(all[at]);
    }
    const std::optional<Wait> wait = row.waits.main();
    cells.emplace_back(wait && row.waits[*wait] >= figures.total_ns / 10 ? reason_of(*wait).name() : "-");
    cells.push_back(name_of(row));
    text.add(std::move(cells));
  }
  text.append_to(out);
  return out;
}

std::string first_words(std::string text, size_t width) {
  if (display_width(text) <= width) return text;
  while (display_width(text += "...") > width && text.find(' ') != std::string::npos) text.resize(text.rfind(' '));
  return text;
}

// At most `limit` of each kind.
std::vector<Line> troubles_of(const Frame& frame, size_t limit, size_t width) {
  std::vector<Line> lines;
  const auto more = [&](size_t count) {
    return count > limit && lines.size() % limit == limit - 1 ? fmt::format(" (+{})", count - limit) : "";
  };
  for (const StuckCall& call : std::span(frame.stuck).first(std::min(frame.stuck.size(), limit))) {
    lines.push_back({fmt::format("stuck{} {}{}: {} by {} {}{}{} {}", more(frame.stuck.size()),
                                 call.began_earlier ? "at least " : "", format_duration(call.age_ns), call.call,
                                 call.tid, printable(call.thread), call.wait ? " in " : "",
                                 call.wait ? reason_of(*call.wait).name() : "", printable(call.path)),
                     alarm});
  }
  for (const Finding& finding : std::span(frame.findings).first(std::min(frame.findings.size(), limit))) {
    lines.push_back({fmt::format("{} {} {}", name_of(finding.severity), finding.id, printable(finding.path)), alarm});
    lines.push_back({first_words("  " + printable(finding.message), width)});
  }
  return lines;
}

Line tabs_of(const Question& question) {
  std::string tabs;
  for (size_t view = 0; view < kViews.size(); ++view)
    tabs += view == question.views[0] ? fmt::format("[{} {}]", view + 1, kViews[view])
                                      : fmt::format(" {} {} ", view + 1, kViews[view]);
  return {tabs};
}

}  // namespace

std::vector<Line> screen_of(const Frame& frame, const Question& question, const Look& look) {
  std::vector<Line> lines{{title_of(frame, look)}, tabs_of(question)};
  if (!question.scope.empty() || !question.contains.empty())
    lines.push_back({fmt::format("only{}{}{}", question.scope, question.contains.empty() ? "" : " names with ",
                                 printable(question.contains))});
  std::vector<Line> below = troubles_of(frame, std::max<size_t>(look.height / 12, 1), look.width);
  const Table none{question.views[0]};
  const Table& table = frame.tables.empty() ? none : frame.tables[0];
  if (look.selected < table.rows.size()) below.insert(below.begin(), {name_of(table.rows[look.selected]), faint});
  below.push_back({look.status.empty() ? std::string(kKeys) : look.status, heading});

  const std::string text = table_text(frame, table, look, kOrders[question.order].name);
  const std::vector<std::string_view> rows = split(text, '\n');
  lines.push_back({std::string(rows[0]), heading});
  const size_t room = look.height - std::min(look.height, lines.size() + below.size());
  const size_t first = look.selected < room ? 0 : look.selected + 1 - room;
  for (size_t at = first; at < first + room; ++at)
    lines.push_back({std::string(at + 1 < rows.size() ? rows[at + 1] : ""),
                     at == look.selected && at < table.rows.size() ? selected : plain});
  lines.insert(lines.end(), below.begin(), below.end());
  lines.resize(look.height);
  for (Line& line : lines) line.text = shorten(line.text, look.width);
  return lines;
}

std::string text_of(const Frame& frame, const Look& look) {
  std::string out = title_of(frame, look) + '\n';
  for (const Table& table : frame.tables) out += table_text(frame, table, look, "");
  for (const Line& line : troubles_of(frame, SIZE_MAX, SIZE_MAX)) out += line.text + '\n';
  return out + '\n';
}

}  // namespace dio::cli::top
