// Aligned tables for a terminal.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace dio {

inline constexpr size_t kPageWidth = 100;

// These take text that is printable already. They count a wide character, such as a Chinese one, as two columns.
size_t display_width(std::string_view text);
// At most `width` columns, with "..." for the middle. More of the end stays, since that is where paths differ.
std::string shorten(std::string_view text, size_t width);

// Adds `text` after `lead`, wrapped at spaces to the page. Later lines are indented as far as the lead reaches.
void append_wrapped(std::string& out, std::string_view lead, std::string_view text);

class TextTable {
 public:
  enum class Kind : uint8_t {
    figure,  // to the right
    word,    // to the left
    name,    // to the left, and shortened so that the table fits its width; at most one in a table
  };
  struct Column {
    std::string heading;
    Kind kind = Kind::figure;
  };

  explicit TextTable(std::vector<Column> columns, size_t width = kPageWidth, std::string_view gap = "  ");
  void add(std::vector<std::string> cells) { rows_.push_back(std::move(cells)); }
  void append_to(std::string& out) const;

 private:
  std::vector<Column> columns_;
  size_t width_;
  std::string_view gap_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace dio
