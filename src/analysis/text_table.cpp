#include "analysis/text_table.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"

namespace dio {
namespace {

constexpr std::string_view kEllipsis = "...";
constexpr size_t kNarrowestName = 16;

// The columns of the character that this byte starts. UTF-8's lead byte is enough for the large wide ranges (CJK,
// Hangul, emoji), and unlike wcwidth it needs no locale.
size_t columns_at(char byte) {
  const auto lead = static_cast<uint8_t>(byte);
  if ((lead & 0xc0) == 0x80) return 0;
  return (lead >= 0xe3 && lead <= 0xed) || lead >= 0xf0 ? 2 : 1;
}

}  // namespace

size_t display_width(std::string_view text) {
  return std::transform_reduce(text.begin(), text.end(), size_t{0}, std::plus{}, columns_at);
}

std::string shorten(std::string_view text, size_t width) {
  if (display_width(text) <= width) return std::string(text);
  const size_t room = width - std::min(width, kEllipsis.size());
  size_t used = 0;
  size_t head = 0;
  while (used + columns_at(text[head]) <= room / 3) used += columns_at(text[head++]);
  size_t tail = text.size();
  while (tail > head && used + columns_at(text[tail - 1]) <= room) used += columns_at(text[--tail]);
  while (tail < text.size() && columns_at(text[tail]) == 0) ++tail;
  return std::string(text.substr(0, head)).append(kEllipsis.substr(0, width)).append(text.substr(tail));
}

void append_wrapped(std::string& out, std::string_view lead, std::string_view text) {
  const size_t indent = display_width(lead);
  std::string line(lead);
  bool bare = true;
  for (const std::string_view piece : split(text, ' ')) {
    const std::string fitted = shorten(piece, kPageWidth - indent);
    if (!bare && display_width(line) + 1 + display_width(fitted) > kPageWidth) {
      (out += line) += '\n';
      line.assign(indent, ' ');
      bare = true;
    }
    line.append(bare ? "" : " ").append(fitted);
    bare = false;
  }
  (out += line) += '\n';
}

TextTable::TextTable(std::vector<Column> columns, size_t width, std::string_view gap)
    : columns_(std::move(columns)), width_(width), gap_(gap), rows_(1) {
  for (const Column& column : columns_) rows_[0].push_back(column.heading);
}

void TextTable::append_to(std::string& out) const {
  std::vector<size_t> widths(columns_.size(), 0);
  for (const auto& row : rows_) {
    for (size_t at = 0; at < row.size(); ++at) widths[at] = std::max(widths[at], display_width(row[at]));
  }
  const size_t whole = std::accumulate(widths.begin(), widths.end(), gap_.size() * widths.size());
  for (size_t at = 0; at < widths.size(); ++at) {
    if (columns_[at].kind != Kind::name || whole <= width_) continue;
    widths[at] = std::max(widths[at] - std::min(widths[at], whole - width_), kNarrowestName);
  }
  for (const auto& row : rows_) {
    std::string line;
    for (size_t at = 0; at < row.size(); ++at) {
      const std::string cell = shorten(row[at], widths[at]);
      const std::string padding(widths[at] - display_width(cell), ' ');
      line.append(gap_).append(columns_[at].kind == Kind::figure ? padding + cell : cell + padding);
    }
    out.append(line, 0, line.find_last_not_of(' ') + 1) += '\n';
  }
}

}  // namespace dio
