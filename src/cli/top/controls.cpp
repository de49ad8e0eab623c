#include "cli/top/controls.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/trace_facts.h"
#include "cli/top/terminal.h"

namespace dio::cli::top {
namespace {

using enum Controls::Effect;
using live::ActivityRow;
using live::Group;

std::span<const ActivityRow> rows_of(const Frame& frame) {
  return frame.tables.empty() ? std::span<const ActivityRow>() : frame.tables[0].rows;
}

// Returns the view that says most about such a row.
Group narrow_to(const ActivityRow& row, Group group, Filter& filter) {
  switch (group) {
    case Group::files: filter.paths = {row.name}; return Group::calls;
    case Group::directories: filter.paths = {row.name}; return Group::files;
    case Group::processes: filter.pids = {row.pid}; return Group::threads;
    case Group::threads: filter.tids = {row.tid}; return Group::files;
    case Group::calls: break;
  }
  filter.calls.assign(call_id_limit(), false);
  for (const CallSpec& call : calls()) filter.calls[call.id] = call_name(call) == row.name;
  return Group::files;
}

}  // namespace

Controls::Effect Controls::show(size_t view) {
  question.views = {view % kViews.size()};
  look.selected = 0;
  return ask;
}

Controls::Effect Controls::open(const Frame& frame) {
  if (look.selected >= rows_of(frame).size()) return none;
  const ActivityRow& row = rows_of(frame)[look.selected];
  if (frame.tables[0].view == static_cast<size_t>(Group::files) && !row.name.starts_with('/')) {
    look.status = "only a file with a path can be opened";
    return none;
  }
  const Question before = question;
  const Group next = narrow_to(row, static_cast<Group>(frame.tables[0].view), question.filter);
  const std::string part = row.pid == 0
                               ? ' ' + printable(row.name)
                               : fmt::format(" {} {}", row.tid != 0 ? "tid" : "pid", row.tid != 0 ? row.tid : row.pid);
  if (question.scope.find(part) == std::string::npos) question.scope += part;
  question.contains.clear();
  opened_from_.push_back(before);
  return show(static_cast<size_t>(next));
}

Controls::Effect Controls::go_back() {
  if (!question.contains.empty()) {
    question.contains.clear();
    return ask;
  }
  if (opened_from_.empty()) return none;
  opened_from_.back().window_ns = question.window_ns;
  question = std::move(opened_from_.back());
  opened_from_.pop_back();
  return show(question.views[0]);
}

Controls::Effect Controls::type(int key) {
  std::string& text = question.contains;
  if (key == kEscape) text.clear();
  if (key == kErase) {
    while (text.size() > 1 && (text.back() & 0xc0) == 0x80) text.pop_back();
    if (!text.empty()) text.pop_back();
  } else if (key >= ' ' && key < kUp) {
    text += static_cast<char>(key);
  }
  is_typing_ = key != kEscape && key != kEnter;
  look.status = is_typing_ ? "find: " + printable(text) : "";
  look.selected = 0;
  return ask;
}

Controls::Effect Controls::press(int key, const Frame& frame) {
  if (key == kUnknownKey) return none;
  if (is_typing_) return type(key);
  look.status.clear();
  if (key >= '1' && key < '1' + std::ssize(kViews)) return show(static_cast<size_t>(key - '1'));
  const size_t step = key == kPageUp || key == kPageDown ? look.height / 2 : 1;
  switch (key) {
    case '\t':
    case kRight: return show(question.views[0] + 1);
    case kLeft: return show(question.views[0] + kViews.size() - 1);
    case kUp:
    case kPageUp: look.selected -= std::min(look.selected, step); return none;
    case kDown:
    case kPageDown:
      look.selected = std::min(look.selected + step, std::max<size_t>(rows_of(frame).size(), 1) - 1);
      return none;
    case kEnter: return open(frame);
    case kEscape:
    case kErase: return go_back();
    case '/': return type(0);
    case 'o': question.order = (question.order + 1) % kOrders.size(); return show(question.views[0]);
    case 'w':
      question.window_ns = question.window_ns == 0                ? 10 * kSecond
                           : question.window_ns < live::kRecentNs ? live::kRecentNs
                                                                  : 0;
      return ask;
    case 't': look.totals = !look.totals; return none;
    case 's': return save;
    case 'q': return quit;
    default: return none;
  }
}

void Controls::follow(const Frame& before, const Frame& now) {
  if (look.selected == 0 || look.selected >= rows_of(before).size()) return;
  const ActivityRow& row = rows_of(before)[look.selected];
  const auto rows = rows_of(now);
  const auto found = std::ranges::find_if(rows, [&](const ActivityRow& each) {
    return std::tie(each.name, each.pid, each.tid) == std::tie(row.name, row.pid, row.tid);
  });
  look.selected = found != rows.end() ? static_cast<size_t>(found - rows.begin()) : 0;
}

}  // namespace dio::cli::top
