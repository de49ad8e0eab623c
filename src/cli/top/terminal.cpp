#include "cli/top/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <clocale>
#include <csignal>

#include "analysis/text_table.h"

// Its macros would take names such as `erase` and `lines`.
#define NCURSES_NOMACROS
#include <curses.h>

namespace dio::cli::top {
namespace {

constexpr int16_t kAlarmColours = 1;

chtype attributes_of(Line::Style style) {
  switch (style) {
    using enum Line::Style;
    case heading: return A_REVERSE;
    case selected: return A_BOLD | A_UNDERLINE;
    case alarm: return A_BOLD | static_cast<chtype>(COLOR_PAIR(kAlarmColours));
    case faint: return A_DIM;
    case plain: break;
  }
  return A_NORMAL;
}

}  // namespace

Result<std::unique_ptr<Terminal>> Terminal::open() {
  std::setlocale(LC_CTYPE, "");
  if (newterm(nullptr, stdout, stdin) == nullptr) {
    return Error{.context = "this kind of terminal is not known", .hint = "set TERM, as in TERM=xterm, or use --batch"};
  }
  // ncurses' handler would interrupt the calls of any thread.
  std::signal(SIGWINCH, SIG_DFL);
  cbreak();
  noecho();
  curs_set(0);
  keypad(stdscr, true);
  nodelay(stdscr, true);
  set_escdelay(25);
  start_color();
  use_default_colors();
  init_pair(kAlarmColours, COLOR_RED, -1);
  return std::unique_ptr<Terminal>(new Terminal);
}

Terminal::~Terminal() { suspend(); }

void Terminal::suspend() {
  if (stdscr != nullptr && !isendwin()) endwin();
}

void Terminal::measure(Look& look) {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row != 0 && size.ws_col != 0 &&
      is_term_resized(size.ws_row, size.ws_col))
    resizeterm(size.ws_row, size.ws_col);
  look.width = static_cast<size_t>(COLS);
  look.height = static_cast<size_t>(LINES);
}

void Terminal::draw(std::span<const Line> lines) {
  werase(stdscr);
  for (int row = 0; const Line& line : lines) {
    wattrset(stdscr, static_cast<int>(attributes_of(line.style)));
    wmove(stdscr, row++, 0);
    wclrtoeol(stdscr);
    const size_t spare = static_cast<size_t>(COLS) - std::min(static_cast<size_t>(COLS), display_width(line.text));
    waddstr(stdscr, (line.text + std::string(line.style == Line::Style::heading ? spare : 0, ' ')).c_str());
  }
  wrefresh(stdscr);
}

std::optional<int> Terminal::key() {
  switch (const int code = wgetch(stdscr)) {
    case ERR: return std::nullopt;
    case '\r':
    case KEY_ENTER: return kEnter;
    case '\b':
    case KEY_BACKSPACE: return kErase;
    case KEY_UP: return kUp;
    case KEY_DOWN: return kDown;
    case KEY_LEFT: return kLeft;
    case KEY_RIGHT: return kRight;
    case KEY_PPAGE: return kPageUp;
    case KEY_NPAGE: return kPageDown;
    default: return code < kUp ? code : kUnknownKey;
  }
}

}  // namespace dio::cli::top
