#include "fixture.h"

#include <filesystem>

#include "model/stacks.h"

namespace dio::test {

Finished Stacks::record(const Words& command, const Words& options, const Words& environment) const {
  Finished recorded = run(Words{tracer, "record"} + options + Words{"--"} + command, folder.path(), environment);
  if (recorded.status != 0) throw std::runtime_error("record failed: " + recorded.err);
  return recorded;
}

void Stacks::each_event(const std::function<void(const Event&)>& visit) const {
  must(must(open_trace(folder / "trace.dio"))->each_in_time_order([&](const Event& event) {
    visit(event);
    return true;
  }));
}

Words Stacks::stacks_of(std::string_view call) const {
  Words stacks;
  each_event([&](const Event& event) {
    if (event.call->name != call || event.stack == nullptr) return;
    std::string& text = stacks.emplace_back();
    for (const Frame& frame : event.stack->frames) text += (text.empty() ? "" : " < ") + describe_frame(frame);
    if (event.stack->truncated) text += " < [truncated]";
  });
  return stacks;
}

std::map<std::string, uint64_t> Stacks::folded(const std::string& measure) const {
  std::map<std::string, uint64_t> lines;
  for (const std::string& line : lines_of(dio({"flame", "--by", measure, "--format", "folded"}).out))
    lines[line.substr(0, line.rfind(' '))] = std::stoull(line.substr(line.rfind(' ')));
  return lines;
}

std::string Stacks::copy_in(const std::string& program, const std::string& name) const {
  std::filesystem::copy_file(program, folder / name);
  return folder / name;
}

uint64_t sum_under(const std::map<std::string, uint64_t>& lines, const std::string& frame) {
  uint64_t sum = 0;
  for (const auto& [line, value] : lines)
    sum += (";" + line + ";").find(";" + frame + ";") != std::string::npos ? value : 0;
  return sum;
}

}  // namespace dio::test
