// A bar for each tracer's ratio, with its range, in a block for each workload.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/report.h"

namespace dio::bench {
namespace {

constexpr int kColumns = 2;
constexpr int kBlockWidth = 440;
constexpr int kLabelWidth = 110;
constexpr int kBarsWidth = 260;
constexpr int kRowHeight = 18;
constexpr int kTop = 34;

std::string block(const Comparison& comparison, double greatest) {
  // The scale is logarithmic, or strace would leave the others no room.
  const auto length = [&](double ratio) { return kBarsWidth * std::log(std::max(ratio, 1.0)) / std::log(greatest); };
  std::string svg = fmt::format(R"(<text x="12" y="12" font-weight="bold">{}</text>)", comparison.workload);
  int y = 0;
  for (const Cost& cost : std::span(comparison.costs).subspan(1)) {
    y += kRowHeight;
    const char* colour = cost.tracer.starts_with("dio") ? "#0072b2" : "#a3a9b2";
    svg += fmt::format(
        R"(<text x="{0}" y="{1}" text-anchor="end">{2}</text><rect x="{3}" y="{4}" width="{5:.1f}" height="12" fill="{6}"/>)",
        kLabelWidth - 6, y + 11, cost.tracer, kLabelWidth, y + 1, std::max(length(cost.ratio.median), 1.0), colour);
    svg += fmt::format(R"(<path d="M{0:.1f} {1}H{2:.1f}" stroke="#1b2028"/><text x="{3:.1f}" y="{4}">{5}</text>)",
                       kLabelWidth + length(cost.ratio.min), y + 7, kLabelWidth + length(cost.ratio.max),
                       kLabelWidth + length(cost.ratio.max) + 6, y + 11, as_ratio(cost.ratio.median));
  }
  return svg;
}

}  // namespace

std::string format_chart(std::span<const Comparison> comparisons) {
  double greatest = 2;
  size_t rows = 0;
  for (const Comparison& comparison : comparisons) {
    rows = std::max(rows, comparison.costs.size());
    for (const Cost& cost : comparison.costs) greatest = std::max(greatest, cost.ratio.max);
  }
  const size_t block_height = (rows + 1) * kRowHeight;
  std::string svg = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{}" height="{}" font-family="sans-serif" font-size="12" fill="#1b2028">)"
      R"(<rect width="100%" height="100%" fill="#fff"/><text x="12" y="20">Time under each tracer over time untraced: )"
      "median and range, on a logarithmic scale from 1x. Shorter is better.</text>\n",
      kColumns * kBlockWidth, kTop + (comparisons.size() + kColumns - 1) / kColumns * block_height);
  for (size_t index = 0; index < comparisons.size(); ++index) {
    svg += fmt::format("<g transform=\"translate({} {})\">{}</g>\n", index % kColumns * kBlockWidth,
                       kTop + index / kColumns * block_height, block(comparisons[index], greatest));
  }
  return svg + "</svg>\n";
}

}  // namespace dio::bench
