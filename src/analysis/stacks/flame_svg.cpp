// A flame graph as one SVG file. It grows downwards, so that the call and its waits lie under the code that made it.
#include <fmt/core.h>

#include <cmath>

#include "analysis/stacks/flame.h"
#include "analysis/stacks/flame_tree.h"
#include "analysis/stats/wait_totals.h"
#include "analysis/trace_facts.h"
#include "analysis/wait_output.h"
#include "base/units.h"
#include "model/stacks.h"

namespace dio {
namespace {

constexpr double kWidth = 1200;
constexpr double kMargin = 10;
constexpr double kMinBoxWidth = 0.1;
constexpr size_t kRowHeight = 18;
constexpr size_t kTop = 70;

// A click on a box widens it to the page. It reads only what the boxes hold, so no name is ever code.
constexpr std::string_view kScript = R"(<script><![CDATA[
const boxes = [...document.querySelectorAll("svg.box")].map((box) => ({
  box, x: +box.dataset.x, width: +box.dataset.width, y: +box.getAttribute("y") }));
for (const chosen of boxes) chosen.box.addEventListener("click", () => {
  for (const { box, x, width } of boxes) {
    const from = Math.max(0, (x - chosen.x) / chosen.width);
    const to = Math.min(1, (x + width - chosen.x) / chosen.width);
    box.style.display = to - from > 1e-5 ? "" : "none";
    box.setAttribute("x", 10 + 1180 * from);
    box.setAttribute("width", 1180 * Math.max(0, to - from));
  }
});
]]></script>
)";

// XML has no way to write U+FFFE and U+FFFF.
std::string xml_text(std::string_view name) {
  std::string out;
  for (const char each : printable(name)) {
    each == '&' ? out += "&amp;" : each == '<' ? out += "&lt;" : each == '>' ? out += "&gt;" : out += each;
    if (out.ends_with("\xef\xbf\xbe") || out.ends_with("\xef\xbf\xbf")) out.replace(out.size() - 3, 3, "\xef\xbf\xbd");
  }
  return out;
}

class SvgWriter {
 public:
  SvgWriter(const Profile& profile, const Profile* before)
      : profile_(profile), before_(before), root_(flame_tree(profile, before)) {}

  std::string write() {
    if (root_.width != 0) add_box("all", root_, 0, 0);
    const std::string_view measure = kMeasureNames[static_cast<size_t>(profile_.measure)];
    const std::string title =
        before_ == nullptr ? fmt::format("{} by {}", profile_.info.name, measure)
                           : fmt::format("From {} to {}, by {}", before_->info.name, profile_.info.name, measure);
    const std::string_view legend = before_ != nullptr
                                        ? "Red grew and blue shrank."
                                        : "Orange is the program, grey its runtime, green the call, blue a wait.";
    const std::string stacks = describe_stacks(profile_.counts);
    return fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" id="dio-trace-flame" width="{}" height="{}" font-family="monospace" font-size="12">
<title>{}</title>
<style>.box {{ cursor: pointer }} .box rect {{ stroke: white }} .box:hover rect {{ stroke: black }}</style>
<rect width="100%" height="100%" fill="white"/>
<text x="10" y="22" font-size="16">{}</text>
<text x="10" y="42">Total: {}. Stacks: {}.</text>
<text x="10" y="58">{} Click a box to zoom, and "all" to go back.</text>
{}{}</svg>
)",
        kWidth, kTop + rows_ * kRowHeight + 10, xml_text(title), xml_text(title), describe(root_),
        stacks.empty() ? "none" : stacks, legend, boxes_, kScript);
  }

 private:
  std::string amount(uint64_t value) const {
    return profile_.measure == Measure::time    ? format_duration(value)
           : profile_.measure == Measure::bytes ? format_size(value)
                                                : format_count(value, "call");
  }

  std::string describe(const FlameNode& node) const {
    if (before_ != nullptr) return fmt::format("from {} to {}", amount(node.totals[0]), amount(node.totals[1]));
    if (&node == &root_) return amount(node.totals[1]);
    return fmt::format("{}, {}", amount(node.totals[1]),
                       format_share(stats::share_of(node.totals[1], root_.totals[1])));
  }

  std::string colour(const std::string& name, const FlameNode& node) const {
    if (before_ != nullptr) {
      const double change = (static_cast<double>(node.totals[1]) - static_cast<double>(node.totals[0])) / node.width;
      return fmt::format("hsl({},{:.0f}%,{:.0f}%)", change > 0 ? 5 : 215, 90 * std::sqrt(std::abs(change)),
                         90 - 22 * std::abs(change));
    }
    constexpr auto kColours =
        std::to_array<std::string_view>({"#e8dcf5", "", "#d9d6d0", "#f0f0f0", "#a5dba5", "#9cc7f2"});
    if (node.kind != Level::Kind::program) return std::string(kColours[static_cast<size_t>(node.kind)]);
    return fmt::format("hsl({},90%,72%)", 20 + std::hash<std::string>()(name) % 25);
  }

  // A nested svg clips its text.
  void add_box(const std::string& name, const FlameNode& node, double start, size_t row) {
    const double scale = (kWidth - 2 * kMargin) / root_.width;
    if (node.width * scale < kMinBoxWidth) return;
    rows_ = std::max(rows_, row + 1);
    boxes_ += fmt::format(
        R"(<svg class="box" x="{:.2f}" y="{}" width="{:.2f}" height="{}" data-x="{:.0f}" data-width="{:.0f}"><title>{}: {}</title><rect width="100%" height="100%" fill="{}"/><text x="4" y="13">{}</text></svg>)",
        kMargin + start * scale, kTop + row * kRowHeight, node.width * scale, kRowHeight, start, node.width,
        xml_text(node.frame != nullptr ? describe_frame(*node.frame) : name), describe(node), colour(name, node),
        xml_text(name));
    boxes_ += '\n';
    for (const auto& [child_name, child] : node.children) {
      add_box(child_name, child, start, row + 1);
      start += child.width;
    }
  }

  const Profile& profile_;
  const Profile* before_;
  FlameNode root_;
  std::string boxes_;
  size_t rows_ = 0;
};

}  // namespace

std::string flame_svg(const Profile& profile, const Profile* before) { return SvgWriter(profile, before).write(); }

}  // namespace dio
