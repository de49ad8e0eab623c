// A frame as lines of printable text.
#pragma once

#include "cli/top/frame.h"

namespace dio::cli::top {

struct Line {
  enum class Style : uint8_t { plain, heading, selected, alarm, faint };
  std::string text;
  Style style = Style::plain;
};

struct Look {
  size_t width = SIZE_MAX;
  size_t height = 0;
  bool totals = false;  // in place of rates
  size_t selected = 0;
  std::string status;  // printable; in place of the keys
};

// Exactly `look.height` lines, none too wide.
std::vector<Line> screen_of(const Frame& frame, const Question& question, const Look& look);
// For --batch.
std::string text_of(const Frame& frame, const Look& look);

}  // namespace dio::cli::top
