// The screen and the keyboard, through ncurses.
#pragma once

#include <memory>

#include "cli/top/layout.h"

namespace dio::cli::top {

// A byte that was typed, or one of these.
enum Key : uint16_t {
  kEnter = '\n',
  kEscape = 27,
  kErase = 127,
  kUp = 256,
  kDown,
  kLeft,
  kRight,
  kPageUp,
  kPageDown,
  kUnknownKey
};

// Call it only after signals are blocked, since ncurses would catch them. Its destructor restores the terminal.
class Terminal {
 public:
  static Result<std::unique_ptr<Terminal>> open();
  ~Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;

  // Gives the terminal back until the next draw.
  static void suspend();
  // Takes in a new size of the window.
  static void measure(Look& look);
  static void draw(std::span<const Line> lines);
  // Never waits.
  static std::optional<int> key();

 private:
  Terminal() = default;
};

}  // namespace dio::cli::top
